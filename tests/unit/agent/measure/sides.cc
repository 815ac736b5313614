#include "tests/unit/agent/measure/sides.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace samerig::measure {

void JobSidesTest::SetUp() {
  OPEN_OR_SKIP(rig_, GetParam());
  ASSERT_OK_AND_ASSIGN(isolator_, isolation::Isolator::Open(
                                      {.launcher = rig_.options.launcher,
                                       .work_folder = rig_.data.path() / "own",
                                       .hidden = {rig_.data.path()},
                                       .max_level = GetParam()}));
  ASSERT_OK_AND_ASSIGN(cache_,
                       SetupCache::Open(rig_.data.path() / "setup", 1 << 30));
}

std::string JobSidesTest::Expand(const std::string& text) const {
  return absl::StrReplaceAll(text, {{"OPEN", open_}});
}

void JobSidesTest::Begin(const std::string& job) {
  job_.reset();
  job_ = std::make_unique<Job>();
  job_->spec = Proto<v1::JobSpec>(Expand(job));
  job_->sandbox = isolator_->Begin({.cpus = rig_.placement.cpus}, {}).value();
  job_->context.emplace(Context{job_->spec, rig_.options, rig_, log_,
                                *job_->sandbox, *cache_, indexes_, no_devices_,
                                0, job_->pins});
  for (int index = 0; index < SideCount(job_->spec); ++index) {
    job_->sides.emplace_back(*job_->context, index);
  }
}

Side& JobSidesTest::At(int index) {
  Side& side = Unprepared(index);
  if (!side.ready()) {
    const absl::StatusOr<JobFailure> job_failure = side.Prepare();
    EXPECT_OK(job_failure.status());
    EXPECT_FALSE(job_failure.value()) << (*job_failure)->DebugString();
  }
  return side;
}

Process JobSidesTest::Launch(int index, const std::string& shell,
                             Environment env) {
  job_->spec.mutable_command()->set_shell(Expand(shell));
  return At(index)
      .RunCommand({.env = std::move(env), .keep_output = true})
      .value();
}

std::string JobSidesTest::Sh(int index, const std::string& shell) {
  const Process process = Launch(index, shell);
  if (!process.failure) return std::string(process.out.view());
  return absl::StrCat(process.tail, "\n",
                      At(index).Blame(*process.failure, process.tail).detail());
}

std::string JobSidesTest::CheckCode(const std::string& shell) {
  checked_.Clear();
  job_->spec.mutable_command()->set_shell(Expand(shell));
  CodeCheck check(*job_->context);
  for (int index = job_->spec.has_base() ? 0 : 1; index < SideCount(job_->spec);
       ++index) {
    Environment env;
    EXPECT_OK(check.Before(At(index), env));
    const Process process = Launch(index, shell, std::move(env));
    EXPECT_FALSE(process.failure) << process.tail;
    const JobFailure job_failure = check.After(At(index), process).value();
    if (job_failure) return job_failure->detail();
  }
  EXPECT_OK(check.Finish(checked_));
  return "";
}

INSTANTIATE_TEST_SUITE_P(Levels, JobSidesTest,
                         testing::Values(v1::ISOLATION_BASIC,
                                         v1::ISOLATION_NAMESPACES,
                                         v1::ISOLATION_FULL),
                         [](const auto& info) {
                           return v1::Isolation_Name(info.param);
                         });

}  // namespace samerig::measure
