// The part of a Side that runs processes.
#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "agent/measure/side.h"
#include "common/base/status.h"

namespace samerig::measure {

absl::StatusOr<Process> Side::RunCommand(const LaunchAdditions& additions) {
  Environment env = additions.env;
  env.insert(env_.begin(), env_.end());
  ASSIGN_OR_RETURN(Process process, WakeService(additions, env));
  if (process.failure) return process;
  ASSIGN_OR_RETURN(process, RunPrepare(env));
  if (!process.failure) {
    if (service_) RETURN_IF_ERROR(service_->BeginLaunch());
    ASSIGN_OR_RETURN(process, RunLaunch(additions, std::move(env)));
  }
  // A failed launch can kill the launcher too, and the service then cannot be
  // reached.
  if (!service_ || (process.failure && !view_->usable())) return process;
  RETURN_IF_ERROR(service_->EndLaunch(process));
  if (!job_.service().restart()) return process;
  ASSIGN_OR_RETURN(Process stop, service_->Stop());
  if (stop.failure && !process.failure) return stop;
  return process;
}

absl::StatusOr<Process> Side::WakeService(const LaunchAdditions& additions,
                                          const Environment& env) {
  if (!job_.has_service()) return Process();
  if (service_ && service_->running()) {
    RETURN_IF_ERROR(service_->Thaw());
    return Process();
  }
  const v1::Service& spec = job_.service();
  std::vector<std::string> argv = additions.service_prefix;
  std::ranges::copy(Words(spec.command()), std::back_inserter(argv));
  service_ = std::make_unique<Service>(
      *view_, context_.log,
      Service::Plan{.launch = {std::move(argv), env, workdir_, Timeout()},
                    .options = {.through_shell = spec.command().argv().empty(),
                                .memory_bytes = context_.memory_bytes},
                    .shown = Show(spec.command()),
                    .side = name()});
  return service_->Start([&](absl::Duration left) -> absl::StatusOr<Process> {
    if (!spec.has_ready()) return Process();
    return Run(Words(spec.ready()), env_,
               {.quiet = true, .through_shell = spec.ready().argv().empty()},
               left);
  });
}

absl::StatusOr<JobFailure> Side::StopService() {
  const std::unique_ptr<Service> service = std::move(service_);
  if (!service || !view_->usable()) return std::nullopt;
  ASSIGN_OR_RETURN(const Process stop, service->Stop());
  if (!stop.failure) return std::nullopt;
  return Blame(*stop.failure, stop.tail);
}

absl::StatusOr<Process> Side::RunPrepare(const Environment& env) {
  if (!job_.has_prepare()) return Process();
  const v1::Command& command = job_.prepare();
  ASSIGN_OR_RETURN(
      Process process,
      Run(Words(command), env, {.through_shell = command.argv().empty()}));
  if (process.failure) {
    process.failure =
        MakeFailure(v1::Failure::KIND_SETUP,
                    absl::StrCat("prepare: ", process.failure->detail()));
    process.failure->set_command(Show(command));
  }
  return process;
}

absl::StatusOr<Process> Side::RunLaunch(const LaunchAdditions& additions,
                                        Environment env) {
  std::vector<std::string> argv = additions.prefix;
  argv.insert(argv.end(), job_.wrapper().begin(), job_.wrapper().end());
  for (std::string& word : argv) word = Fill(word);
  const std::vector<std::string> words = Words(job_.command());
  const bool through_shell = !argv.empty() || job_.command().argv().empty() ||
                             Path(words[0]).filename().native().ends_with("sh");
  argv.insert(argv.end(), words.begin(), words.end());
  return Run(
      std::move(argv), std::move(env),
      {.keep_output = additions.keep_output, .through_shell = through_shell});
}

absl::StatusOr<Process> Side::RunTool(std::vector<std::string> argv) {
  return Run(std::move(argv),
             {{"PATH", env_["PATH"]}, {"HOME", view_->home()}, {"LC_ALL", "C"}},
             {.keep_output = true, .quiet = true});
}

absl::Duration Side::Timeout() const {
  // A year stands for no limit, and keeps nanoseconds within 64 bits.
  const absl::Duration year = absl::Hours(24 * 365);
  return job_.timeout_seconds() > 0
             ? std::min(absl::Seconds(job_.timeout_seconds()), year)
             : year;
}

absl::StatusOr<Process> Side::Run(std::vector<std::string> argv,
                                  Environment env, ProcessOptions options,
                                  absl::Duration at_most) {
  options.output_bytes = context_.options.output_bytes;
  options.spill_folder = context_.sandbox.folder();
  options.memory_bytes = context_.memory_bytes;
  return RunProcess(
      *view_,
      {std::move(argv), std::move(env), workdir_, std::min(Timeout(), at_most),
       absl::c_linear_search(job_.gate(), "peak_memory")},
      options, context_.log);
}

}  // namespace samerig::measure
