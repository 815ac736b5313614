#include "coordinator/service/server/lent_baselines.h"

#include <algorithm>

namespace samerig::server {

void LentBaselines::Lend(const state::Lab& lab, const std::string& machine,
                         const v1::AttemptId& attempt,
                         const v1::GetBaselinesResponse& baselines) {
  // DropEnded visits every machine, so it runs seldom enough that the average
  // cost of a call does not grow with their number.
  if (++lent_since_drop_ > lent_baselines_.size() / 2) DropEnded(lab);
  std::vector<AttemptTrees>& lent_baselines = lent_baselines_[machine];
  std::erase_if(lent_baselines, [&](const AttemptTrees& entry) {
    return !lab.IsCurrent(entry.attempt);
  });
  auto own = std::ranges::find(
      lent_baselines, attempt.job(),
      [](const AttemptTrees& entry) { return entry.attempt.job(); });
  AttemptTrees& entry = own == lent_baselines.end()
                            ? lent_baselines.emplace_back(AttemptTrees{attempt})
                            : *own;
  for (const v1::Source& build : baselines.builds()) {
    entry.trees.insert(build.tree());
  }
}

void LentBaselines::DropEnded(const state::Lab& lab) {
  lent_since_drop_ = 0;
  std::erase_if(lent_baselines_, [&](const auto& machine) {
    return std::ranges::none_of(machine.second, [&](const AttemptTrees& entry) {
      return lab.IsCurrent(entry.attempt);
    });
  });
}

size_t LentBaselines::size() const {
  size_t all = 0;
  for (const auto& [machine, lent_baselines] : lent_baselines_)
    all += lent_baselines.size();
  return all;
}

bool LentBaselines::MayRead(const state::Lab& lab, const std::string& machine,
                            const std::string& tree) const {
  const auto lent_baselines = lent_baselines_.find(machine);
  return lent_baselines != lent_baselines_.end() &&
         std::ranges::any_of(lent_baselines->second,
                             [&](const AttemptTrees& entry) {
                               return entry.trees.contains(tree) &&
                                      lab.IsCurrent(entry.attempt);
                             });
}

}  // namespace samerig::server
