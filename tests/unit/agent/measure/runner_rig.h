// A real Runner, with a daemon and devices that a test controls.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/measure/runner.h"
#include "tests/support/testing.h"

namespace samerig::measure {

// Owns the Runner, and acts as its Host and its Machine.
class RunnerRig : public Host, public devices::Machine {
 public:
  explicit RunnerRig(v1::Isolation level = v1::ISOLATION_FULL);

  // Opens the runner anew, with `options`.
  absl::Status Open();
  v1::Isolation level() const;
  // Makes a build of executable `files`. A job refers to it as the tree `name`.
  Path AddTree(const std::string& name,
               const std::map<std::string, std::string>& files);
  // `job` is a JobSpec in text format; `shell` becomes its command, if given.
  v1::AttemptOutcome Run(const std::string& job, const std::string& shell = "",
                         std::stop_token stop = {});
  // The log without the agent's own lines.
  std::string Printed() const;

  absl::StatusOr<Path> Fetch(const v1::Source& source) override;
  absl::Status Emit(const v1::Block& block) override;
  absl::Status Emit(const v1::LogChunk& chunk) override;
  absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
      const std::vector<v1::Baseline>& wanted) override;
  void MakeRoom(isolation::DiskAmount) override {}
  absl::Status Wait(absl::Duration) override { return absl::OkStatus(); }
  absl::StatusOr<std::string> StoreArtifacts(const Path& folder) override;

  void Refresh() override {}
  absl::Duration RefreshInterval() const override { return {}; }
  void AfterJob(const std::vector<std::string>&) override {}
  void Resume() override {}
  v1::MachineInfo Describe() const override { return {}; }
  absl::StatusOr<std::unique_ptr<devices::Lease>> Acquire(
      const std::vector<std::string>& ids, uint32_t cores) override;

  // The agent's data, and a folder that jobs may write to.
  TempFolder data;
  TempFolder open;
  Options options;
  devices::Placement placement;
  // What the device monitor reports for the next blocks. Once these run out, it
  // reports no disturbance.
  std::deque<devices::BlockReport> reports;
  std::vector<double> history;
  std::function<void()> on_log;
  devices::OwnsProcess owns;

  // What the last Run() sent, fetched and stored.
  std::string log;
  std::vector<v1::Block> blocks;
  std::vector<std::string> fetched;
  std::map<std::string, std::string> artifacts;

 private:
  std::unique_ptr<Runner> runner_;
};

// The first result with that metric. Fails the test if there is none.
v1::Result ResultOf(const v1::AttemptOutcome& outcome,
                    const std::string& metric);

// The processes of this host that have `word` as an argument.
std::vector<pid_t> ProcessesWith(const std::string& word);

// Runs each test at every isolation level that the machine allows.
class EachIsolationLevelTest : public testing::TestWithParam<v1::Isolation> {
 protected:
  void SetUp() override;
  RunnerRig rig_{GetParam()};
};

}  // namespace samerig::measure

#define EXPECT_CLEAN(outcome)                                           \
  do {                                                                  \
    const ::samerig::v1::AttemptOutcome& checked = (outcome);           \
    EXPECT_TRUE(checked.failures().empty() && !checked.has_lab_fault()) \
        << checked.DebugString();                                       \
  } while (false)

#define OPEN_OR_SKIP(rig, wanted)                       \
  ASSERT_OK((rig).Open());                              \
  if ((rig).level() < (wanted))                         \
  GTEST_SKIP() << "this user or kernel does not allow " \
               << ::samerig::v1::Isolation_Name(wanted)
