#include "tests/unit/coordinator/service/store/fixture.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <glob.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/base/digest.h"
#include "common/files/compression.h"
#include "coordinator/service/history/commit.h"

namespace samerig::store {
namespace {

// Debian keeps the server's programs off the PATH.
Path PostgresPrograms() {
  glob_t found = {};
  Path folder;
  if (glob("/usr/lib/postgresql/*/bin/initdb", 0, nullptr, &found) == 0) {
    folder = Path(found.gl_pathv[found.gl_pathc - 1]).parent_path();
  }
  globfree(&found);
  return folder;
}

// The server refuses to run as root.
uid_t ServerUser() {
  return geteuid() == 0 ? getpwnam("nobody")->pw_uid : geteuid();
}

std::string NameOf(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(On, StoreTest, testing::Values("SQLite", "PostgreSQL"),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(On, PostgresTest, testing::Values("PostgreSQL"),
                         NameOf);

absl::StatusOr<PostgresServer*> PostgresServer::Get() {
  if (PostgresPrograms().empty()) {
    return absl::NotFoundError("the package postgresql is not installed");
  }
  static PostgresServer server;
  static const absl::Status created = server.Create();
  RETURN_IF_ERROR(created);
  return &server;
}

pid_t PostgresServer::Spawn(std::vector<std::string> argv) const {
  argv[0] = PostgresPrograms() / argv[0];
  std::vector<char*> words(argv.size() + 1);
  for (size_t i = 0; i < argv.size(); ++i) words[i] = argv[i].data();
  const auto log =
      OpenFile(folder_.path() / "log", O_WRONLY | O_CREAT | O_APPEND);
  const uid_t user = ServerUser();
  const pid_t pid = fork();
  if (pid != 0) return pid;
  dup2(log->get(), STDOUT_FILENO);
  dup2(log->get(), STDERR_FILENO);
  if (setuid(user) == 0 && chdir(folder_.path().c_str()) == 0) {
    prctl(PR_SET_PDEATHSIG, SIGQUIT);
    execv(words[0], words.data());
  }
  _exit(127);
}

absl::Status PostgresServer::Create() {
  if (chown(folder_.path().c_str(), ServerUser(), -1) != 0) {
    return ErrnoError("chown");
  }
  waitpid(Spawn({"initdb", "-D", "data", "-U", "lab", "-A", "trust", "-E",
                 "UTF8", "--no-locale", "--no-sync"}),
          nullptr, 0);
  return Start();
}

absl::Status PostgresServer::Start() {
  pid_ = Spawn({"postgres", "-D", "data", "-F", "-k", folder_.path(), "-c",
                "listen_addresses=", "-c", "shared_buffers=16MB"});
  while (!Run("SELECT").ok()) {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) {
      pid_ = 0;
      return absl::InternalError(ReadFile(folder_.path() / "log").value_or(""));
    }
    absl::SleepFor(absl::Milliseconds(50));
  }
  return absl::OkStatus();
}

void PostgresServer::Stop() {
  if (pid_ == 0) return;
  kill(pid_, SIGQUIT);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

std::string PostgresServer::Url(const std::string& database) const {
  return absl::StrCat("postgresql://lab:hunter2@/", database,
                      "?host=", folder_.path().string());
}

absl::Status PostgresServer::Run(const std::string& statement) const {
  ASSIGN_OR_RETURN(const auto connection,
                   sql::ConnectPostgres(Url("postgres"), absl::Hours(1)));
  return connection->Script(statement);
}

std::string PostgresServer::NewDatabase() {
  const std::string name = absl::StrCat("lab", ++databases_);
  EXPECT_OK(Run("CREATE DATABASE " + name));
  return Url(name);
}

void PostgresServer::DropConnections() {
  EXPECT_OK(
      Run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
          "WHERE application_name = 'samerig' AND pid <> pg_backend_pid()"));
}

absl::StatusOr<std::unique_ptr<Store>> OpenAndLead(
    const sql::DatabaseOptions& options) {
  ASSIGN_OR_RETURN(auto store, Store::Open(options));
  // A server frees a lock a moment after its holder has left.
  for (int i = 0; i < 3000; ++i) {
    ASSIGN_OR_RETURN(const bool leads, store->TryLead());
    if (leads) return store;
    absl::SleepFor(absl::Milliseconds(20));
  }
  return absl::DeadlineExceededError("another store still leads");
}

void StoreTest::SetUp() {
  options_ = {.location = folder_.path() / kDatabaseFile,
              .lease = absl::Minutes(10),
              .patience = absl::Minutes(1)};
  if (GetParam() == "PostgreSQL") {
    const auto server = PostgresServer::Get();
    if (absl::IsNotFound(server.status())) GTEST_SKIP() << server.status();
    ASSERT_OK_AND_ASSIGN(server_, server);
    options_.location = server_->NewDatabase();
  }
  Reopen();
}

void StoreTest::Reopen() {
  store_.reset();
  ASSERT_OK_AND_ASSIGN(store_, OpenAndLead(options_));
}

Writes StoreTest::Submission(const NightlyBatch& night) {
  Writes writes;
  v1::Batch& batch = writes.changes.new_batches.emplace_back().batch;
  batch.set_id(++batches_);
  batch.set_owner("ci");
  batch.set_outcome(v1::OUTCOME_RUNNING);
  batch.set_submitted_ms(night.time_ms != 0 ? night.time_ms
                                            : batches_ * kDayMs);
  batch.mutable_spec()->set_commit(night.commit);
  batch.mutable_spec()->set_branch(night.branch);
  batch.mutable_spec()->set_purpose(night.purpose);
  batch.mutable_spec()->set_project(night.project);
  batch.mutable_spec()->mutable_place()->set_time_ms(night.commit_time_ms);
  v1::JobSpec spec;
  spec.set_suite(night.suite);
  spec.mutable_command()->set_shell(night.command);
  if (night.baseline) spec.set_against(night.branch);
  spec.set_name(night.label);
  spec.set_target(night.target);
  spec.add_tags("blas");
  spec.mutable_candidate()->mutable_build()->set_tree(night.tree);
  writes.changes.new_jobs.push_back({batches_, batches_, night.label,
                                     night.target, spec.SerializeAsString()});
  return writes;
}

Writes StoreTest::Ending(const Writes& submission, const NightlyBatch& night) {
  v1::Batch batch = submission.changes.new_batches[0].batch;
  Writes writes;
  state::JobRecord& record = writes.changes.jobs.emplace_back();
  record.batch_spec = std::make_shared<v1::BatchSpec>(batch.spec());
  record.submitted_ms = batch.submitted_ms();
  record.device_model = night.model;
  v1::Job& job = record.job = Proto<v1::Job>(R"(
      state: JOB_STATE_DONE attempt: 1 devices: "gpu0"
      outcome {
        seconds: 12
        results { gates: true better: BETTER_LOWER }
        results { metric: "wall_time" unit: "s" built_in: true
                  candidate { median: 2 values: 2 } }
      })");
  job.set_id(batch.id());
  job.set_batch(batch.id());
  job.set_machine(night.machine);
  job.mutable_spec()->ParseFromString(submission.changes.new_jobs[0].spec);
  v1::AttemptOutcome& outcome = *job.mutable_outcome();
  outcome.mutable_fingerprint()->set_host(night.machine);
  outcome.mutable_fingerprint()->set_driver(night.driver);
  outcome.mutable_fingerprint()->set_device_model(night.model);
  for (v1::Result& each : *outcome.mutable_results()) {
    each.set_benchmark(night.label);
  }
  v1::Result& result = *outcome.mutable_results(0);
  result.set_metric(night.metric);
  result.set_unit(night.unit);
  result.set_verdict(night.verdict);
  result.mutable_candidate()->set_median(night.value);
  for (const double factor : {0.99, 1.0, 1.01}) {
    result.mutable_candidate()->add_values(night.value * factor);
  }
  result.set_margin(0.02);
  result.set_total_memory(night.total_memory);
  if (night.baseline && !night.baseline->empty()) {
    outcome.add_baselines();
    outcome.add_baselines()->set_tree(*night.baseline);
    result.set_baseline(2);
    result.set_change(night.value / night.base_value - 1);
    result.mutable_base()->set_median(night.base_value);
    result.mutable_base()->add_values(night.base_value);
  }
  if (night.outcome == v1::OUTCOME_FAILED) outcome.add_failures();
  job.set_ended_ms(batch.submitted_ms());
  batch.clear_spec();
  batch.set_outcome(night.outcome);
  batch.set_ended_ms(batch.submitted_ms());
  writes.changes.batches.push_back({batch, ""});
  return writes;
}

absl::Status StoreTest::Commit(const Writes& writes) {
  return history::Commit(*store_, writes).status();
}

uint64_t StoreTest::Measure(const NightlyBatch& night) {
  const Writes submission = Submission(night);
  EXPECT_OK(Commit(submission));
  EXPECT_OK(Commit(Ending(submission, night)));
  return batches_;
}

v1::Chunk ChunkOf(const std::string& content) {
  v1::Chunk chunk;
  chunk.set_digest(Digest(content));
  chunk.set_data(files::Compressor().Add(content, true));
  chunk.set_last(true);
  return chunk;
}

std::string PutTree(BlobStore& blobs, const std::string& content) {
  auto tree = Proto<v1::Tree>("entries { path: 'app' kind: KIND_FILE }");
  tree.mutable_entries(0)->set_digest(Digest(content));
  tree.mutable_entries(0)->set_size(content.size());
  const auto writer = blobs.NewWriter();
  EXPECT_OK(writer->Add(ChunkOf(content)));
  EXPECT_OK(writer->Add(ChunkOf(tree.SerializeAsString())));
  EXPECT_OK(writer->Finish());
  return Digest(tree.SerializeAsString());
}

}  // namespace samerig::store
