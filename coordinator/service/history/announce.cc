#include "coordinator/service/history/announce.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/text.h"
#include "common/judge/outcome.h"
#include "coordinator/service/store/events.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;
using v1::LabEvent;
using v1::Regression;

constexpr size_t kMaxRegressions = 100;
constexpr int kMaxReasons = 10;
constexpr size_t kMaxReasonBytes = 300;

LabEvent EventOf(LabEvent::Kind kind, const v1::Batch& batch) {
  LabEvent event;
  event.set_kind(kind);
  event.set_time_ms(batch.ended_ms());
  event.set_project(batch.spec().project());
  event.set_branch(batch.spec().branch());
  event.set_batch(batch.id());
  event.set_name(batch.spec().name());
  event.set_commit(batch.spec().commit());
  return event;
}

LabEvent::Kind KindOf(Regression::State state) {
  if (state == Regression::STATE_OPEN) return LabEvent::KIND_OPENED;
  return state == Regression::STATE_FIXED ? LabEvent::KIND_FIXED
                                          : LabEvent::KIND_ACCEPTED;
}

}  // namespace

std::vector<Regression> AnnounceChanges(Transaction& transaction,
                                        const std::string& project,
                                        const v1::Batch* batch,
                                        int64_t now_ms) {
  const uint64_t changed_by = batch == nullptr ? 0 : batch->id();
  std::vector<Regression> changed;
  std::map<std::pair<LabEvent::Kind, std::string>, std::vector<Regression>> due;
  transaction.Each(
      "SELECT regression, announced FROM regressions WHERE project = $1 "
      "AND changed_by = $2 AND announced <> state ORDER BY id",
      {project, changed_by}, [&](Row row) {
        Regression& regression = changed.emplace_back();
        transaction.Merge(row[0], regression);
        const std::string& branch = regression.series().branch();
        due[{KindOf(regression.state()), branch}].push_back(regression);
        // The regression was closed before its opening was announced, so
        // announce both.
        if (row[1].integer == 0 &&
            regression.state() != Regression::STATE_OPEN) {
          due[{LabEvent::KIND_OPENED, branch}].push_back(regression);
        }
      });
  if (changed.empty()) return changed;
  transaction.Run(
      "UPDATE regressions SET announced = state WHERE project = $1 "
      "AND changed_by = $2 AND announced <> state",
      {project, changed_by});
  for (auto& [key, regressions] : due) {
    LabEvent event =
        EventOf(key.first, batch == nullptr ? v1::Batch() : *batch);
    event.set_time_ms(now_ms);
    event.set_project(project);
    event.set_branch(key.second);
    event.set_count(regressions.size());
    std::ranges::sort(regressions, {}, [](const Regression& each) {
      return std::pair(-std::abs(each.change()), each.id());
    });
    regressions.resize(std::min(regressions.size(), kMaxRegressions));
    event.mutable_regressions()->Add(regressions.begin(), regressions.end());
    store::AddEvent(transaction, event);
  }
  return changed;
}

void AnnounceFailure(Transaction& transaction, const v1::Batch& batch) {
  LabEvent event = EventOf(LabEvent::KIND_FAILED, batch);
  event.set_count(batch.failed());
  *event.mutable_reasons() = batch.reasons();
  transaction.Each(
      "SELECT outcome FROM jobs WHERE batch = $1 ORDER BY id", {batch.id()},
      [&](Row row) {
        if (event.reasons_size() >= kMaxReasons) return;
        v1::AttemptOutcome outcome;
        transaction.Merge(row[0], outcome);
        for (const v1::Failure& failure : outcome.failures()) {
          if (!judge::FailsBatch(failure)) continue;
          event.add_reasons(ValidUtf8(
              absl::StrCat(failure.benchmark(), ": ", failure.detail())
                  .substr(0, kMaxReasonBytes)));
          break;
        }
      });
  store::AddEvent(transaction, event);
}

}  // namespace samerig::history
