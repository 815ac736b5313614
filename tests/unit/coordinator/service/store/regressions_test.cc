// What history's policy decides is stored with the outcome, on both stores.

#include "coordinator/service/history/regressions.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "common/base/clock.h"
#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/screens.h"
#include "coordinator/service/store/events.h"
#include "tests/unit/coordinator/service/store/fixture.h"

namespace samerig::store {
namespace {

using testing::ElementsAre;

// A night of main whose build and commit are both called `name`.
NightlyBatch Held(const std::string& name, double value,
                  const std::string& baseline, double base_value = 100) {
  const double change = value / base_value - 1;
  return {.value = value,
          .commit = name,
          .tree = name,
          .verdict = baseline.empty() ? v1::VERDICT_MEASURED
                     : change > 0.02  ? v1::VERDICT_REGRESSED
                     : change < -0.02 ? v1::VERDICT_IMPROVED
                                      : v1::VERDICT_UNCHANGED,
          .baseline = baseline,
          .base_value = base_value};
}

std::vector<std::string> Regressions(sql::Database& database) {
  const auto list = history::ListRegressions(
      database, Proto<v1::ListRegressionsRequest>("all: true"));
  std::vector<std::string> lines;
  for (const v1::Regression& each : list.value().regressions()) {
    lines.push_back(absl::StrCat(each.series().benchmark(), " ",
                                 v1::Regression::State_Name(each.state()), " ",
                                 each.good().build().commit(), "..",
                                 each.bad().build().commit()));
  }
  return lines;
}

std::vector<v1::LabEvent::Kind> Events(sql::Database& database) {
  std::vector<v1::LabEvent::Kind> kinds;
  EXPECT_OK(database.Read([&](sql::Transaction& transaction) {
    while (const auto next = EventAfter(transaction, std::ssize(kinds))) {
      kinds.push_back(next->event.kind());
    }
    return absl::OkStatus();
  }));
  return kinds;
}

absl::Status Exclude(sql::Database& database, const std::string& request) {
  return history::ExcludeBatch(database,
                               Proto<v1::ExcludeBatchRequest>(request),
                               ReadClock().unix_ms)
      .status();
}

TEST_P(StoreTest, TwoNightsThatEndInOneRepeatedCommitOpenOneRegression) {
  Measure(Held("one", 100, ""));
  const NightlyBatch nights[] = {Held("two", 130, "one"),
                                 Held("three", 130, "one")};
  Writes both;
  for (const NightlyBatch& night : nights) {
    const Writes submission = Submission(night);
    ASSERT_OK(Commit(submission));
    const state::Changes ending = Ending(submission, night).changes;
    both.changes.jobs.insert(both.changes.jobs.begin(), ending.jobs[0]);
    both.changes.batches.push_back(ending.batches[0]);
  }
  ASSERT_OK(Commit(both));
  ASSERT_OK(Commit(both));
  EXPECT_THAT(Regressions(database()), ElementsAre("gemm STATE_OPEN one..two"));
  EXPECT_THAT(Events(database()), ElementsAre(v1::LabEvent::KIND_OPENED));
}

TEST_P(StoreTest, AnOpenRegressionHoldsEveryLaterRunOfItsBranchAlone) {
  Measure(Held("one", 100, ""));
  Measure(Held("two", 130, "one"));
  const std::pair<NightlyBatch, v1::Outcome> cases[] = {
      {{.label = "fft"}, v1::OUTCOME_REGRESSED},
      {{.outcome = v1::OUTCOME_FAILED}, v1::OUTCOME_FAILED},
      {{.commit = "one"}, v1::OUTCOME_PASSED},
      {{.branch = "pr"}, v1::OUTCOME_PASSED},
      {{.purpose = v1::BatchSpec::PURPOSE_VARIANTS}, v1::OUTCOME_PASSED},
      {{.project = "other"}, v1::OUTCOME_PASSED}};
  for (const auto& [night, want] : cases) {
    const uint64_t batch = Measure(night);
    EXPECT_EQ(store_->ReadBatch(batch)->outcome(), want) << batch;
  }
  EXPECT_THAT(Events(database()), ElementsAre(v1::LabEvent::KIND_OPENED,
                                              v1::LabEvent::KIND_FAILED));
}

TEST_P(StoreTest, AGroupThatRegressedStaysRed) {
  Measure(Held("one", 100, ""));
  const NightlyBatch night = Held("two", 101.5, "one");
  const Writes submission = Submission(night);
  Writes ending = Ending(submission, night);
  *ending.changes.batches[0].batch.add_groups() = Proto<v1::GroupVerdict>(
      "target: 'cuda' whole_target: true regressed: true");
  ASSERT_OK(Commit(submission));
  ASSERT_OK(Commit(ending));
  Measure(Held("three", 101.5, "one"));
  EXPECT_THAT(Regressions(database()), ElementsAre("gemm STATE_OPEN one..two"));
  Measure(Held("four", 100, "one"));
  EXPECT_THAT(Regressions(database()),
              ElementsAre("gemm STATE_FIXED one..two"));
}

TEST_P(StoreTest, AcceptingTakesAllOrNone) {
  Measure(Held("one", 100, ""));
  Measure(Held("two", 130, "one"));
  const auto accept = [&](const std::string& request) {
    return history::AcceptRegressions(
        database(), Proto<v1::AcceptRegressionsRequest>(request), "ann", 1);
  };
  EXPECT_THAT(accept("ids: [1, 2] reason: 'x'"), FailsWith("no regression r2"));
  EXPECT_THAT(accept("ids: 1 reason: ' '"), FailsWith("give a reason"));
  EXPECT_THAT(Regressions(database()), ElementsAre("gemm STATE_OPEN one..two"));
  ASSERT_OK(accept("ids: 1 reason: 'first'"));
  EXPECT_EQ(accept("ids: 1 reason: 'again'")->regressions(0).reason(), "first");
  Measure(Held("three", 150, "two", 130));
  Measure(Held("four", 130, "two", 130));
  EXPECT_THAT(accept("ids: 2 reason: 'x'"), FailsWith("r2 is fixed"));
  EXPECT_THAT(
      Events(database()),
      ElementsAre(v1::LabEvent::KIND_OPENED, v1::LabEvent::KIND_ACCEPTED,
                  v1::LabEvent::KIND_OPENED, v1::LabEvent::KIND_FIXED));
}

TEST_P(StoreTest, ExcludingARunUndoesWhatItDid) {
  Measure(Held("one", 100, ""));
  Measure(Held("two", 130, "one"));
  ASSERT_OK(Exclude(database(), "batch: 2 reason: 'fan'"));
  EXPECT_THAT(Regressions(database()),
              ElementsAre("gemm STATE_FIXED one..two"));
  EXPECT_EQ(store_->ReadBatch(2)->excluded(), "fan");
  ASSERT_OK(Exclude(database(), "batch: 2 undo: true"));
  EXPECT_THAT(Regressions(database()), ElementsAre("gemm STATE_OPEN one..two"));
  ASSERT_OK(Commit(Submission({})));
  EXPECT_THAT(Exclude(database(), "batch: 3 reason: 'x'"),
              FailsWith("still running"));
}

TEST_P(StoreTest, ARegressionFollowsAnAlias) {
  Measure(Held("one", 100, ""));
  Measure(Held("two", 130, "one"));
  ASSERT_OK(history::SetAlias(
      database(),
      Proto<v1::SetAliasRequest>("old_label: 'gemm' new_label: 'mm'"), 1));
  EXPECT_THAT(Regressions(database()), ElementsAre("mm STATE_OPEN one..two"));
  NightlyBatch fix = Held("three", 100, "one");
  fix.label = "mm";
  Measure(fix);
  EXPECT_THAT(Regressions(database()), ElementsAre("mm STATE_FIXED one..two"));
}

TEST_P(StoreTest, GcKeepsTheBaselineAndTheEndsOfAnOpenRegression) {
  const auto blobs = *BlobStore::Open(folder_.path() / kBlobFolder);
  std::vector<std::string> trees;
  for (const double value : {100, 100, 100, 130, 130}) {
    trees.push_back(PutTree(*blobs, absl::StrCat(trees.size())));
    Measure(Held(trees.back(), value, trees.size() == 1 ? "" : trees[0]));
  }
  ASSERT_OK(CollectGarbage(*store_, *blobs, {absl::ZeroDuration()},
                           ReadClock().unix_ms + kDayMs, false));
  std::string kept;
  for (const std::string& tree : trees)
    kept += blobs->CheckTree(tree).ok() ? 'k' : '-';
  EXPECT_EQ(kept, "k-kk-");
  EXPECT_THAT(history::FindBuild(database(),
                                 Proto<v1::FindBuildRequest>("ref: 'main'")),
              FailsWith("`gc` has dropped the build of \"main\""));
}

TEST_P(StoreTest, OnlyWhatTheBaselineGaveUnderLikeConditionsScreens) {
  Measure(Held("one", 100, ""));
  Measure(Held("two", 101, "one", 99.5));
  NightlyBatch updated = Held("three", 108, "one", 108.5);
  updated.driver = "2.0";
  Measure(updated);
  const auto level = [&](const std::string& driver,
                         const std::string& command) {
    const Writes submission = Submission({.command = command, .baseline = ""});
    EXPECT_OK(Commit(submission));
    v1::Assignment assignment;
    assignment.set_batch(batches_);
    assignment.mutable_job()->ParseFromString(
        submission.changes.new_jobs[0].spec);
    const auto found = history::GetBaselines(
        database(), assignment, {"rig1", "H100", driver},
        Proto<v1::GetBaselinesRequest>(
            "wanted { benchmark: 'gemm' metric: 'time' unit: 'ms' }"));
    const v1::Baseline& baseline = found.value().baselines(0);
    return absl::StrCat(found->builds(baseline.build() - 1).tree(), ": ",
                        absl::StrJoin(baseline.base_values(), " "));
  };
  EXPECT_EQ(level("1.0", ""), "one: 100 99.5");
  EXPECT_EQ(level("2.0", ""), "one: 108.5");
  EXPECT_EQ(level("3.0", ""), "one: ");
  EXPECT_EQ(level("1.0", "--size 2048"), "one: ");
}

}  // namespace
}  // namespace samerig::store
