#include "agent/devices/protocol/system.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <glob.h>
#include <unistd.h>

#include "common/base/text.h"

namespace samerig::devices {

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::string ReadText(const Path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, size_t{1} << 20);
  return text.ok() ? ValidUtf8(absl::StripAsciiWhitespace(*text)) : "";
}

std::optional<double> ReadNumber(const Path& path) {
  double number = 0;
  if (!absl::SimpleAtod(ReadText(path), &number)) return std::nullopt;
  return number;
}

std::string FieldOf(absl::string_view text, absl::string_view key) {
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::ConsumePrefix(&line, key) && absl::ConsumePrefix(&line, ":")) {
      return std::string(absl::StripAsciiWhitespace(line));
    }
  }
  return "";
}

std::vector<Path> Glob(const Path& folder, const std::string& pattern) {
  const Path literal = EscapeGlob(folder.string());
  glob_t found = {};
  glob((literal / pattern).c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<Path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string LinkName(const Path& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored).filename();
}

std::vector<Path> IntelCards(const Path& root) {
  std::vector<Path> cards = Glob(root, "sys/class/drm/card*");
  std::erase_if(cards, [](const Path& card) {
    const std::string driver = LinkName(card / "device/driver");
    return driver != "i915" && driver != "xe";
  });
  return cards;
}

Path CardFolder(const Path& root, const std::string& pci_address) {
  for (const Path& card : Glob(root, "sys/class/drm/card*")) {
    if (LinkName(card / "device") == pci_address) return card;
  }
  return {};
}

int NvidiaRelease(absl::string_view version) {
  const std::vector<absl::string_view> parts = absl::StrSplit(version, '.');
  int branch = 0;
  int release = 0;
  const bool valid = parts.size() > 1 && absl::SimpleAtoi(parts[0], &branch) &&
                     absl::SimpleAtoi(parts[1], &release);
  return valid ? branch * 1000 + release : 0;
}

std::string LivingProcessName(pid_t pid) {
  // "pid (name) state ppid group session tty tty_group flags ...".
  const std::string stat = ReadText(absl::StrCat("/proc/", pid, "/stat"));
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');
  if (close == std::string::npos) return "";
  const std::vector<std::string> fields =
      absl::StrSplit(stat.substr(close + 1), ' ', absl::SkipEmpty());
  constexpr uint32_t kExiting = 4;
  uint32_t flags = 0;
  if (fields.size() < 7 || !absl::SimpleAtoi(fields[6], &flags) ||
      (flags & kExiting) != 0) {
    return "";
  }
  const std::string name = stat.substr(open + 1, close - open - 1);
  return name.empty() ? "unnamed" : Printable(name);
}

std::string PciAddress(unsigned domain, unsigned bus, unsigned device,
                       unsigned function) {
  return absl::StrFormat("%04x:%02x:%02x.%x", domain, bus, device, function);
}

std::string MemoryLabel(uint64_t bytes) {
  constexpr uint64_t kGiB = uint64_t{1} << 30;
  if (bytes < kGiB / 2) return absl::StrCat(bytes >> 20, "MiB");
  return absl::StrCat((bytes + kGiB / 2) / kGiB, "GiB");
}

v1::Finding MakeFinding(std::string problem, std::string remedy) {
  v1::Finding finding;
  finding.set_problem(std::move(problem));
  finding.set_remedy(std::move(remedy));
  return finding;
}

std::string LabelOf(const v1::Device& device, const std::string& key) {
  const auto label = device.labels().find(key);
  return label == device.labels().end() ? "" : label->second;
}

}  // namespace samerig::devices
