#include "agent/devices/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sched.h>

#include <cstdlib>

#include "agent/devices/job_env.h"

namespace samerig::devices {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> EntriesOf(absl::string_view value) {
  std::vector<std::string> entries =
      absl::StrSplit(value, ',', absl::SkipWhitespace());
  for (std::string& entry : entries) absl::StripAsciiWhitespace(&entry);
  return entries;
}

std::optional<std::vector<std::string>> Granted(const char* selector,
                                                bool empty_means_all) {
  const char* value = std::getenv(selector);
  if (value == nullptr || (*value == '\0' && empty_means_all)) {
    if (std::getenv("SLURM_JOB_ID") == nullptr) return std::nullopt;
    value = "";
  }
  return EntriesOf(value);
}

// HIP's indices refer to the GPUs that ROCR_VISIBLE_DEVICES leaves visible, and
// HIP ignores GPU_DEVICE_ORDINAL.
std::optional<std::vector<std::string>> GrantedOthers() {
  constexpr char kRocr[] = "ROCR_VISIBLE_DEVICES";
  constexpr char kHip[] = "HIP_VISIBLE_DEVICES";
  const bool has_hip = !Variable(kHip).empty();
  if (std::getenv(kRocr) == nullptr) {
    return Granted(has_hip ? kHip : "GPU_DEVICE_ORDINAL",
                   /*empty_means_all=*/true);
  }
  std::vector<std::string> left = EntriesOf(Variable(kRocr));
  if (!has_hip) return left;
  std::vector<std::string> chosen;
  for (const std::string& entry : EntriesOf(Variable(kHip))) {
    size_t index = 0;
    if (!absl::SimpleAtoi(entry, &index) || index >= left.size()) break;
    chosen.push_back(left[index]);
  }
  return chosen;
}

}  // namespace

GrantedHardware CurrentGrant() {
  GrantedHardware grant;
  // A plain cpu_set_t ends at 1024 CPUs, and the kernel at 8192.
  cpu_set_t sets[8] = {};
  if (sched_getaffinity(0, sizeof sets, sets) == 0) {
    for (int cpu = 0; cpu < 8 * CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET_S(cpu, sizeof sets, sets)) grant.cpus.push_back(cpu);
    }
  }
  grant.nvidia = Granted("CUDA_VISIBLE_DEVICES", /*empty_means_all=*/false);
  grant.intel = Granted("ZE_AFFINITY_MASK", /*empty_means_all=*/true);
  // Slurm counts cards, whatever the hierarchy.
  grant.intel_hierarchy = std::getenv("SLURM_JOB_ID") != nullptr
                              ? kComposite
                              : Variable(kIntelHierarchy);
  grant.other = GrantedOthers();
  return grant;
}

std::vector<Path> CurrentLibraryFolders() {
  const std::vector<std::string> folders =
      absl::StrSplit(Variable("LD_LIBRARY_PATH"), ':', absl::SkipEmpty());
  return {folders.begin(), folders.end()};
}

}  // namespace samerig::devices
