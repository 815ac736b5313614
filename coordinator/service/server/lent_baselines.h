#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "coordinator/service/state/lab.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::server {

// Remembers which baseline builds each attempt was told to use. Job specs do
// not name them, so this is what lets a machine download them. It is not
// stored: after a restart such a download is refused, and the job is tried
// again. Use it only on the engine's loop.
class LentBaselines {
 public:
  void Lend(const state::Lab& lab, const std::string& machine,
            const v1::AttemptId& attempt,
            const v1::GetBaselinesResponse& baselines);
  bool MayRead(const state::Lab& lab, const std::string& machine,
               const std::string& tree) const;
  // The number of attempts remembered, including ended ones not yet dropped.
  size_t size() const;

 private:
  void DropEnded(const state::Lab& lab);

  struct AttemptTrees {
    v1::AttemptId attempt;
    std::set<std::string> trees;
  };
  // By machine. A pool's machines come and go, so a machine's entry is dropped
  // some time after its attempts have ended.
  std::map<std::string, std::vector<AttemptTrees>> lent_baselines_;
  size_t lent_since_drop_ = 0;
};

}  // namespace samerig::server
