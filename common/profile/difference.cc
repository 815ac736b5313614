#include "common/profile/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "common/stats/units.h"

namespace samerig::profile {
namespace {

// A profile keeps this many of the functions that gained the most time, and as
// many of those that lost the most.
constexpr size_t kMostFunctions = 50;
constexpr int kMostFrames = 2000;
// The least share of the candidate's time that a frame is kept for.
constexpr double kNarrowest = 1.0 / 6000;

// The sample counts of the base and the candidate.
using Counts = std::array<uint64_t, 2>;
using Merged = std::map<std::vector<std::string>, Counts>;

class FrameLister {
 public:
  FrameLister(double least_samples, v1::Profile& profile)
      : least_samples_(least_samples), profile_(profile) {}

  // Lists the frames at `depth` and below. The stacks in the range are sorted,
  // and share their first `depth` frames.
  void Add(Merged::const_iterator first, Merged::const_iterator end,
           size_t depth) {
    while (first != end) {
      if (first->first.size() == depth) {
        ++first;
        continue;
      }
      const std::string& name = first->first[depth];
      Counts counts = {};
      auto last = first;
      for (; last != end && last->first[depth] == name; ++last) {
        for (const size_t side : {0, 1}) counts[side] += last->second[side];
      }
      if (counts[1] > least_samples_) {
        v1::Profile::Frame& frame = *profile_.add_frames();
        frame.set_name(name);
        frame.set_depth(depth);
        frame.set_base(counts[0] * profile_.resolution());
        frame.set_candidate(counts[1] * profile_.resolution());
        Add(first, last, depth + 1);
      }
      first = last;
    }
  }

 private:
  const double least_samples_;
  v1::Profile& profile_;
};

void AddFunctions(const Merged& merged, const Stacks& base,
                  const Stacks& candidate, v1::Profile& profile) {
  std::map<std::string, Counts> own;
  for (const auto& [stack, counts] : merged) {
    for (const size_t side : {0, 1}) own[stack.back()][side] += counts[side];
  }
  std::vector<v1::Profile::Function> functions;
  for (const auto& [name, counts] : own) {
    v1::Profile::Function& function = functions.emplace_back();
    function.set_name(name);
    function.set_base(counts[0] * profile.resolution());
    function.set_candidate(counts[1] * profile.resolution());
    for (const Stacks* side : {&base, &candidate}) {
      if (side->files.contains(name)) function.set_file(side->files.at(name));
    }
  }
  std::ranges::sort(functions, [](const auto& first, const auto& second) {
    return std::forward_as_tuple(Gain(second), first.name()) <
           std::forward_as_tuple(Gain(first), second.name());
  });
  if (functions.size() > 2 * kMostFunctions) {
    functions.erase(functions.begin() + kMostFunctions,
                    functions.end() - kMostFunctions);
  }
  profile.mutable_functions()->Add(functions.begin(), functions.end());
}

}  // namespace

v1::Profile CompareStacks(const Stacks& base, const Stacks& candidate,
                          double resolution) {
  v1::Profile profile;
  profile.set_resolution(resolution);
  profile.set_base(base.Total() * resolution);
  profile.set_candidate(candidate.Total() * resolution);
  Merged merged;
  for (const auto& [stack, count] : base.samples) merged[stack][0] = count;
  for (const auto& [stack, count] : candidate.samples) merged[stack][1] = count;
  AddFunctions(merged, base, candidate, profile);
  double least = kNarrowest * candidate.Total();
  do {
    profile.clear_frames();
    FrameLister(least, profile).Add(merged.begin(), merged.end(), 0);
    least *= 2;
  } while (profile.frames_size() > kMostFrames);
  return profile;
}

bool ExceedsSamplingNoise(const v1::Profile& profile,
                          const v1::Profile::Function& function) {
  // A count of samples varies by about its square root.
  return std::abs(Gain(function)) >
         3 * std::sqrt((function.base() + function.candidate()) *
                       profile.resolution());
}

std::string GainText(double base, double candidate) {
  return (candidate < base ? "-" : "+") +
         stats::FormatValue(std::abs(candidate - base), "s");
}

}  // namespace samerig::profile
