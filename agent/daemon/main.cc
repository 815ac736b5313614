#include "agent/daemon/daemon.h"
#include "common/base/log.h"

namespace samerig::agentd {
namespace {

// Restarting the agent would not help.
bool NeedsAnAdmin(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
         absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
}

int Main(int argc, const char* const* argv) {
  Options options;
  flags::Command program("samerig-agent",
                         "Run a Samerig lab's jobs on this machine.");
  DefineFlags(program, options);
  bool check_only = false;
  program.Switch("--check-config",
                 "Check the settings, start nothing, and exit.", &check_only);
  if (const auto exit_code = flags::Parse(program, argc, argv))
    return *exit_code;
  ConfigureLog(options.log_level, options.log_format);

  absl::Status status = CompleteOptions(program, options);
  if (status.ok() && !check_only)
    status = options.describe ? PrintMachine(options) : Serve(options);
  if (status.ok()) return 0;
  LogError("%s", status.message());
  return NeedsAnAdmin(status) ? flags::kBadUsage : 1;
}

}  // namespace
}  // namespace samerig::agentd

int main(int argc, char** argv) { return samerig::agentd::Main(argc, argv); }
