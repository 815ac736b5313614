// samerig history, compare and alias
#include <absl/strings/str_cat.h>

#include "common/base/clock.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/json/long_list.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/git/git.h"
#include "coordinator/report/history_formats.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

using Stub = v1::HistoryService::Stub;

// Parses a time or an age. A date with no time means the start of that day, or
// its last millisecond if `end` is set.
absl::StatusOr<int64_t> ParseMoment(const std::string& text, bool end) {
  absl::Time time;
  if (absl::ParseTime("%E4Y-%m-%d", text, &time, nullptr)) {
    if (end) time += absl::Hours(24) - absl::Milliseconds(1);
  } else if (absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ||
             absl::ParseTime("%E4Y-%m-%d%ET%H:%M:%E*S", text, &time, nullptr)) {
    // Times are printed in whole seconds, so include the whole second. A
    // printed time then matches its own point.
    if (end) time += absl::Milliseconds(999);
  } else if (const auto ago = ParseDuration(text); ago.ok()) {
    time = absl::FromUnixMillis(ReadClock().unix_ms) - *ago;
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text),
                     " is not a time; write 2025-08-04, 2025-08-04T01:59:20Z "
                     "or an age such as 30d"));
  }
  return std::max<int64_t>(absl::ToUnixMillis(time), 1);
}

// Merges the parts of a streamed answer.
template <typename Request, typename Response>
absl::StatusOr<Response> Gather(LabClient& lab,
                                std::unique_ptr<grpc::ClientReader<Response>> (
                                    Stub::*method)(grpc::ClientContext*,
                                                   const Request&),
                                const Request& request) {
  Response whole;
  RETURN_IF_ERROR(lab.Stream(method, request,
                             [&](const Response& part) {
                               whole.MergeFrom(part);
                               return absl::OkStatus();
                             },
                             {.begin = [&] { whole.Clear(); }}));
  return whole;
}

struct HistoryFlags {
  v1::ReadHistoryRequest request;
  int64_t last = 0;
  bool all = false;
  std::string format = "table";
};

// Calls `visit` on each series, and returns the responses' notes. After a
// broken connection it resumes from the last page.
absl::StatusOr<std::vector<std::string>> EachSeries(
    LabClient& lab, v1::ReadHistoryRequest request,
    absl::FunctionRef<void(const v1::Series&)> visit) {
  std::vector<std::string> notes;
  bool ended = false;
  RETURN_IF_ERROR(lab.Stream(
      &Stub::ReadHistory, request, [&](const v1::ReadHistoryResponse& page) {
        if (ended) return absl::OkStatus();
        for (const v1::Series& series : page.series()) visit(series);
        notes.insert(notes.end(), page.notes().begin(), page.notes().end());
        ended = page.has_next_page_token() && page.next_page_token().empty();
        if (!ended) request.set_page_token(page.next_page_token());
        return absl::OkStatus();
      }));
  return notes;
}

absl::StatusOr<int> History(Context& context, HistoryFlags& flags) {
  flags.request.set_last(flags.last);
  flags.request.set_all_metrics(flags.all);
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  const std::string format = context.json() ? "json" : flags.format;
  // Print nothing until the end, so that a partial answer cannot be mistaken
  // for a complete one.
  LongJsonList json("series", /*indent=*/true);
  std::string csv = report::HistoryCsvHeading();
  report::HistoryTable table;
  const auto add = [&](const v1::Series& series) {
    if (format == "json") {
      json.Add(report::SeriesJson(series));
    } else if (format == "csv") {
      csv += report::HistoryCsvRows(series);
    } else {
      table.Add(series);
    }
  };
  ASSIGN_OR_RETURN(const auto notes, EachSeries(*lab, flags.request, add));
  if (format == "json") {
    Print(std::move(json).Finish(Json::Object({{"notes", Json::List(notes)}})));
  } else if (format == "csv") {
    Print(csv);
  } else {
    Print(table.Render(UseColor()));
  }
  for (const std::string& note : notes) Note(note);
  return 0;
}

