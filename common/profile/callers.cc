#include "common/profile/callers.h"

#include <algorithm>
#include <set>

namespace samerig::profile {
namespace {

using Stack = std::vector<std::string>;
using Samples = std::vector<std::pair<Stack, uint64_t>>;

bool IsStartUp(const std::string& function) {
  static const std::set<std::string> kNames = {"_start",
                                               "__libc_start_main",
                                               "__libc_start_call_main",
                                               "clone",
                                               "clone3",
                                               "__clone",
                                               "__clone3",
                                               "start_thread"};
  return kNames.contains(function);
}

bool IsWhole(const Stack& stack) {
  return stack.size() > 1 && IsStartUp(stack[1]);
}

Stack WithoutStartUp(Stack stack) {
  while (stack.size() > 2 && IsStartUp(stack[1]))
    stack.erase(stack.begin() + 1);
  return stack;
}

// The complete stacks, keyed by their innermost function.
std::map<std::string, Samples> WholeStacks(const Stacks& stacks) {
  std::map<std::string, Samples> whole;
  for (const auto& [stack, count] : stacks.samples) {
    if (IsWhole(stack)) whole[stack.back()].emplace_back(stack, count);
  }
  return whole;
}

Samples EndingIn(const Stack& cut, const Samples& whole) {
  Samples ending;
  for (const auto& [stack, count] : whole) {
    if (stack[0] == cut[0] && stack.size() >= cut.size() &&
        std::equal(cut.rbegin(), cut.rend() - 1, stack.rbegin()))
      ending.emplace_back(stack, count);
  }
  return ending;
}

}  // namespace

Stacks CompleteTruncatedStacks(const Stacks& own, const Stacks& other) {
  auto own_whole = WholeStacks(own);
  auto other_whole = WholeStacks(other);
  Stacks mended = {.files = own.files};
  for (const auto& [stack, count] : own.samples) {
    Samples like;
    if (!IsWhole(stack)) {
      like = EndingIn(stack, own_whole[stack.back()]);
      if (like.empty()) like = EndingIn(stack, other_whole[stack.back()]);
    }
    if (like.empty()) like = {{stack, count}};
    uint64_t weights = 0;
    for (const auto& [whole, weight] : like) weights += weight;
    uint64_t left = count;
    for (const auto& [whole, weight] : like) {
      const uint64_t share = (left * weight + weights / 2) / weights;
      if (share != 0) mended.samples[WithoutStartUp(whole)] += share;
      left -= share;
      weights -= weight;
    }
  }
  return mended;
}

}  // namespace samerig::profile
