#include "coordinator/web/batch_json.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <span>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/lab_json.h"
#include "coordinator/report/names.h"

namespace samerig::web {
namespace {

constexpr size_t kLogTailBytes = 1 << 20;

struct Log {
  void Add(const v1::ReadLogsResponse& piece) {
    target = piece.target();
    attempt = piece.position().attempt();
    text += piece.data();
    if (text.size() <= kLogTailBytes) return;
    omitted += text.size() - kLogTailBytes;
    text.erase(0, text.size() - kLogTailBytes);
  }

  Json ToJson() const {
    return Json::Object(
        {{"target", target},
         {"attempt", attempt},
         {"omitted_bytes", omitted},
         {"text",
          Printable(absl::StrReplaceAll(text, {{"\r\n", "\n"}}), true)}});
  }

  std::string target;
  uint32_t attempt = 0;
  uint64_t omitted = 0;
  std::string text;
};

// Returns a word or two for a job's outcome, from its worst failure or result.
std::string JobOutcomeWord(const v1::Job& job,
                           std::span<const report::Row> rows,
                           bool group_regressed) {
  using judge::Severity;
  if (job.state() != v1::JOB_STATE_DONE) return report::Word(job.state());
  if (judge::HasFailed(job)) return "failed";
  const auto has = [&](Severity severity) {
    return std::ranges::count(rows, severity, &report::Row::severity) > 0;
  };
  if (has(Severity::kRegressed)) return "regressed";
  if (group_regressed) return "group regressed";
  if (has(Severity::kBlocking)) return "inconclusive";
  if (!job.outcome().failures().empty()) return "allowed failure";
  if (rows.empty()) return "skipped";
  const auto gravest = std::ranges::min_element(rows, {}, [](const auto& row) {
    return std::pair(!judge::IsUndecided(*row.result), row.severity);
  });
  return gravest->severity == Severity::kNotGating
             ? "measured"
             : report::Word(gravest->result->verdict());
}

Json JobOutcomesJson(const report::Model& model) {
  absl::flat_hash_map<const v1::Job*, std::vector<report::Row>> rows;
  for (const report::Row& row : model.rows) rows[row.job].push_back(row);
  absl::flat_hash_set<const v1::Job*> in_regressed_group;
  for (const report::Summary& summary : model.summaries) {
    if (!summary.regressed()) continue;
    for (const report::Row& row : summary.rows) {
      if (judge::WasCompared(*row.result)) in_regressed_group.insert(row.job);
    }
  }
  return Json::List(model.report.jobs(), [&](const v1::Job& job) {
    return Json(
        JobOutcomeWord(job, rows[&job], in_regressed_group.contains(&job)));
  });
}

// Rows and failures are named by their positions in the JSON report.
Json LayoutJson(const report::Model& model) {
  absl::flat_hash_map<const void*, uint32_t> positions;
  for (uint32_t i = 0; i < model.rows.size(); ++i) {
    positions[model.rows[i].result] = i;
  }
  for (uint32_t i = 0; i < model.failures.size(); ++i) {
    positions[model.failures[i].failure] = i;
  }
  Json main = Json::List();
  Json incidental = Json::List();
  for (const report::Row& row : report::ByImportance(model.rows)) {
    (report::IsIncidental(row) ? incidental : main).Add(positions[row.result]);
  }
  const auto cause_json = [&](const report::Cause& cause) {
    return Json::List(cause, [&](const report::FailureRow& row) {
      return Json(positions[row.failure]);
    });
  };
  return Json::Object({{"tally", report::Tally(model)},
                       {"remarks", Json::List(model.remarks)},
                       {"main", std::move(main)},
                       {"incidental", std::move(incidental)},
                       {"causes", Json::List(model.causes, cause_json)},
                       {"standings", JobOutcomesJson(model)}});
}

Json RunningJson(const v1::RunningJob& job) {
  return Json::Object({{"job", job.name()},
                       {"target", job.target()},
                       {"machine", job.machine()},
                       {"blocks", job.blocks()},
                       {"launches", job.launches()}});
}

}  // namespace

absl::StatusOr<Json> BatchPageJson(Source& source, uint64_t batch) {
  ASSIGN_OR_RETURN(const v1::Report report, source.Report(batch));
  const report::Model model(report);
  Json json = report::ReportJson(model);
  json.Set("layout", LayoutJson(model));
  return json;
}

absl::StatusOr<Json> ProgressJson(Source& source, uint64_t batch) {
  ASSIGN_OR_RETURN(const v1::WatchResponse progress, source.Progress(batch));
  v1::WhyResponse why;
  if (progress.batch().outcome() == v1::OUTCOME_RUNNING) {
    ASSIGN_OR_RETURN(why, source.Why(batch));
  }
  Json json = report::BatchJson(progress.batch());
  json.Set("running", Json::List(progress.running(), RunningJson));
  json.Set("waiting", Json::List(why.waiting(), report::WaitingJson));
  return json;
}

absl::StatusOr<Json> LogsJson(Source& source, uint64_t batch,
                              const std::string& job,
                              const std::string& target) {
  if (job.empty()) {
    return absl::InvalidArgumentError("say whose logs, as in logs?job=NAME");
  }
  v1::ReadLogsRequest request;
  request.set_batch(batch);
  request.set_benchmark(job);
  std::map<std::pair<uint64_t, uint32_t>, Log> logs;
  RETURN_IF_ERROR(source.Logs(request, [&](const v1::ReadLogsResponse& piece) {
    if (!target.empty() && piece.target() != target) return;
    logs[{piece.position().job(), piece.position().attempt()}].Add(piece);
  }));
  return Json::Object({{"logs", Json::List(logs, [](const auto& entry) {
                          return entry.second.ToJson();
                        })}});
}

}  // namespace samerig::web
