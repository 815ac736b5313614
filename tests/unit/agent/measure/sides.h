// The sides of one job in a real sandbox, with no attempt to drive them.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "agent/isolation/isolator.h"
#include "agent/measure/code_check.h"
#include "agent/measure/side.h"
#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {

// Runs each test at every isolation level that the machine allows.
class JobSidesTest : public testing::TestWithParam<v1::Isolation> {
 protected:
  void SetUp() override;
  bool namespaces() const { return GetParam() != v1::ISOLATION_BASIC; }

  // Ends the previous job and starts `job`, a JobSpec in text format. In it,
  // OPEN stands for a folder of the host that anyone may write to.
  void Begin(const std::string& job);
  // Returns a side, and prepares it on first use. Fails the test if that fails.
  Side& At(int index);
  Side& Unprepared(int index) { return job_->sides.at(index); }
  Process Launch(int index, const std::string& shell, Environment env = {});
  // Runs `shell` on a side. Returns its output, followed by the reason if it
  // failed.
  std::string Sh(int index, const std::string& shell);

  // Launches each side once under a CodeCheck. Returns the first failure that
  // the check finds, or "".
  std::string CheckCode(const std::string& shell);
  v1::AttemptOutcome checked_;

  RunnerRig rig_{GetParam()};
  const std::string open_ = rig_.open.path();

 private:
  struct Job {
    v1::JobSpec spec;
    std::vector<SetupCache::Pin> pins;
    std::unique_ptr<isolation::Sandbox> sandbox;
    std::optional<Context> context;
    std::deque<Side> sides;
  };
  std::string Expand(const std::string& text) const;

  std::unique_ptr<isolation::Isolator> isolator_;
  std::unique_ptr<SetupCache> cache_;
  BuildIndexes indexes_;
  JobLog log_{rig_, 1 << 20};
  Environment no_devices_;
  std::unique_ptr<Job> job_;
};

}  // namespace samerig::measure

#define SKIP_WITHOUT_NAMESPACES() \
  if (!namespaces()) GTEST_SKIP() << "needs namespaces"
