// History is written by the store's commits, so it is tested on both stores.

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/branches.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/import.h"
#include "coordinator/service/history/past_batches.h"
#include "coordinator/service/history/query.h"
#include "coordinator/service/history/screens.h"
#include "tests/unit/coordinator/service/store/fixture.h"

namespace samerig::store {
namespace {

using testing::HasSubstr;

// A line for each series, then its notes.
std::string History(sql::Database& database, const std::string& request = "") {
  const auto found =
      history::ReadHistory(database, Proto<v1::ReadHistoryRequest>(request));
  if (!found.ok()) return std::string(found.status().message());
  std::vector<std::string> lines(found->notes().begin(), found->notes().end());
  for (const v1::Series& series : found->series()) {
    lines.push_back(
        absl::StrJoin({series.benchmark(), series.metric(), series.target(),
                       series.device_model(), series.branch(), series.unit()},
                      " "));
    for (const v1::Point& point : series.points()) {
      absl::StrAppend(&lines.back(), " ", point.value());
    }
    lines.insert(lines.end(), series.notes().begin(), series.notes().end());
  }
  return absl::StrJoin(lines, "\n");
}

absl::StatusOr<v1::ImportRunResponse> Import(sql::Database& database,
                                             const std::string& filing) {
  return history::ImportRun(database, Proto<v1::ImportRunRequest>(filing + R"(
      run { name: "Nightly" time_ms: 1000 commit: "abc1234" host: "old"
            values { sample { benchmark: "gemm" metric: "value" value: 90000
                              unit: "us" better: BETTER_HIGHER } } })"));
}

absl::Status Alias(sql::Database& database, const std::string& old_label,
                   const std::string& new_label) {
  v1::SetAliasRequest request;
  request.set_old_label(old_label);
  request.set_new_label(new_label);
  return history::SetAlias(database, request, 1).status();
}

TEST_P(StoreTest, HistoryKeepsUnlikeThingsApart) {
  EXPECT_THAT(History(database()), HasSubstr("no history yet"));
  Measure({.value = 1});
  Measure({.value = 2, .machine = "rig2"});
  Measure({.value = 3, .branch = "pr"});
  Measure({.value = 4, .model = "A100"});
  Measure({.value = 5, .purpose = v1::BatchSpec::PURPOSE_SETTINGS});
  Measure({.value = 6, .time_ms = 1});
  const std::pair<const char*, const char*> cases[] = {
      {"",
       "gemm time cuda A100 main ms 4\ngemm time cuda H100 main ms 6 1 2\n"
       "gemm time cuda H100 pr ms 3"},
      {"machine: 'rig2'", "gemm time cuda H100 main ms 2"},
      {"branch: 'pr' tag: 'blas'", "gemm time cuda H100 pr ms 3"},
      {"branch: 'pr' metric: 'wall_time'", "gemm wall_time cuda H100 pr s 2"},
      {"branch: 'main' device_model: 'H100' last: 2",
       "gemm time cuda H100 main ms 1 2"},
      {"branches: ['pr', 'nope', 'pr']", "gemm time cuda H100 pr ms 3"},
      {"branch: 'main' device_model: 'H100' only_heads: true",
       "gemm time cuda H100 main ms 2"},
      {"since_ms: 2 until_ms: 86400000", "gemm time cuda H100 main ms 1"}};
  for (const auto& [request, want] : cases) {
    EXPECT_EQ(History(database(), request), want) << request;
  }
  EXPECT_THAT(History(database(), "pattern: 'fft'"),
              HasSubstr("no label matches \"fft\""));
  EXPECT_THAT(History(database(), "branch: 'mian'"),
              HasSubstr(R"(has branches "main", "pr")"));
  EXPECT_THAT(History(database(), "pattern: '('"),
              HasSubstr("is not a regular expression"));
}

TEST_P(StoreTest, PagesMakeUpTheWholeWhileSeriesAreAdded) {
  const std::string long_name(3000, 'x');
  for (const char* label : {"fft", "gemm"}) {
    for (const std::string& branch :
         {std::string(), long_name, long_name + "y"}) {
      Measure({.label = label, .branch = branch});
    }
  }
  Measure({.unit = "GB/s", .branch = ""});
  EXPECT_EQ(History(database(), "pattern: 'fft' branches: ''"),
            "fft time cuda H100  ms 100");
  EXPECT_EQ(History(database(), "pattern: 'fft' branch: '" + long_name + "'"),
            "fft time cuda H100 " + long_name + " ms 100");
  ASSERT_OK_AND_ASSIGN(const auto whole, history::ReadHistory(database(), {}));

  v1::ReadHistoryRequest request;
  request.set_page_size(1);
  v1::ReadHistoryResponse merged;
  std::vector<int> sizes;
  do {
    ASSERT_OK_AND_ASSIGN(const auto page,
                         history::ReadHistory(database(), request));
    merged.MergeFrom(page);
    sizes.push_back(page.series_size());
    request.set_page_token(page.next_page_token());
    Measure({.label = absl::StrCat("axpy", sizes.size())});
  } while (!request.page_token().empty());
  EXPECT_EQ(merged.DebugString(), whole.DebugString());
  EXPECT_THAT(sizes, testing::ElementsAre(1, 1, 1, 2, 1, 1));
  EXPECT_THAT(History(database(), "page_token: 'two'"), HasSubstr("not one"));
}

TEST_P(StoreTest, OfManyBranchesTheTrunkTheLastingAndTheLatestLead) {
  const auto leading = [&] {
    return absl::StrJoin(history::ListBranches(database(), {})->leading(), " ");
  };
  Measure({.branch = "main"});
  Measure({.branch = "topic"});
  Measure({.branch = "elsewhere", .project = "other"});
  EXPECT_EQ(leading(), "topic main");
  for (int run = 0; run < 3; ++run) Measure({.branch = "pull/1"});
  for (int run = 0; run < 2; ++run) Measure({.branch = "release"});
  for (int number = 2; number <= 30; ++number) {
    Measure({.branch = absl::StrCat("pull/", number)});
  }
  EXPECT_EQ(leading(),
            "pull/30 pull/29 pull/28 pull/27 main release topic pull/1");
  EXPECT_EQ(history::ListBranches(database(), {})->branches_size(), 33);
}

TEST_P(StoreTest, SeriesBelongToAProjectAndASuite) {
  Measure({.value = 1});
  Measure({.value = 2, .suite = "blas"});
  Measure({.value = 3, .project = "other"});
  EXPECT_EQ(History(database()),
            "gemm time cuda H100 main ms 2\ngemm time cuda H100 main ms 1");
  EXPECT_EQ(History(database(), "project: 'other'"),
            "gemm time cuda H100 main ms 3");
  EXPECT_THAT(History(database(), "project: 'othr'"),
              HasSubstr(R"(from "", "other")"));
  ASSERT_OK(Alias(database(), "gemm", "mm"));
  EXPECT_EQ(History(database(), "project: 'other'"),
            "gemm time cuda H100 main ms 3");
}

TEST_P(StoreTest, PointsAreInCommitOrderAndARerunMovesNothing) {
  Measure({.value = 3, .commit = "ccccccc3", .commit_time_ms = 30});
  Measure({.value = 1, .commit = "aaaaaaa1", .commit_time_ms = 10});
  Measure({.value = 4, .commit = "dddddddd"});
  Measure({.value = 5, .commit = "eeeeeeee"});
  Measure({.value = 2, .commit = "aaaaaaa", .commit_time_ms = 99});
  Measure({.value = 4.5, .commit = "dddddddd"});
  EXPECT_EQ(History(database()), "gemm time cuda H100 main ms 1 2 3 4 4.5 5");
  EXPECT_EQ(History(database(), "last: 2"),
            "gemm time cuda H100 main ms 4.5 5");
}

TEST_P(StoreTest, AStepAtTheStartOfAWindowStillShows) {
  for (int night = 1; night <= 14; ++night) {
    Measure({.value = night <= 8 ? 100.0 : 120.0,
             .commit = absl::StrCat("n", night)});
  }
  for (const std::string& request :
       {absl::StrCat("since_ms: ", 8 * kDayMs), std::string("last: 7")}) {
    ASSERT_OK_AND_ASSIGN(
        const auto found,
        history::ReadHistory(database(),
                             Proto<v1::ReadHistoryRequest>(request)));
    const v1::Series& series = found.series(0);
    EXPECT_EQ(series.points_size(), 7);
    ASSERT_EQ(series.changes_size(), 1);
    EXPECT_EQ(series.points(series.changes(0).index()).commit(), "n9");
  }
}

TEST_P(StoreTest, MemoryOfAllProcessesIsASeriesOfItsOwn) {
  Measure({.value = 50, .metric = "peak_memory"});
  Measure({.value = 200, .metric = "peak_memory", .total_memory = true});
  EXPECT_THAT(History(database()),
              testing::AllOf(HasSubstr("ms 200\nof all processes together"),
                             HasSubstr("ms 50\nof the largest process")));
}

TEST_P(StoreTest, AChangedUnitIsConvertedOrKeptApart) {
  Measure({.value = 990, .unit = "us"});
  Measure({.value = 1.01, .unit = "ms"});
  EXPECT_EQ(History(database()),
            "gemm time cuda H100 main ms 0.99 1.01\n"
            R"(the unit changed: points in "us" are converted to "ms")");
  Measure({.value = 7, .unit = "GB/s"});
  EXPECT_THAT(History(database()),
              testing::StartsWith("gemm time cuda H100 main GB/s 7\n"
                                  R"(the unit changed from "ms" to "GB/s")"));
}

TEST_P(StoreTest, AnAliasJoinsHistoriesAndCanBeUndone) {
  Measure({.label = "a", .value = 1});
  Measure({.label = "b", .value = 2});
  Measure({.label = "c", .value = 3});
  const std::string apart = History(database());
  ASSERT_OK(Alias(database(), "a", "b"));
  ASSERT_OK(Alias(database(), "b", "c"));
  EXPECT_THAT(History(database(), "pattern: '^a$'"),
              testing::StartsWith("c time cuda H100 main ms 1 2 3\n"));
  EXPECT_EQ(history::ListAliases(database(), "")->aliases().at("a"), "c");
  EXPECT_THAT(Alias(database(), "c", "a"), FailsWith("alias --remove b"));
  EXPECT_THAT(Alias(database(), "d", "d"), FailsWith("of itself"));
  EXPECT_THAT(Alias(database(), "d", ""), FailsWith("has no alias"));
  ASSERT_OK(Alias(database(), "a", ""));
  ASSERT_OK(Alias(database(), "b", ""));
  EXPECT_EQ(History(database()), apart);
}

TEST_P(StoreTest, AnImportAndANewRunAreOneSeries) {
  EXPECT_EQ(Import(database(), "")->added(), 1);
  EXPECT_EQ(Import(database(), "")->added(), 0);
  EXPECT_EQ(History(database()), "gemm value Nightly Nightly Nightly us 90000");
  EXPECT_TRUE(
      Import(database(), "branch: 'main' target: 'cuda' device_model: 'H100'")
          ->moved());
  EXPECT_FALSE(Import(database(), "")->moved());
  Measure({});
  EXPECT_THAT(History(database()),
              testing::StartsWith("gemm time cuda H100 main ms 90 100\n"));
  ASSERT_OK_AND_ASSIGN(
      const auto compared,
      history::Compare(database(), Proto<v1::CompareRequest>(
                                       "subjects: ['Nightly', 'b1']")));
  ASSERT_EQ(compared.rows_size(), 1);
  EXPECT_EQ(compared.rows(0).better(), v1::BETTER_LOWER);
  EXPECT_NEAR(compared.rows(0).cells(1).change(), 1.0 / 9, 1e-9);
}

TEST_P(StoreTest, ComparesBatchesCommitsTargetsAndBranches) {
  Measure({.value = 100, .commit = "aaaa1111"});
  Measure({.value = 120, .commit = "aaaa1111"});
  Measure({.value = 55, .commit = "aaaa2222"});
  Measure({.value = 220, .commit = "aaaa2222", .target = "l0", .model = "BMG"});
  Measure({.value = 11, .branch = "pr"});
  const std::pair<const char*, const char*> cases[] = {
      {"'b1', 'b2', 'b3'", "100 120 55"},
      {"'aaaa1', 'commit:AAAA2222ffff'", "110 55; 0 220"},
      {"'cuda', 'l0'", "55 220"},
      {"'main', 'pr'", "55 11; 220 0"},
      {"'aaaa', 'b1'", "give more of its digits"},
      {"'b1', 'cudda'", "did you mean \"cuda\"?"},
      {"'b1'", "takes 2 to 32"}};
  for (const auto& [subjects, want] : cases) {
    const auto compared = history::Compare(
        database(),
        Proto<v1::CompareRequest>(absl::StrCat("subjects: [", subjects, "]")));
    if (!compared.ok()) {
      EXPECT_THAT(compared, FailsWith(want));
      continue;
    }
    std::string got;
    for (const v1::ComparisonRow& row : compared->rows()) {
      absl::StrAppend(&got, got.empty() ? "" : ";");
      for (const auto& cell : row.cells()) {
        absl::StrAppend(&got, got.empty() ? "" : " ", cell.values().median());
      }
    }
    EXPECT_EQ(got, want);
    EXPECT_THAT(compared->notes(0), HasSubstr("not a paired comparison"));
  }
}

TEST_P(StoreTest, BaselinesAreOfTheSameBranchModelAndDriver) {
  ASSERT_OK(
      Import(database(), "branch: 'main' target: 'cuda' device_model: 'H100'"));
  const auto baseline = [&](const std::string& driver) {
    const auto found = history::GetBaselines(
        database(),
        Proto<v1::Assignment>("batch: 99 job { suite: 'kernels' command { "
                              "shell: '' } target: 'cuda' against: 'main' }"),
        {"rig1", "H100", driver},
        Proto<v1::GetBaselinesRequest>(
            "wanted { benchmark: 'gemm' metric: 'time' unit: 'ms' }"
            "wanted { benchmark: 'fft' metric: 'time' unit: 'ms' }"));
    std::string text;
    for (const v1::Baseline& each : found.value().baselines()) {
      absl::StrAppend(&text, absl::StrJoin(each.values(), " "), each.unit());
    }
    return text;
  };
  EXPECT_EQ(baseline("1.0"), "90000us");
  Measure({.value = 1});
  Measure({.value = 2, .machine = "rig2"});
  Measure({.value = 3, .branch = "pr"});
  Measure({.value = 4, .model = "A100"});
  EXPECT_EQ(baseline("1.0"), "90 1 2ms");
  EXPECT_EQ(baseline("1.1"), "");
  Measure({.value = 5, .driver = "1.1"});
  EXPECT_EQ(baseline("1.1"), "5ms");
}

TEST_P(StoreTest, FindsStoredBuilds) {
  Measure({.commit = "aaaa1111", .tree = "good"});
  Measure(
      {.commit = "aaaa1111", .branch = "pr", .target = "l0", .tree = "intel"});
  Measure(
      {.commit = "bbbb2222", .tree = "slow", .verdict = v1::VERDICT_REGRESSED});
  ASSERT_OK(Commit(Submission({.commit = "cccc", .tree = "running"})));
  const auto save = [&](const std::string& request) {
    return history::SaveBuild(database(), Proto<v1::SaveBuildRequest>(request),
                              1);
  };
  ASSERT_OK(save("name: 'v1' builds { tree: 'replaced' }"));
  ASSERT_OK(
      save("name: 'v1' builds { tree: 'x' target: 'cuda' }"
           "builds { tree: 'y' target: 'l0' }"));
  EXPECT_THAT(save("name: 'b1' builds { tree: 'z' }"),
              FailsWith("cannot name"));
  const std::pair<const char*, const char*> cases[] = {
      {"target: 'cuda' ref: 'aaaa'", "good"},
      {"target: 'l0' ref: 'aaaa1111ffff'", "intel"},
      {"target: 'never ran' ref: 'bbbb'", "slow"},
      {"target: 'cuda' ref: 'b3'", "slow"},
      {"target: 'cuda' ref: 'main'", "slow"},
      {"target: 'cuda' ref: 'main' candidate_commit: 'bbbb2222'", "good"},
      {"target: 'cuda' ref: 'main' candidate_commit: 'aaaa1111' "
       "candidate_place {}",
       "no commit of \"main\" before the candidate's"},
      {"target: 'cuda' commits: ['dddd', 'bbbb2222', 'aaaa1111']", "slow"},
      {"target: 'l0' ref: 'v1'", "y"},
      {"target: 'hip' ref: 'v1'", "only for cuda, l0"},
      {"target: 'cuda' ref: 'mainn'", "did you mean \"main\""}};
  for (const auto& [request, want] : cases) {
    const auto found =
        history::FindBuild(database(), Proto<v1::FindBuildRequest>(request));
    if (absl::StrContains(want, ' ')) {
      EXPECT_THAT(found, FailsWith(want));
    } else {
      ASSERT_OK(found);
      EXPECT_EQ(found->build().tree(), want) << request;
    }
  }
}

TEST_P(StoreTest, APullRequestsBaseIsTheNewestCommitThatRanTheJob) {
  const auto last_good = [&] {
    return history::FindBuild(database(), Proto<v1::FindBuildRequest>(R"(
               target: "cuda" last_good_of: "main"
               jobs { suite: "kernels" name: "gemm" })"))
        .value()
        .last_good(0)
        .tree();
  };
  EXPECT_EQ(last_good(), "");
  const std::pair<NightlyBatch, const char*> nights[] = {
      {{.tree = "a"}, "a"},
      {{.tree = "b", .verdict = v1::VERDICT_UNCHANGED}, "b"},
      {{.label = "fft", .tree = "c", .verdict = v1::VERDICT_UNCHANGED}, "b"},
      {{.branch = "pr", .tree = "d", .verdict = v1::VERDICT_UNCHANGED}, "b"},
      {{.tree = "e", .verdict = v1::VERDICT_REGRESSED}, "e"},
      {{.tree = "f", .outcome = v1::OUTCOME_FAILED}, "e"},
      {{.tree = "old", .commit_time_ms = 1}, "e"},
      {{.tree = "g", .project = "other"}, "e"}};
  for (const auto& [night, want] : nights) {
    Measure(night);
    EXPECT_EQ(last_good(), want) << night.tree;
  }
}

TEST_P(StoreTest, RemembersCalibrationsAndJobTimes) {
  Measure({.purpose = v1::BatchSpec::PURPOSE_CALIBRATION});
  const uint64_t latest =
      Measure({.purpose = v1::BatchSpec::PURPOSE_CALIBRATION});
  Measure({.machine = "rig2"});
  ASSERT_OK_AND_ASSIGN(const auto machines,
                       history::ReadCalibrations(database()));
  ASSERT_EQ(machines.size(), 1);
  ASSERT_EQ(machines.at("rig1").size(), 1);
  EXPECT_EQ(machines.at("rig1")[0].batch(), latest);
  EXPECT_NEAR(machines.at("rig1")[0].noise(), 0.0105, 0.0001);

  const auto estimate =
      history::EstimateJobs(database(), Proto<v1::EstimateJobsRequest>(R"(
          jobs { suite: "kernels" name: "gemm" target: "cuda" }
          jobs { suite: "kernels" name: "gemm" target: "cuda" base {} })"));
  EXPECT_EQ(absl::StrJoin(estimate.value().seconds(), " "), "12 0");
}

}  // namespace
}  // namespace samerig::store
