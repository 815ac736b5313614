#include "coordinator/service/server/options.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cstdio>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/flags/config.h"

namespace samerig::server {
namespace {

// Whole numbers, which flags read as int64_t.
struct Counts {
  int64_t max_attempts = state::LabOptions().max_attempts;
  int64_t max_queue = static_cast<int64_t>(state::LabOptions().max_queued_jobs);
};

flags::Setter ListenAddress(std::optional<rpc::Address>* address) {
  return [address](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(*address, rpc::ParseListenAddress(text));
    return absl::OkStatus();
  };
}

// Refuses a time so short that the coordinator would spin.
void AtLeast(flags::Flag& flag, absl::Duration least) {
  flags::Checked(flag, [least](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(const absl::Duration value, ParseDuration(text));
    if (value >= least) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("it must be at least ", HumanDuration(least)));
  });
}

void Readable(flags::Flag& flag) {
  flags::Checked(flag, [](const std::string& path) {
    absl::Status status = ReadFile(path).status();
    if (status.ok()) return status;
    return absl::InvalidArgumentError(
        absl::StrCat(status.message(),
                     "; name a file that the coordinator's user can read"));
  });
}

void DescribePlaces(flags::Command& program, Options& options) {
  program
      .Text("--data", "DIR",
            "The lab's folder: its state, builds, keys and admin.token.",
            &options.data)
      .Required();
  program.Option("--listen", "HOST:PORT",
                 "Where agents and clients connect. Port 0 takes a free one, "
                 "and unix:PATH a socket.",
                 ListenAddress(&options.listen));
  program
      .Option("--advertise", "HOST:PORT",
              "An address to put in tokens. By default, the one it listens on.",
              [&](const std::string& text) -> absl::Status {
                ASSIGN_OR_RETURN(options.advertise.emplace_back(),
                                 rpc::ParseAddress(text));
                return absl::OkStatus();
              })
      .Repeated();
  program.Option("--http", "HOST:PORT",
                 "Serve the dashboard, /metrics, /healthz and /readyz; with "
                 "TLS, unless on loopback.",
                 ListenAddress(&options.http));
  program.Switch("--http-open", "Show the dashboard with no token.",
                 &options.http_open);
  program.Option(
      "--dashboard-url", "URL",
      "Where people reach the dashboard, for links in reports and webhooks.",
      [&options](const std::string& text) -> absl::Status {
        ASSIGN_OR_RETURN(const http::Url url, http::ParseUrl(text));
        options.dashboard_url = url.origin + url.path;
        if (!url.path.ends_with('/')) options.dashboard_url += '/';
        return absl::OkStatus();
      });
}

void DescribeStore(flags::Command& program, Options& options) {
  program.Option(
      "--store", "URL",
      "Keep state in PostgreSQL, in place of SQLite. A second coordinator on "
      "the same database stands by.",
      [&](const std::string& url) {
        options.store = url;
        if (absl::StartsWith(url, "postgresql://") ||
            absl::StartsWith(url, "postgres://")) {
          return absl::OkStatus();
        }
        return absl::InvalidArgumentError(
            "it must start with postgresql://; leave it out to use SQLite");
      });
  program.Text("--blobs", "DIR",
               "Where builds are kept, which a standby shares. By default, "
               "blobs in the lab's folder.",
               &options.blobs);
  Readable(program.Text(
      "--secrets-key", "FILE",
      "The key that encrypts jobs' secrets, as from `openssl rand -hex 64`. By "
      "default it makes secrets.key in the lab's folder, or with --store in "
      "--blobs.",
      &options.secrets_key));
  program.Switch("--move-from-sqlite",
                 "Move the stopped lab in --data into --store, and exit.",
                 &options.move_from_sqlite);
  AtLeast(program.Duration("--leader-lease",
                           "How long a paused leader holds off its standby.",
                           &options.leader_lease),
          absl::Seconds(2));
  program.Duration("--keep-builds", "How long an unused build is kept.",
                   &options.retention.builds);
  program.Duration("--keep-logs", "How long logs and artifacts are kept.",
                   &options.retention.logs);
  program.Duration("--gc-interval",
                   "How often those two are applied; 0 for never.",
                   &options.gc_interval);
  program.Bytes("--max-upload", "The most that one upload may hold.",
                &options.max_upload_bytes);
  program.Bytes("--min-free",
                "Refuse uploads that would leave less of the disk free.",
                &options.min_free_bytes);
}

void DescribeTls(flags::Command& program, Options& options) {
  Readable(program.Text("--tls-certificate", "FILE",
                        "Your own certificate and its chain, in PEM.",
                        &options.tls_certificate));
  Readable(program.Text("--tls-key", "FILE", "Its key.", &options.tls_key));
  Readable(program.Text("--tls-authority", "FILE",
                        "The root that vouches for it, to put in tokens.",
                        &options.tls_authority));
  AtLeast(program.Duration("--certificate-lifetime",
                           "Of the certificates that it makes for itself.",
                           &options.certificate_lifetime),
          absl::Seconds(5));
}

void DescribeScheduling(flags::Command& program, state::LabOptions& lab,
                        Counts& counts) {
  AtLeast(program.Duration("--lease",
                           "How long a machine may be silent before its jobs "
                           "move elsewhere.",
                           &lab.lease),
          absl::Seconds(1));
  program.Duration("--restart-grace",
                   "How long no lease expires after a start.",
                   &lab.restart_grace);
  program.Duration("--unschedulable-wait",
                   "How long a job that no registered machine could run waits "
                   "for one.",
                   &lab.unschedulable_wait);
  program.Duration("--unavailable-wait",
                   "How long a job waits while all its machines are offline, "
                   "drained or quarantined.",
                   &lab.unavailable_wait);
  AtLeast(program.Duration(
              "--ageing",
              "Work that is passed over gains a level of priority this often.",
              &lab.ageing),
          absl::Seconds(1));
  program.Integer("--max-attempts",
                  "How often a job may meet a fault of the lab.",
                  &counts.max_attempts, 3, 100);
  program.Integer("--max-queue", "The most jobs that may wait.",
                  &counts.max_queue, 1, 100'000'000);
}

void DescribeProcess(flags::Command& program, Options& options) {
  program.Choice("--log-level", "LEVEL", "The least that is logged.",
                 {"debug", "info", "warning", "error"}, &options.log_level);
  program.Choice("--log-format", "FORMAT", "Of the log, on stderr.",
                 {"text", "json"}, &options.log_format);
  program
      .Integer("--exit-with-fd", "Stop when this inherited pipe closes.",
               &options.exit_with_fd, 0, 1 << 20)
      .Hidden();
  program.AcceptConfig();
  program.AddSection(
      "pools", "Slurm partitions to ask for nodes while jobs wait.",
      [&](const yaml::Node& section) -> absl::Status {
        ASSIGN_OR_RETURN(options.pools, slurm::ReadPools(section));
        for (const slurm::PoolConfig& pool : options.pools) {
          options.lab.pools.push_back(pool.spec);
        }
        return absl::OkStatus();
      });
  program.AddSection(
      "webhooks",
      "URLs to call on a regression, a failed batch or a quarantine.",
      [&](const yaml::Node& section) -> absl::Status {
        ASSIGN_OR_RETURN(options.webhooks, outbox::ReadHooks(section));
        return absl::OkStatus();
      });
}

absl::Status CheckAgreement(const flags::Command& program,
                            const Options& options) {
  const auto wrong = std::bind_front(flags::WrongSetting, std::cref(program));
  if (options.data.empty()) {
    return wrong("data", "--data is empty; name the lab's folder");
  }
  if (options.move_from_sqlite) {
    if (options.postgres()) return absl::OkStatus();
    return wrong("move-from-sqlite", "--move-from-sqlite needs --store");
  }
  if (!options.listen) {
    return wrong("listen",
                 "--listen is required, as in --listen :7400, or `listen: "
                 "\":7400\"` in a config");
  }
  if (options.http && !options.http->socket.empty()) {
    return wrong("http", "--http takes HOST:PORT, and not a socket");
  }
  std::vector<std::string> tls_keys = {"tls-certificate", "tls-key",
                                       "tls-authority"};
  std::erase_if(tls_keys, [&](const std::string& key) {
    return !program.Given("--" + key);
  });
  if (tls_keys.size() % 3 != 0) {
    return wrong(tls_keys[0],
                 "--tls-certificate, --tls-key and --tls-authority go "
                 "together; set all three, or none");
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<int> ParseOptions(int argc, const char* const* argv,
                                Options& options) {
  flags::Command program("samerig-coordinator",
                         "Queue a lab's jobs and keep its results.");
  program.details =
      "At its first start it makes a certificate authority and writes "
      "admin.token in its folder. If that token is lost or revoked, delete the "
      "file and send SIGHUP, or restart. SIGTERM stops it, and running jobs "
      "carry on.";
  program.Example(
      "samerig-coordinator --data /var/lib/samerig --listen :7400 --http "
      ":7401");
  program.Example("samerig-coordinator --config /etc/samerig/coordinator.yaml");
  Counts counts;
  DescribePlaces(program, options);
  DescribeStore(program, options);
  DescribeTls(program, options);
  DescribeScheduling(program, options.lab, counts);
  DescribeProcess(program, options);
  bool check_only = false;
  program.Switch("--check-config",
                 "Check the settings, start nothing, and exit.", &check_only);
  if (const auto exit_code = flags::Parse(program, argc, argv))
    return exit_code;

  if (const absl::Status agreed = CheckAgreement(program, options);
      !agreed.ok()) {
    absl::FPrintF(stderr, "samerig-coordinator: %s\n", agreed.message());
    return flags::kBadUsage;
  }
  if (check_only) return 0;
  options.config_file = program.config_file;
  options.lab.max_attempts = counts.max_attempts;
  options.lab.max_queued_jobs = counts.max_queue;
  if (options.blobs.empty()) {
    options.blobs = Path(options.data) / store::kBlobFolder;
  }
  return std::nullopt;
}

}  // namespace samerig::server
