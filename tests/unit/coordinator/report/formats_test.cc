#include "coordinator/report/formats.h"

#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "tests/unit/coordinator/report/golden.h"

namespace samerig::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

size_t Occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos;
       at = text.find(part, at + 1))
    ++count;
  return count;
}

v1::Report LargeReport(int quiet, int regressed) {
  v1::Report report;
  for (int i = 0; i < quiet + regressed; ++i) {
    v1::Job& job = *report.add_jobs();
    job.mutable_spec()->set_group(absl::StrCat("group", i % 7));
    v1::Result& result = *job.mutable_outcome()->add_results();
    result.set_benchmark(absl::StrCat(i < quiet ? "quiet/" : "slower/", i,
                                      "/提出", std::string(40, 'x')));
    result.set_gates(true);
    result.set_verdict(i < quiet ? v1::VERDICT_UNCHANGED
                                 : v1::VERDICT_REGRESSED);
    result.set_change(i < quiet ? 0 : i / 1000.0);
  }
  return report;
}

// Appends `text` to every string in `message`, and gives each empty list of
// messages one entry, down to `depth` levels.
void AppendEverywhere(google::protobuf::Message& message,
                      const std::string& text, int depth) {
  using Field = google::protobuf::FieldDescriptor;
  const auto& access = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    if (field->type() == Field::TYPE_STRING && field->is_repeated()) {
      access.AddString(&message, field, text);
    } else if (field->type() == Field::TYPE_STRING) {
      access.SetString(&message, field,
                       access.GetString(message, field) + text);
    } else if (field->type() != Field::TYPE_MESSAGE || depth == 0) {
      continue;
    } else if (!field->is_repeated()) {
      AppendEverywhere(*access.MutableMessage(&message, field), text,
                       depth - 1);
    } else {
      if (access.FieldSize(message, field) == 0)
        access.AddMessage(&message, field);
      for (int at = 0; at < access.FieldSize(message, field); ++at) {
        AppendEverywhere(*access.MutableRepeatedMessage(&message, field, at),
                         text, depth - 1);
      }
    }
  }
}

TEST(FormatsTest, EveryStringOfAReportStaysText) {
  v1::Report report = MixedReport();
  report.mutable_batch()->set_open_regressions(1);
  AppendEverywhere(report, "<blink>\x1b", 6);
  for (const std::string& name : FormatNames()) {
    std::string text = FindFormat(name)->render(Model(report), {});
    const auto around = [&](const char* part) {
      const size_t at = text.find(part);
      return at == std::string::npos
                 ? ""
                 : text.substr(at - std::min<size_t>(at, 80), 100);
    };
    EXPECT_EQ(around("\x1b"), "") << name;
    if (name.starts_with("markdown"))
      RE2::GlobalReplace(&text, R"((?s)```.*?```)", "");
    if (name.starts_with("markdown") || name == "html" || name == "junit") {
      EXPECT_EQ(around("<blink"), "") << name;
    }
  }
}

TEST(FormatsTest, MatchTheirGoldenFiles) {
  const v1::Report report = MixedReport();
  const std::pair<const char*, const char*> cases[] = {
      {"markdown", "md"},
      {"junit", "junit.xml"},
      {"csv", "csv"},
      {"bmf", "bmf.json"},
      {"bmf-v1", "bmf-v1.json"},
      {"github-benchmark", "smaller.json"},
      {"github-benchmark-bigger", "bigger.json"},
      {"sycl", "sycl.json"}};
  for (const auto& [format, ending] : cases) {
    ExpectGolden(absl::StrCat("mixed.", ending),
                 FindFormat(format)->render(Model(report), {}));
  }
}

TEST(FormatsTest, NoneLetsAnEscapeThroughOrFailsOnAnEmptyBatch) {
  for (const v1::Report& report : {MixedReport(), v1::Report()}) {
    for (const std::string& name : FormatNames()) {
      const std::string text = FindFormat(name)->render(Model(report), {});
      EXPECT_FALSE(text.empty()) << name;
      EXPECT_THAT(text, Not(HasSubstr("\x1b"))) << name;
      EXPECT_EQ(text, ValidUtf8(text)) << name;
    }
  }
}

TEST(FormatsTest, NameTheBaselineThatAResultWasHeldTo) {
  const auto report = Proto<v1::Report>(R"(jobs {
    spec { base { build { commit: 'aaaaaaa' } }
           candidate { build { commit: 'ccccccc' } } }
    outcome { baselines { commit: 'bbbbbbb' }
              results { gates: true verdict: VERDICT_REGRESSED baseline: 1 } } })");
  EXPECT_THAT(RenderMarkdown(Model(report), {}),
              HasSubstr("bbbbbbb to ccccccc"));
}

TEST(MarkdownTest, FitsACommentByDroppingAndCountingTheQuietRows) {
  const v1::Report report = LargeReport(3000, 20);
  const std::string text = RenderMarkdown(Model(report), {});
  EXPECT_LE(text.size(), 65'000U);
  EXPECT_GT(text.size(), 64'000U);
  EXPECT_EQ(Occurrences(text, "| `slower/"), 20U);
  EXPECT_EQ(Occurrences(text, "<details>"), 7U);
  EXPECT_EQ(Occurrences(text, "</details>"), 7U);
  EXPECT_THAT(text,
              HasSubstr(absl::StrCat("\n", 3000 - Occurrences(text, "quiet/"),
                                     " rows left out")));
  EXPECT_EQ(Occurrences(RenderFullMarkdown(Model(report), {}), "quiet/"),
            3000U);
}

TEST(MarkdownTest, KeepsTheLargestRegressionsWhenNotAllFit) {
  const v1::Report report = LargeReport(0, 3000);
  const std::string text = RenderMarkdown(Model(report), {});
  EXPECT_LE(text.size(), 65'000U);
  EXPECT_THAT(text, HasSubstr("slower/2999/"));
  EXPECT_THAT(text, Not(HasSubstr("slower/1/")));
}

}  // namespace
}  // namespace samerig::report
