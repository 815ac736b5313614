#include "coordinator/service/history/subjects.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/service/history/catalog.h"
#include "coordinator/service/history/policy/commits.h"
#include "coordinator/service/history/record.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// nullopt means that the name is not a subject of the kind that was tried.
using MaybeSubject = absl::StatusOr<std::optional<Subject>>;

class SubjectReader {
 public:
  SubjectReader(Transaction& transaction, const v1::CompareRequest& request)
      : transaction_(transaction),
        request_(request),
        aliases_(ReadAliases(transaction, request.project())) {}

  absl::Status LoadSeries() {
    ASSIGN_OR_RETURN(const auto benchmarks,
                     FindBenchmarks(transaction_, request_.project(), aliases_,
                                    request_.pattern()));
    const SeriesScope scope = {request_.target(), "", request_.branch()};
    for (const Benchmark& benchmark : benchmarks) {
      for (JoinedSeries& joined :
           ReadJoinedSeries(transaction_, benchmark, scope)) {
        if (joined.minor && !request_.all_metrics()) continue;
        for (const StoredSeries& part : joined.parts) {
          parts_[part.id] = {all_series_.size(), part.unit};
        }
        all_series_.push_back(std::move(joined));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Subject> Read(const std::string& typed) {
    using Kind = std::pair<const char*,
                           MaybeSubject (SubjectReader::*)(const std::string&)>;
    std::vector<Kind> kinds = {{"batch:", &SubjectReader::Batch},
                               {"run:", &SubjectReader::Run},
                               {"commit:", &SubjectReader::Commit},
                               {"target:", &SubjectReader::Target},
                               {"branch:", &SubjectReader::Branch}};
    absl::string_view name = absl::StripPrefix(typed, "@");
    const auto chosen =
        std::find_if(kinds.begin(), kinds.end(), [&](const Kind& kind) {
          return absl::ConsumePrefix(&name, kind.first);
        });
    if (chosen != kinds.end()) kinds = {*chosen};
    for (const auto& [prefix, read] : kinds) {
      if (name.empty()) break;
      ASSIGN_OR_RETURN(auto subject, (this->*read)(std::string(name)));
      if (!subject) continue;
      if (!subject->measurements.empty()) return *std::move(subject);
      return absl::NotFoundError(
          absl::StrCat(subject->description, " has no results to compare",
                       Filtered() ? " that pass the filters" : ""));
    }
    return Unknown(typed);
  }

 private:
  bool Filtered() const {
    return !request_.pattern().empty() || !request_.target().empty() ||
           !request_.branch().empty();
  }

  absl::Status Unknown(const std::string& typed) {
    std::vector<std::string> names;
    transaction_.Each(
        "SELECT name FROM runs WHERE project = $1 UNION SELECT branch FROM "
        "runs WHERE project = $1 "
        "UNION SELECT target FROM series JOIN benchmarks ON benchmarks.id = "
        "benchmark WHERE project = $1",
        {request_.project()}, [&](Row row) { names.push_back(row[0].text()); });
    std::erase(names, "");
    const auto nearest = Nearest(typed, names);
    return absl::NotFoundError(absl::StrCat(
        Quote(typed),
        " is no batch, run, commit, target or branch with results",
        nearest ? absl::StrCat("; did you mean ", Quote(*nearest), "?")
                : "; `samerig batches` and `samerig history .` show what is"));
  }

  MaybeSubject Batch(const std::string& name) {
    const absl::StatusOr<uint64_t> batch = ParseBatchName(name);
    if (!batch.ok() || !transaction_.Integer(
                           "SELECT id FROM batches WHERE id = $1", {*batch})) {
      return std::nullopt;
    }
    return OfBatch(*batch);
  }

  // Reads the jobs' outcomes, so that it also works for batches that stay out
  // of history.
  Subject OfBatch(uint64_t batch) {
    Subject subject = {.description = "batch " + BatchName(batch)};
    const RE2 pattern(request_.pattern(), RE2::Quiet);
    transaction_.Each(
        "SELECT state, spec, outcome FROM jobs WHERE batch = $1 "
        "AND ($2 = '' OR target = $2) ORDER BY id",
        {batch, request_.target()}, [&](Row row) {
          v1::Job job;
          transaction_.Merge(row[0], job);
          transaction_.Merge(row[1], *job.mutable_spec());
          transaction_.Merge(row[2], *job.mutable_outcome());
          for (const v1::Result& result : job.outcome().results()) {
            const std::string& label =
                PresentLabel(aliases_, result.benchmark());
            if (!result.candidate().values().empty() &&
                (request_.all_metrics() || !IsMinor(result, job.outcome())) &&
                (label == request_.pattern() ||
                 RE2::PartialMatch(label, pattern))) {
              subject.measurements.push_back(OfResult(job, result, label));
            }
          }
        });
    return subject;
  }

  static Measurement OfResult(const v1::Job& job, const v1::Result& result,
                              const std::string& label) {
    const auto& values = result.candidate().values();
    Measurement measurement = {.values = {values.begin(), values.end()},
                               .machine = job.machine()};
    v1::Series& head = measurement.head;
    head.set_benchmark(label);
    head.set_metric(result.metric());
    head.set_unit(result.unit());
    head.set_better(result.better());
    head.set_suite(job.spec().suite());
    head.set_group(job.spec().group());
    head.set_target(job.spec().target());
    head.set_device_model(job.outcome().fingerprint().device_model());
    return measurement;
  }

  // The latest run of that name that has results.
  MaybeSubject Run(const std::string& name) {
    std::optional<std::array<int64_t, 3>> found;
    transaction_.Each(
        "SELECT id, batch, time_ms FROM runs WHERE name = $1 AND project = $2 "
        "AND excluded = 0 AND EXISTS "
        "(SELECT 1 FROM points WHERE run = runs.id) "
        "ORDER BY place_ms DESC, depth DESC, first_batch DESC, batch DESC "
        "LIMIT 1",
        {name, request_.project()}, [&](Row row) {
          found = {row[0].integer, row[1].integer, row[2].integer};
        });
    if (!found) return std::nullopt;
    const auto [run, batch, time_ms] = *found;
    Subject subject = batch != 0 ? OfBatch(batch) : OfRuns({&run, 1});
    subject.description =
        absl::StrCat("run ", Quote(name), " of ", FormatTime(time_ms));
    return subject;
  }

  MaybeSubject Commit(const std::string& name) {
    std::vector<int64_t> runs;
    std::vector<std::string> commits;
    transaction_.Each(
        "SELECT id, commit_id FROM runs WHERE project = $1 AND excluded = 0 "
        "AND EXISTS (SELECT 1 FROM points WHERE run = runs.id) ORDER BY "
        "time_ms",
        {request_.project()}, [&](Row row) {
          if (!SameCommit(row[1].bytes, name)) return;
          runs.push_back(row[0].integer);
          commits.push_back(row[1].text());
        });
    if (runs.empty()) return std::nullopt;
    RETURN_IF_ERROR(CheckOneCommit(name, commits));
    Subject subject = OfRuns(runs);
    subject.description = absl::StrCat("commit ", Printable(commits.back()),
                                       ", ", Count(runs.size(), "run"));
    return subject;
  }

  // Runs of one commit count together, whatever their branch.
  Subject OfRuns(std::span<const int64_t> runs) {
    std::map<std::array<std::string, 6>, Measurement> found;
    for (const int64_t run : runs) {
      transaction_.Each(
          "SELECT series, value, time_ms, machine FROM points "
          "JOIN environments ON id = environment WHERE run = $1",
          {run}, [&](Row row) {
            const auto part = parts_.find(row[0].integer);
            if (part == parts_.end()) return;
            const v1::Series& head = all_series_[part->second.first].head;
            const auto value = stats::ConvertUnit(
                row[1].real, part->second.second, head.unit());
            if (!value.ok()) return;
            Measurement& measurement =
                found[{head.benchmark(), head.metric(), head.unit(),
                       head.target(), head.device_model(), head.suite()}];
            measurement.head = head;
            measurement.values.push_back(*value);
            measurement.time_ms = row[2].integer;
            measurement.machine = row[3].text();
          });
    }
    Subject subject;
    for (auto& [key, measurement] : found) {
      subject.measurements.push_back(std::move(measurement));
    }
    return subject;
  }

  // A target's latest values. They come from the main branch if there is one,
  // so that a pull request is not taken for the target's state.
  MaybeSubject Target(const std::string& name) {
    std::set<std::string> branches;
    for (const JoinedSeries& joined : all_series_) {
      if (joined.head.target() == name) branches.insert(joined.head.branch());
    }
    if (branches.empty()) return std::nullopt;
    std::string branch;
    for (const char* main : {"master", "main"}) {
      if (branches.contains(main)) branch = main;
    }
    Subject subject = Latest(name, branch);
    subject.is_target = true;
    subject.description =
        absl::StrCat("target ", Quote(name), ", the latest values",
                     branch.empty() ? "" : " on " + branch);
    return subject;
  }

  MaybeSubject Branch(const std::string& name) {
    Subject subject = Latest("", name);
    if (subject.measurements.empty()) return std::nullopt;
    subject.description =
        absl::StrCat("branch ", Quote(name), ", the latest values");
    return subject;
  }

  Subject Latest(const std::string& target, const std::string& branch) {
    Subject subject;
    for (const JoinedSeries& joined : all_series_) {
      if (!target.empty() && joined.head.target() != target) continue;
      if (!branch.empty() && joined.head.branch() != branch) continue;
      for (const v1::Point& point :
           PointsOf(transaction_, joined, {.last = 1})) {
        subject.measurements.push_back({joined.head,
                                        {point.value()},
                                        point.machine(),
                                        point.commit_time_ms()});
      }
    }
    return subject;
  }

  Transaction& transaction_;
  const v1::CompareRequest& request_;
  const Aliases aliases_;
  std::vector<JoinedSeries> all_series_;
  // By stored series: its place in `all_series_`, and its unit.
  absl::flat_hash_map<int64_t, std::pair<size_t, std::string>> parts_;
};

}  // namespace

absl::StatusOr<std::vector<Subject>> ReadSubjects(
    Transaction& transaction, const v1::CompareRequest& request) {
  SubjectReader reader(transaction, request);
  RETURN_IF_ERROR(reader.LoadSeries());
  std::vector<Subject> subjects;
  for (const std::string& name : request.subjects()) {
    ASSIGN_OR_RETURN(subjects.emplace_back(), reader.Read(name));
  }
  return subjects;
}

}  // namespace samerig::history
