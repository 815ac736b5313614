#include "common/labels/labels.h"

#include "tests/support/testing.h"

namespace samerig::labels {
namespace {

v1::Need Want(const std::vector<std::string>& any_of,
              const std::string& key = "gpu.memory") {
  v1::Need need;
  need.set_key(key);
  need.mutable_any_of()->Add(any_of.begin(), any_of.end());
  return need;
}

TEST(LabelsTest, MatchesExactValuesGlobsListsAndLowerBounds) {
  const struct {
    std::vector<std::string> wanted;
    std::string value;
    bool matches;
  } cases[] = {
      {{"nvidia"}, "NVIDIA", true},
      {{"nvidia"}, "nvidia2", false},
      {{"intel", "nvidia"}, "nvidia", true},
      {{"*A100*"}, "NVIDIA A100-SXM4-40GB", true},
      {{"A100"}, "NVIDIA A100", false},
      {{"rack[12]"}, "rack2", true},
      {{"Intel(R) Graphics [0xe20b]"}, "Intel(R) Graphics [0xe20b]", true},
      {{"opencl"}, "level_zero, opencl", true},
      {{"cuda"}, "level_zero,opencl", false},
      {{"Acme, Inc."}, "Acme, Inc.", true},
      {{"16GiB"}, "16 GiB", true},
      {{">=16GiB"}, "16384MiB", true},
      {{">=16GiB"}, "15.9 GiB", false},
      {{">=16GiB"}, "17179869184", true},
      {{">= 16 GB"}, "15GiB", true},
      {{">=16GiB"}, "large", false},
      {{">=8"}, "12", true},
      {{">=8.0"}, "8", true},
      {{">=535.54"}, "535.104.05", true},
      {{">=535.104.5"}, "535.104", false},
      {{">=6.1"}, "6.12.0-18-amd64", true},
      {{">=6.2"}, "6.1.99", false},
      {{">=1"}, "", false},
  };
  for (const auto& [wanted, value, matches] : cases) {
    EXPECT_OK(Validate(Want(wanted)));
    EXPECT_EQ(Matches(Want(wanted), value), matches)
        << Describe(Want(wanted)) << " against " << value;
  }
}

TEST(LabelsTest, RefusesANeedThatNothingCouldMeet) {
  EXPECT_THAT(Validate(Want({})), FailsWith("wants no value"));
  EXPECT_THAT(Validate(Want({" "})), FailsWith("empty"));
  EXPECT_THAT(Validate(Want({">=lots"})), FailsWith("as in >=16GiB"));
  EXPECT_THAT(Validate(Want({">=16GiBB"})), FailsWith("as in >=16GiB"));
  EXPECT_THAT(Validate(Want({"<=4"})), FailsWith("only comparison is >="));
  EXPECT_THAT(Validate(Want({"a\nb"})), FailsWith("one line"));
  EXPECT_THAT(Validate(Want({"x"}, "gpu vendor")), FailsWith("label's name"));
}

TEST(LabelsTest, DescribesANeedAsItIsTyped) {
  EXPECT_EQ(Describe(Want({">=16GiB"})), "gpu.memory>=16GiB");
  EXPECT_EQ(Describe(Want({"a", "b"}, "rack")), "rack=a|b");
}

}  // namespace
}  // namespace samerig::labels