struct CompareFlags {
  v1::CompareRequest request;
  std::vector<std::string> subjects;
  bool all = false;
};

// Replaces subjects that are git tags or start with HEAD, which the lab does
// not know, by their commits. Returns whether it replaced any.
bool ReplaceGitNames(v1::CompareRequest& request) {
  bool replaced = false;
  for (std::string& subject : *request.mutable_subjects()) {
    const std::string name = subject.substr(subject.starts_with('@') ? 1 : 0);
    if (const auto commit =
            GitCommit(name.starts_with("HEAD") ? name : "refs/tags/" + name)) {
      subject = "commit:" + *commit;
      replaced = true;
    }
  }
  return replaced;
}

absl::StatusOr<int> Compare(Context& context, CompareFlags& flags) {
  if (flags.subjects.size() < 2) {
    return absl::InvalidArgumentError(
        "compare needs at least two things, as in `samerig compare b17 b18`");
  }
  v1::CompareRequest& request = flags.request;
  for (const auto& subject : flags.subjects) {
    request.add_subjects(ValidUtf8(subject));
  }
  request.set_all_metrics(flags.all);
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  auto comparison = Gather(*lab, &Stub::Compare, request);
  if (absl::IsNotFound(comparison.status()) && ReplaceGitNames(request)) {
    comparison = Gather(*lab, &Stub::Compare, request);
  }
  RETURN_IF_ERROR(comparison.status());
  if (context.json()) {
    PrintJson(report::ComparisonJson(*comparison, flags.subjects));
  } else {
    Print(report::ComparisonTable(*comparison, flags.subjects, UseColor()));
  }
  return 0;
}

struct AliasFlags {
  v1::SetAliasRequest request;
  bool remove = false;
};

absl::StatusOr<int> ListAliases(Context& context) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(const v1::ListAliasesResponse list,
                   lab->Call(&Stub::ListAliases, v1::ListAliasesRequest()));
  TextTable table({"old label", "new label"});
  Json aliases = Json::List();
  for (const auto& [old_label, label] : std::map<std::string, std::string>(
           list.aliases().begin(), list.aliases().end())) {
    table.Add({old_label, label});
    aliases.Add(Json::Object({{"old", old_label}, {"new", label}}));
  }
  return Show(context, Json::Object({{"aliases", std::move(aliases)}}), table,
              "No aliases. `samerig alias OLD NEW` makes one.");
}

absl::StatusOr<int> Alias(Context& context, const AliasFlags& flags) {
  const std::string& old_label = flags.request.old_label();
  const std::string& label = flags.request.new_label();
  if (old_label.empty() && label.empty() && !flags.remove) {
    return ListAliases(context);
  }
  if (old_label.empty() || flags.remove != label.empty()) {
    return absl::InvalidArgumentError(
        "write `samerig alias OLD NEW`, or `samerig alias --remove OLD`");
  }
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(const v1::SetAliasResponse set,
                   lab->Call(&Stub::SetAlias, flags.request));
  return Done(context,
              Json::Object({{"old", old_label},
                            {"new", Json::If(!flags.remove, label)},
                            {"points", set.points()}}),
              flags.remove
                  ? absl::StrCat(Quote(old_label), " stands alone again.")
                  : absl::StrCat(Quote(old_label), " is now ", Quote(label),
                                 ", and brings ", Count(set.points(), "point"),
                                 " of history."));
}

}  // namespace

