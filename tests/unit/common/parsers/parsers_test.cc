#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <random>

#include "common/parsers/output.h"
#include "tests/fuzz/properties.h"
#include "tests/support/testing.h"
#include "tests/unit/common/parsers/examples.h"
#include "tests/unit/common/parsers/summary.h"

namespace samerig::parsers {
namespace {

void ExpectRead(const Example& example, const std::string& output) {
  const std::string got = Summary(*ReadWithParser(example.parser, output));
  const std::vector<std::string> lines =
      absl::StrSplit(got, '\n', absl::SkipEmpty());
  const std::vector<std::string> starts = absl::StrSplit(example.want, '\n');
  const auto fits = [](const std::string& line, const std::string& start) {
    return absl::StartsWith(line, start);
  };
  EXPECT_TRUE(std::ranges::equal(lines, starts, fits)) << output << "\ngave\n"
                                                       << got << "and not\n"
                                                       << example.want;
}

TEST(ParsersTest, ReadEachToolsResultsFailuresAndSkips) {
  for (const Example& example : Examples()) ExpectRead(example, example.output);
}

TEST(ParsersTest, PassOverBannersWarningsAndLineEndings) {
  const std::string banner =
      "[INFO] starting {1}\n[ 50%] done\n{\"log\": 1}\nWarning: old driver, "
      "\xff going on\n\n";
  for (const Example& example : Examples()) {
    ExpectRead(example, absl::StrCat(banner, example.output, banner));
    ExpectRead(example, absl::StrCat("\xEF\xBB\xBF",
                                     absl::StrReplaceAll(example.output,
                                                         {{"\n", "\r\n"}})));
  }
}

TEST(ParsersTest, NoParserPassesOutputThatIsNotItsOwn) {
  for (const std::string& parser : ParserNames()) {
    EXPECT_THAT(Summary(*ReadWithParser(parser, "")),
                testing::StartsWith(parser + "|MISSING"));
    EXPECT_THAT(Summary(*ReadWithParser(parser, "Segmentation fault\n")),
                testing::HasSubstr("\"Segmentation fault\""));
  }
  EXPECT_THAT(ReadWithParser("hyperfin", ""),
              FailsWith("did you mean \"hyperfine\"?"));
}

TEST(ParsersTest, StderrCountsWhereAToolReportsThere) {
  auto job = Proto<v1::JobSpec>("name: 'b' parser: 'gromacs'");
  EXPECT_EQ(Summary(ReadLaunch(job, {"", "Time: 2 1 200\n"})),
            "b|time 2 s lower\n");
  job.set_parser("sycl-bench");
  const Readings readings = ReadLaunch(
      job, {"", "Error: no memory\n",
            "# Benchmark name,Verification,run-time-median\nA,PASS,1\n"});
  EXPECT_THAT(Summary(readings),
              testing::StartsWith(
                  "b A|time 1 s lower\nb|OUTPUT a test ended with an error"));
}

TEST(ParsersTest, DamagedOutputKeepsTheContract) {
  for (uint32_t seed = 1; seed <= 40; ++seed) {
    std::mt19937 random(seed);
    for (const Example& example : Examples()) {
      const std::string output = fuzz::Damage(example.output, random);
      EXPECT_OK(fuzz::CheckReadings(*ReadWithParser(example.parser, output)))
          << "seed " << seed << ": " << output;
    }
  }
}

TEST(ParsersTest, ARegexGivesTheWholeNumberOrFails) {
  constexpr const char* kGroups[] = {R"(\d+)",      R"([\d.]+)", R"(\d+\.\d+)",
                                     R"(-?[\d.]+)", R"(\S+)",    R"(\d)"};
  constexpr const char* kContexts[] = {"t = (#)", "(#) ms", "t.*?(#)",
                                       "t.*(#).*ms"};
  std::mt19937 random(1);
  auto job =
      Proto<v1::JobSpec>("name: 'b' metrics { name: 't' match: MATCH_FIRST }");
  int read = 0;
  for (int round = 0; round < 2000; ++round) {
    const double value = std::ldexp(static_cast<int>(random() % 2001) - 1000,
                                    static_cast<int>(random() % 50) - 25);
    const std::string text = absl::StrCat(value);
    job.mutable_metrics(0)->set_regex(absl::StrReplaceAll(
        kContexts[random() % 4], {{"#", kGroups[random() % 6]}}));
    for (const v1::Sample& sample :
         ReadLaunch(job, {absl::StrCat("t = ", text, " ms\n")}).samples) {
      EXPECT_EQ(sample.value(), std::stod(text))
          << job.metrics(0).regex() << " on " << text;
      ++read;
    }
  }
  EXPECT_GT(read, 200);
}

}  // namespace
}  // namespace samerig::parsers
