#include "tests/unit/agent/measure/runner_rig.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sched.h>
#include <sys/stat.h>

#include "agent/isolation/folders.h"

namespace samerig::measure {
namespace {

namespace fs = std::filesystem;

class FakeLease : public devices::Lease {
 public:
  explicit FakeLease(RunnerRig& rig) : rig_(rig) {}
  const devices::Placement& placement() const override {
    return rig_.placement;
  }
  const v1::Fingerprint& fingerprint() const override {
    return v1::Fingerprint::default_instance();
  }
  std::unique_ptr<devices::Monitor> Watch(devices::OwnsProcess owns) override {
    rig_.owns = std::move(owns);
    return std::make_unique<Reports>(rig_.reports);
  }

 private:
  struct Reports : devices::Monitor {
    explicit Reports(std::deque<devices::BlockReport>& all) : left(all) {}
    void BeginBlock() override {}
    devices::BlockReport EndBlock() override {
      if (left.empty()) return {};
      devices::BlockReport next = left.front();
      left.pop_front();
      return next;
    }
    std::deque<devices::BlockReport>& left;
  };
  RunnerRig& rig_;
};

}  // namespace

RunnerRig::RunnerRig(v1::Isolation level)
    : options{.work_folder = data.path() / "work, in a: folder",
              .machine = "rack1",
              .hidden = {data.path()},
              .max_isolation = level} {
  chmod(open.path().c_str(), 0777);
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) placement.cpus.push_back(cpu);
  }
  placement.agent_cpus = placement.cpus;
  placement.env = {{"SAMERIG_DEVICE", "cpu"}};
}

absl::Status RunnerRig::Open() {
  runner_.reset();
  ASSIGN_OR_RETURN(runner_, Runner::Open(options, *this));
  return absl::OkStatus();
}

v1::Isolation RunnerRig::level() const {
  v1::Fingerprint fingerprint;
  runner_->Describe(fingerprint);
  return fingerprint.isolation();
}

Path RunnerRig::AddTree(const std::string& name,
                        const std::map<std::string, std::string>& files) {
  const TempFolder source;
  for (const auto& [path, bytes] : files) source.Write(path, bytes, 0755);
  Path tree = data.path() / name;
  EXPECT_OK(isolation::CopyFolder(source.path(), tree,
                                  {.owner = runner_->job_user()}));
  return tree;
}

v1::AttemptOutcome RunnerRig::Run(const std::string& job,
                                  const std::string& shell,
                                  std::stop_token stop) {
  log.clear();
  blocks.clear();
  fetched.clear();
  auto assignment = Proto<v1::Assignment>(R"(
    id { seed: 7 } alpha: 0.05 devices: "cpu"
    job { name: "bench" target: "default" launches: 1 max_blocks: 4
          margin: 0.02 timeout_seconds: 120 })");
  assignment.mutable_job()->MergeFrom(Proto<v1::JobSpec>(job));
  if (!shell.empty()) {
    assignment.mutable_job()->mutable_command()->set_shell(shell);
  }
  return runner_->Run(assignment, *this, std::move(stop));
}

std::string RunnerRig::Printed() const {
  std::string printed;
  for (const absl::string_view line :
       absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    if (!absl::StartsWith(line, "[samerig]")) {
      absl::StrAppend(&printed, line, "\n");
    }
  }
  return printed;
}

absl::StatusOr<Path> RunnerRig::Fetch(const v1::Source& source) {
  fetched.push_back(source.tree());
  Path tree = data.path() / source.tree();
  if (!fs::exists(tree)) return absl::InvalidArgumentError("no such tree");
  return tree;
}

absl::Status RunnerRig::Emit(const v1::Block& block) {
  blocks.push_back(block);
  return absl::OkStatus();
}

absl::Status RunnerRig::Emit(const v1::LogChunk& chunk) {
  log += chunk.data();
  if (on_log) on_log();
  return absl::OkStatus();
}

absl::StatusOr<v1::GetBaselinesResponse> RunnerRig::GetBaselines(
    const std::vector<v1::Baseline>& wanted) {
  v1::GetBaselinesResponse found;
  found.mutable_baselines()->Add(wanted.begin(), wanted.end());
  for (v1::Baseline& baseline : *found.mutable_baselines()) {
    baseline.mutable_base_values()->Add(history.begin(), history.end());
    baseline.mutable_values()->Add(history.begin(), history.end());
  }
  return found;
}

absl::StatusOr<std::string> RunnerRig::StoreArtifacts(const Path& folder) {
  artifacts.clear();
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    ASSIGN_OR_RETURN(artifacts[entry.path().lexically_relative(folder)],
                     ReadFile(entry.path()));
  }
  return "stored";
}

absl::StatusOr<std::unique_ptr<devices::Lease>> RunnerRig::Acquire(
    const std::vector<std::string>&, uint32_t) {
  return std::make_unique<FakeLease>(*this);
}

v1::Result ResultOf(const v1::AttemptOutcome& outcome,
                    const std::string& metric) {
  for (const v1::Result& result : outcome.results()) {
    if (result.metric() == metric) return result;
  }
  ADD_FAILURE() << "no " << metric << " in " << outcome.DebugString();
  return {};
}

std::vector<pid_t> ProcessesWith(const std::string& word) {
  std::vector<pid_t> pids;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    pid_t pid = 0;
    if (absl::SimpleAtoi(entry.path().filename().native(), &pid) &&
        absl::StrContains(ReadFile(entry.path() / "cmdline").value_or(""),
                          '\0' + word + '\0')) {
      pids.push_back(pid);
    }
  }
  return pids;
}

void EachIsolationLevelTest::SetUp() { OPEN_OR_SKIP(rig_, GetParam()); }

INSTANTIATE_TEST_SUITE_P(Levels, EachIsolationLevelTest,
                         testing::Values(v1::ISOLATION_BASIC,
                                         v1::ISOLATION_NAMESPACES,
                                         v1::ISOLATION_FULL),
                         [](const auto& info) {
                           return v1::Isolation_Name(info.param);
                         });

}  // namespace samerig::measure
