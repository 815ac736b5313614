#include "agent/devices/clocks.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "agent/devices/host.h"
#include "agent/devices/prober.h"
#include "agent/devices/protocol/system.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::devices {
namespace {

std::string RestoreCommand(const wire::Setting& setting) {
  if (setting.backend() == wire::BACKEND_NVML) {
    return absl::StrCat("sudo nvidia-smi -i ", setting.target(), " -rgc");
  }
  return absl::StrCat("echo ", ShellQuote(setting.unlocked()), " | sudo tee ",
                      ShellQuote(setting.target()));
}

}  // namespace

ClockLocks::ClockLocks(const Options& options)
    : options_(options), journal_(options.state_folder / "locked-clocks") {
  if (options.state_folder.empty()) return;
  if (!options.lock_clocks && !Exists(journal_)) return;
  if (!MakeFolders(options.state_folder, 0700).ok()) return;
  absl::StatusOr<Fd> lock = LockFile(options.state_folder / "clocks.lock");
  if (!lock.ok()) return;
  ownership_ = *std::move(lock);
  wire::Journal journal;
  // A reboot has put everything back, and may have renumbered the cards.
  if (journal.ParseFromString(ReadFile(journal_).value_or("")) &&
      journal.boot_id() == BootId(options.root)) {
    for (const wire::Setting& setting : journal.settings()) {
      held_.push_back({setting});
    }
  }
  RestoreUnheld();
  Save().IgnoreError();
}

ClockLocks::Held* ClockLocks::Find(const wire::Setting& setting) {
  const auto found = std::ranges::find_if(held_, [&](const Held& held) {
    return held.setting.target() == setting.target();
  });
  return found == held_.end() ? nullptr : &*found;
}

absl::Status ClockLocks::Apply(const wire::Setting& setting,
                               const std::string& value) {
  if (setting.backend() == wire::BACKEND_HOST) {
    return WriteFile(setting.target(), value);
  }
  wire::Request request;
  request.set_value(value);
  return Prober(options_, setting.backend())
      .Ask(wire::Request::VERB_SET, setting.target(), request)
      .status();
}

absl::Status ClockLocks::Save() {
  if (held_.empty()) return RemoveAll(journal_);
  wire::Journal journal;
  journal.set_boot_id(BootId(options_.root));
  for (const Held& held : held_) *journal.add_settings() = held.setting;
  return ReplaceFile(journal_, journal.SerializeAsString(), 0600);
}

absl::Status ClockLocks::Hold(std::span<const wire::Setting> settings) {
  if (settings.empty()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  const size_t before = held_.size();
  for (const wire::Setting& setting : settings) {
    if (Find(setting) == nullptr) held_.push_back({setting});
  }
  absl::Status status =
      ownership_.valid()
          ? Save()
          : absl::FailedPreconditionError("the state folder is not ours");
  size_t changed = before;
  const wire::Setting* last = settings.data();
  for (const wire::Setting& setting : settings) {
    if (!status.ok()) break;
    last = &setting;
    const Held* held = Find(setting);
    if (held->holders == 0) status = Apply(setting, setting.locked());
    if (status.ok()) changed = std::max<size_t>(changed, held - &held_[0] + 1);
  }
  if (status.ok()) {
    for (const wire::Setting& setting : settings) {
      ++Find(setting)->holders;
      Report(setting, std::nullopt);
    }
    return status;
  }
  // The one that failed may have taken effect, if its driver only hung.
  if (ownership_.valid() && changed < held_.size()) {
    const wire::Setting& failed = held_[changed].setting;
    Apply(failed, failed.unlocked()).IgnoreError();
  }
  held_.resize(changed);
  RestoreUnheld();
  if (ownership_.valid()) Save().IgnoreError();
  Report(*last, MakeFinding(
                    absl::StrCat("clocks cannot be locked: ", status.message()),
                    "sudo samerig-agent --lock-clocks ..."));
  return status;
}

void ClockLocks::Release(std::span<const wire::Setting> settings) {
  if (settings.empty()) return;
  const std::lock_guard lock(mutex_);
  for (const wire::Setting& setting : settings) --Find(setting)->holders;
  RestoreUnheld();
  Save().IgnoreError();
}

void ClockLocks::Retry() {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(held_, 0, &Held::holders) == 0) return;
  RestoreUnheld();
  Save().IgnoreError();
}

// Restores in reverse order, since a clock's lower limit must fall before its
// upper limit can.
void ClockLocks::RestoreUnheld() {
  for (size_t i = held_.size(); i-- > 0;) {
    if (held_[i].holders > 0) continue;
    const wire::Setting& setting = held_[i].setting;
    const absl::Status status = Apply(setting, setting.unlocked());
    if (status.ok()) {
      Report(setting, std::nullopt);
      held_.erase(held_.begin() + i);
    } else {
      Report(setting,
             MakeFinding(absl::StrCat(setting.target(),
                                      " is still locked: ", status.message()),
                         RestoreCommand(setting)));
    }
  }
}

void ClockLocks::Report(const wire::Setting& setting,
                        std::optional<v1::Finding> finding) {
  const std::lock_guard lock(problems_mutex_);
  const bool is_news = problems_.erase(setting.target()) == 0;
  if (!finding) return;
  if (is_news) LogWarning("%s", finding->problem());
  problems_[setting.target()] = *std::move(finding);
}

std::vector<v1::Finding> ClockLocks::Findings() const {
  const std::lock_guard lock(problems_mutex_);
  std::vector<v1::Finding> findings;
  findings.reserve(problems_.size());
  for (const auto& [target, problem] : problems_) findings.push_back(problem);
  return findings;
}

}  // namespace samerig::devices
