// samerig dashboard
#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "coordinator/client/connection/local_lab.h"
#include "coordinator/client/connection/remote_source.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/report/next_steps.h"
#include "coordinator/web/export.h"
#include "coordinator/web/http/server.h"
#include "coordinator/web/pages.h"
#include "samerig/v1/history.grpc.pb.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

struct DashboardFlags {
  std::optional<std::string> folder;
  int64_t port = 0;
  bool serve = false;
  bool no_browser = false;
};

// Admits only holders of one random secret, to keep out the machine's other
// users. They act with this command's token, so the lab still checks the role
// and keeps the audit log.
class SecretAuthenticator : public web::Authenticator {
 public:
  SecretAuthenticator(LabClient& lab, web::Reader reader)
      : lab_(lab), reader_(std::move(reader)) {}

  const std::string& secret() const { return secret_; }

  std::string CookieValueFor(const std::string& token) override {
    return Digest(token);
  }

  absl::StatusOr<web::Reader> CheckCookieValue(
      const std::string& cookie_value) override {
    // Digests are compared, so that timing tells nothing of the value.
    if (Digest(cookie_value) == Digest(CookieValueFor(secret_))) return reader_;
    return absl::UnauthenticatedError(
        "open the link that `samerig dashboard` printed");
  }

  absl::StatusOr<v1::AcceptRegressionsResponse> Accept(
      const std::string& cookie_value, const std::string& /*peer*/,
      const v1::AcceptRegressionsRequest& request) override {
    RETURN_IF_ERROR(CheckCookieValue(cookie_value).status());
    return lab_.connection().Call(&v1::HistoryService::Stub::AcceptRegressions,
                                  request);
  }

 private:
  LabClient& lab_;
  const web::Reader reader_;
  const std::string secret_ = RandomHex(24);
};

web::Reader ReaderOf(const LabClient& lab, const v1::TokenInfo& token) {
  web::Reader reader = {.name = token.name(),
                        .project = lab.project(),
                        .may_accept = token.role() == v1::ROLE_SUBMITTER ||
                                      token.role() == v1::ROLE_ADMIN};
  if (!reader.project && !token.project().empty()) {
    reader.project = token.project();
  }
  return reader;
}

// A failure is ignored, because the link is printed too.
void OpenBrowser(std::string url) {
  if (const auto pid = Spawn({.argv = {"xdg-open", std::move(url)}});
      pid.ok()) {
    std::thread([pid = *pid] { waitpid(pid, nullptr, 0); }).detach();
  }
}

// Any user can read a browser's command line, and `url` holds a secret. So this
// opens a private file that redirects to `url`, and returns its path.
absl::StatusOr<Path> OpenBrowserPrivately(const std::string& url, int port) {
  ASSIGN_OR_RETURN(const Path home, Home());
  RETURN_IF_ERROR(MakeFolders(home));
  Path page = home / absl::StrCat("dashboard-", port, ".html");
  RETURN_IF_ERROR(
      ReplaceFile(page,
                  absl::StrCat(R"(<meta http-equiv="refresh" content="0; url=)",
                               url, "\">\n"),
                  0600));
  OpenBrowser(page);
  return page;
}

// Prints the link, and returns whether a browser should open it too.
bool Announce(const Context& context, const DashboardFlags& flags,
              const std::string& url) {
  if (context.json()) {
    PrintJson(Json::Object({{"url", url}}));
  } else {
    Print(Printable(url) + "\n");
  }
  std::fflush(stdout);
  return !flags.no_browser && !context.json() && isatty(STDOUT_FILENO) != 0 &&
         http::ParseUrl(url).ok();
}