Action DefineHistory(flags::Command& command) {
  auto flags = std::make_shared<HistoryFlags>();
  v1::ReadHistoryRequest& request = flags->request;
  command.details =
      "Each run adds one point to the series of its suite, label, metric, "
      "target, device model and branch, in commit order. A step's cause is the "
      "workload or the environment when it coincides with a change of those, "
      "and the code only between two commits.";
  command.Option("REGEX", "", "Matches labels anywhere. Without it, all do.",
                 SetUtf8(request.mutable_pattern()));
  command.Option("--branch", "BRANCH", "Only this branch.",
                 SetUtf8(request.mutable_branch()));
  command.Option("--target", "NAME", "Only this target.",
                 SetUtf8(request.mutable_target()));
  command.Option("--device-model", "MODEL", "Only this model of device.",
                 SetUtf8(request.mutable_device_model()));
  command.Option("--machine", "NAME", "Only what this machine measured.",
                 SetUtf8(request.mutable_machine()));
  command.Option("--metric", "NAME", "Only this metric.",
                 SetUtf8(request.mutable_metric()));
  command.Option("--suite", "NAME", "Only this suite's benchmarks.",
                 SetUtf8(request.mutable_suite()));
  command.Option("--tag", "TAG", "Only benchmarks with this tag.",
                 SetUtf8(request.mutable_tag()));
  command.Option("--since", "TIME",
                 "From a date in UTC, or an age such as 30d.",
                 [flags](const std::string& text) {
                   ASSIGN_OR_RETURN(const int64_t ms, ParseMoment(text, false));
                   flags->request.set_since_ms(ms);
                   return absl::OkStatus();
                 });
  command.Option("--until", "TIME", "Up to and including this date or age.",
                 [flags](const std::string& text) {
                   ASSIGN_OR_RETURN(const int64_t ms, ParseMoment(text, true));
                   flags->request.set_until_ms(ms);
                   return absl::OkStatus();
                 });
  command.Integer("--last", "Only so many of each series' latest points.",
                  &flags->last, 0, 1'000'000);
  command.Switch("--all", "Also the built-in metrics that do not gate.",
                 &flags->all);
  command.Choice("--format", "FORMAT", "How to print it.",
                 {"table", "csv", "json"}, &flags->format);
  command.Example("samerig history gemm --branch main --since 90d");
  command.Example("samerig history . --format csv > history.csv");
  return [flags](Context& context) { return History(context, *flags); };
}

Action DefineCompare(flags::Command& command) {
  auto flags = std::make_shared<CompareFlags>();
  command.details =
      "Each subject is a batch, a run's name, a commit, a target or a branch, "
      "tried in that order; batch:, run:, commit:, target: or branch: before "
      "it "
      "says which. Changes are from the first. The values were not measured in "
      "pairs, so nothing gets a verdict and the exit code is 0.";
  command.Positionals("SUBJECT", "Two or more.", &flags->subjects).Required();
  command.Option("--filter", "REGEX", "Only labels that match.",
                 SetUtf8(flags->request.mutable_pattern()));
  command.Option("--target", "NAME", "Only this target's results.",
                 SetUtf8(flags->request.mutable_target()));
  command.Option("--branch", "BRANCH", "Take commits and targets from it.",
                 SetUtf8(flags->request.mutable_branch()));
  command.Switch("--all", "Also the built-in metrics that do not gate.",
                 &flags->all);
  command.Example("samerig compare b17 b18");
  command.Example(
      "samerig compare level_zero level_zero_v2 cuda --filter gemm");
  return [flags](Context& context) { return Compare(context, *flags); };
}

Action DefineAlias(flags::Command& command) {
  auto flags = std::make_shared<AliasFlags>();
  command.details =
      "The two labels then share one history, and a base that prints the old "
      "one is compared with a candidate that prints the new. With no labels, "
      "it "
      "lists the aliases.";
  command.Option("OLD", "", "The label as it was.",
                 SetUtf8(flags->request.mutable_old_label()));
  command.Option("NEW", "", "The label as it is now.",
                 SetUtf8(flags->request.mutable_new_label()));
  command.Switch("--remove", "Undo the alias of OLD.", &flags->remove);
  command.Example("samerig alias gemm blas/gemm");
  return [flags](Context& context) { return Alias(context, *flags); };
}

}  // namespace samerig::cli
