// Reading sysfs and procfs, where any file may be absent or vanish.
#pragma once

#include <absl/strings/string_view.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "samerig/v1/machine.pb.h"

namespace samerig::devices {

bool Exists(const Path& path);
// The file's text, with outer whitespace trimmed. Empty if it cannot be read.
std::string ReadText(const Path& path);
std::optional<double> ReadNumber(const Path& path);
// The value on the first line of `text` that reads "key: value".
std::string FieldOf(absl::string_view text, absl::string_view key);
// The paths under `folder` that match a shell pattern, sorted.
std::vector<Path> Glob(const Path& folder, const std::string& pattern);
// The last part of where a link leads. Empty if it is not a link.
std::string LinkName(const Path& path);

// The folders in sys/class/drm of the cards that i915 or xe drives.
std::vector<Path> IntelCards(const Path& root);

// sys/class/drm/cardN, or empty.
Path CardFolder(const Path& root, const std::string& pci_address);

// 535086 for NVIDIA's driver "535.86.05", and 0 for what is no version.
int NvidiaRelease(absl::string_view version);

// Empty unless the process is alive and has not begun to exit.
std::string LivingProcessName(pid_t pid);

// "0000:3b:00.0", as sysfs has it.
std::string PciAddress(unsigned domain, unsigned bus, unsigned device,
                       unsigned function);
// "16GiB": to the nearest, so that what a driver reserves does not show.
std::string MemoryLabel(uint64_t bytes);

v1::Finding MakeFinding(std::string problem, std::string remedy);
// Empty if the device lacks it.
std::string LabelOf(const v1::Device& device, const std::string& key);

}  // namespace samerig::devices