absl::StatusOr<int> Serve(const Context& context, const DashboardFlags& flags,
                          LabClient& lab, const web::Reader& reader) {
  const std::unique_ptr<web::Source> source = MakeRemoteSource(lab);
  SecretAuthenticator authenticator(lab, reader);
  const CatchInterrupts interrupts;
  const auto server = http::Server::Listen(
      {.host = "127.0.0.1", .port = static_cast<int>(flags.port)},
      {.admit = std::bind_front(web::AdmitToPages, std::ref(authenticator),
                                web::SiteOptions()),
       .serve = std::bind_front(web::ServePages, std::ref(*source),
                                std::ref(authenticator), web::SiteOptions())});
  if (!server.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("port ", flags.port, ": ", server.status().message(),
                     "; choose another --port, or leave it out"));
  }
  Note("Serving the dashboard on this machine only. Ctrl-C stops it.");
  const std::string url = absl::StrCat("http://127.0.0.1:", (*server)->port(),
                                       "/login#token=", authenticator.secret());
  Path page;
  if (Announce(context, flags, url))
    page = OpenBrowserPrivately(url, (*server)->port()).value_or("");
  const absl::Cleanup remove_page = [&] {
    if (!page.empty()) RemoveAll(page).IgnoreError();
  };
  while (!Interrupted()) {
    if (lab.local() != nullptr) RETURN_IF_ERROR(lab.local()->CheckAlive());
    absl::SleepFor(absl::Milliseconds(200));
  }
  return 0;
}

absl::StatusOr<int> Export(const Context& context, const std::string& folder,
                           LabClient& lab, const web::Reader& reader) {
  ASSIGN_OR_RETURN(const size_t benchmarks,
                   web::Export(*MakeRemoteSource(lab), reader.project, folder));
  const std::string index = Path(folder) / "index.html";
  return Done(
      context, Json::Object({{"index", index}, {"benchmarks", benchmarks}}),
      absl::StrCat("Wrote the history of ", Count(benchmarks, "benchmark"),
                   ". Open ", index, ", or publish the folder."));
}

// Whether a browser on this machine can reach `url`. A coordinator serves plain
// HTTP only on its own loopback.
bool IsReachable(const std::string& url, LabClient& lab) {
  return absl::StartsWith(url, "https://") ||
         (!url.empty() && lab.connection().IsLocal());
}

absl::StatusOr<int> Dashboard(Context& context, const DashboardFlags& flags) {
  if (flags.folder == "") {
    return absl::InvalidArgumentError("--export needs the name of a folder");
  }
  if (flags.folder) RETURN_IF_ERROR(web::CheckExportFolder(*flags.folder));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(
      const v1::IdentifyResponse identity,
      lab->Call(&v1::LabService::Stub::Identify, v1::IdentifyRequest()));
  const web::Reader reader = ReaderOf(*lab, identity.token());
  if (flags.folder) return Export(context, *flags.folder, *lab, reader);
  if (!IsReachable(identity.dashboard_url(), *lab) || flags.serve ||
      flags.port != 0) {
    return Serve(context, flags, *lab, reader);
  }
  const std::string page =
      reader.project ? "#/?project=" + report::ForQuery(*reader.project) : "";
  const std::string url = identity.dashboard_url() + page;
  if (Announce(context, flags, url)) OpenBrowser(url);
  return 0;
}

}  // namespace

Action DefineDashboard(flags::Command& command) {
  auto flags = std::make_shared<DashboardFlags>();
  command.details =
      "If the coordinator has --http in reach, this prints its address. For "
      "any other "
      "lab, the local one included, it serves the pages on this machine until "
      "Ctrl-C. On a terminal it opens them in a browser.";
  command.Option(
      "--export", "DIR",
      "Write regressions and history as a static site, and serve nothing.",
      [flags](const std::string& folder) {
        flags->folder = folder;
        return absl::OkStatus();
      });
  command.Switch("--serve",
                 "Serve the pages here, even if the coordinator has --http.",
                 &flags->serve);
  command.Integer("--port", "Serve them on this port, not on any free one.",
                  &flags->port, 0, 65535);
  command.Switch("--no-browser", "Only print the address.", &flags->no_browser);
  command.Example("samerig dashboard");
  command.Example("samerig dashboard --export public");
  return [flags](Context& context) { return Dashboard(context, *flags); };
}

}  // namespace samerig::cli
