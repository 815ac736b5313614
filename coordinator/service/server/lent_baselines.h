#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "coordinator/service/state/lab.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::server {

// The baselines that attempts were told of, which their jobs' specs do not name
// and their machines may still download. They are not stored: after a restart
// such a download is refused, and the job is tried again. For the engine's
// loop.
class LentBaselines {
 public:
  void Lend(const state::Lab& lab, const std::string& machine,
            const v1::AttemptId& attempt,
            const v1::GetBaselinesResponse& baselines);
  bool MayRead(const state::Lab& lab, const std::string& machine,
               const std::string& tree) const;
  // With those of ended attempts that are not yet dropped.
  size_t size() const;

 private:
  void DropEnded(const state::Lab& lab);

  struct Loan {
    v1::AttemptId attempt;
    std::set<std::string> trees;
  };
  // By machine. A pool's machines come and go, so none is kept without a loan.
  std::map<std::string, std::vector<Loan>> lent_baselines_;
  size_t lent_since_drop_ = 0;
};

}  // namespace samerig::server
