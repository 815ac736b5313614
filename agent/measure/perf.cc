#include "agent/measure/perf.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity.h"
#include "common/base/status.h"

namespace samerig::measure {
namespace {

std::string KernelSetting(const std::string& name) {
  return std::string(absl::StripAsciiWhitespace(
      ReadFile("/proc/sys/kernel/" + name).value_or("")));
}

std::string DataFile(const Side& side, Recorded recorded) {
  return side.view().root() /
         (recorded == Recorded::kService ? "service.data" : "perf.data");
}

std::string PidFile(const Side& side) {
  return side.view().root() / "service.pid";
}

// The kernel's own frames are closed to an ordinary user.
std::vector<std::string> RecordFlags(const Sampling& sampling,
                                     const std::string& file) {
  return {"--event=cpu-clock",
          absl::StrCat("--count=", std::llround(sampling.period_seconds * 1e9)),
          sampling.unwinds ? "--call-graph=dwarf,8192" : "--call-graph=fp",
          "--all-user",
          "--user-callchains",
          "--no-buildid",
          "--no-bpf-event",
          "--output",
          file,
          "--"};
}

std::string Remedy(const Process& probe) {
  // Ubuntu's `perf` is a script that looks for the running kernel's.
  if (probe.ending.start_errno != 0 ||
      absl::StrContains(probe.tail, "not found")) {
    return "perf is not installed on this machine; install it (`apt install "
           "linux-perf` on Debian, `linux-tools-$(uname -r)` on Ubuntu)";
  }
  const std::string paranoid = KernelSetting("perf_event_paranoid");
  return absl::StrCat(
      "perf may not sample a job here; it needs `sysctl "
      "kernel.perf_event_paranoid=2` or less",
      paranoid.empty() ? "" : " (it is " + paranoid + ")",
      ", and in a container the call perf_event_open (`--cap-add PERFMON`)");
}

}  // namespace

double ShortestPeriod() {
  const double rate =
      ParseNumber(KernelSetting("perf_event_max_sample_rate")).value_or(1000);
  // At the limit itself the kernel would drop samples.
  return 2 / std::max(rate, 1.0);
}

absl::StatusOr<JobFailure> CheckPerf(Side& side) {
  std::vector<std::string> words = PerfPrefix(side, {});
  words.emplace_back("/bin/true");
  ASSIGN_OR_RETURN(const Process probe, side.RunTool(std::move(words)));
  if (!probe.failure) return std::nullopt;
  v1::Failure failure = MakeFailure(v1::Failure::KIND_SETUP,
                                    absl::StrCat("profile: ", Remedy(probe)));
  failure.set_command("perf record");
  return side.Blame(std::move(failure), probe.tail);
}

std::vector<std::string> PerfPrefix(const Side& side,
                                    const Sampling& sampling) {
  std::vector<std::string> words =
      RecordFlags(sampling, DataFile(side, Recorded::kCommand));
  words.insert(words.begin(), {"perf", "record"});
  return words;
}

std::vector<std::string> PidFilePrefix(const Side& side) {
  return {"/bin/sh", "-c", R"(echo $$ > "$0" && exec "$@")", PidFile(side)};
}

// perf attaches to the running service, so that the service's start and warm-up
// are not recorded.
std::vector<std::string> ServicePerfPrefix(const Side& side,
                                           const Sampling& sampling) {
  constexpr char kAttach[] = R"sh(
    add() {
      for child in $(cat /proc/$1/task/*/children 2>/dev/null); do
        pids=$pids,$child; add $child
      done
    }
    read pids < "$0" && add $pids && exec perf record --pid $pids "$@")sh";
  std::vector<std::string> words =
      RecordFlags(sampling, DataFile(side, Recorded::kService));
  words.insert(words.begin(), {"/bin/sh", "-c", kAttach, PidFile(side)});
  return words;
}

absl::StatusOr<Recording> ReadRecording(Side& side, Recorded recorded,
                                        profile::Stacks& stacks) {
  const std::string file = DataFile(side, recorded);
  ASSIGN_OR_RETURN(
      const Process script,
      side.RunTool({"perf", "script", "--input", file, "--fields",
                    "comm,ip,sym,dso", "--no-inline", "--max-stack=96"}));
  // Remove the recording, or the next one would keep it as perf.data.old.
  if (absl::Status removed = side.view().Remove(file);
      isolation::IsBroken(removed))
    return removed;
  if (script.failure) return Recording{ProfileFailure(side, script)};
  stacks.AddPerfScript(script.out.view());
  return Recording{std::nullopt,
                   absl::StrContains(script.err.view(), " lost ")};
}

JobFailure ProfileFailure(const Side& side, const Process& process) {
  if (!process.failure) return std::nullopt;
  v1::Failure failure = *process.failure;
  failure.set_detail(absl::StrCat("profile: ", failure.detail()));
  return side.Blame(std::move(failure), process.tail);
}

}  // namespace samerig::measure
