// samerig batches, status and why
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/submit/progress.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/lab_json.h"
#include "coordinator/report/names.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

using report::Indent;
using report::Word;

constexpr int kJobsNamed = 5;

struct ListFlags {
  int64_t limit = 20;
  uint64_t before = 0;
  std::string owner;
  std::string branch;
  bool running = false;
};

// The batch's name, or else the arguments of the command that submitted it.
std::string Title(const v1::BatchSpec& spec) {
  const auto& words = spec.command_line();
  if (!spec.name().empty() || words.empty()) return spec.name();
  return ShellJoin(std::vector<std::string>(words.begin() + 1, words.end()));
}

absl::StatusOr<int> ListBatches(Context& context, const ListFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::ListBatchesRequest request;
  request.set_limit(flags.limit);
  request.set_before(flags.before);
  request.set_owner(ValidUtf8(flags.owner));
  request.set_branch(ValidUtf8(flags.branch));
  request.set_only_running(flags.running);
  ASSIGN_OR_RETURN(const v1::ListBatchesResponse list,
                   lab->Call(&v1::BatchService::Stub::ListBatches, request));
  TextTable table({"batch", "outcome", ">jobs", "submitted", "owner", "branch",
                   "commit", "name"});
  for (const v1::Batch& batch : list.batches()) {
    table.Add({BatchName(batch.id()), Word(batch.outcome()),
               absl::StrCat(batch.done(), "/", batch.jobs()),
               FormatTime(batch.submitted_ms()), batch.owner(),
               batch.spec().branch(), batch.spec().commit().substr(0, 12),
               Title(batch.spec())});
  }
  return Show(context,
              Json::Object(
                  {{"batches", Json::List(list.batches(), report::BatchJson)}}),
              table, "No batches. `samerig run` makes one.");
}

// What has gone wrong for a job so far.
std::string WhatWentWrong(const v1::Job& job) {
  std::vector<std::string> parts;
  if (!job.outcome().failures().empty())
    parts.push_back("failure: " + Word(job.outcome().failures(0).kind()));
  if (std::ranges::count(job.outcome().results(), v1::VERDICT_REGRESSED,
                         &v1::Result::verdict) != 0)
    parts.emplace_back("regressed");
  if (!job.retries().empty())
    parts.push_back("retried: " + *job.retries().rbegin());
  return absl::StrJoin(parts, "; ");
}

absl::StatusOr<int> Status(Context& context, uint64_t id) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(const v1::Report report, FetchReport(*lab, id));
  const v1::Batch& batch = report.batch();
  if (context.json()) {
    Json json = report::BatchJson(batch);
    json.Set("jobs", Json::List(report.jobs(), report::JobJson));
    PrintJson(json);
    return 0;
  }
  Print(absl::StrCat(BatchName(id), " ", Word(batch.outcome()), ": ",
                     DescribeProgress(batch), "\n"));
  for (const std::string& reason : batch.reasons()) Print(Indent(reason, "  "));
  TextTable table({"job", "target", "state", "machine", "devices", ">attempt",
                   ">time", ""});
  for (const v1::Job& job : report.jobs()) {
    const double seconds = job.outcome().seconds();
    table.Add({job.spec().name(), job.spec().target(), Word(job.state()),
               job.machine(), absl::StrJoin(job.devices(), ","),
               job.attempt() > 1 ? absl::StrCat(job.attempt()) : "",
               seconds > 0 ? HumanDuration(absl::Seconds(seconds)) : "",
               WhatWentWrong(job)});
  }
  Print("\n");
  Print(table);
  return 0;
}

std::string DescribeWaiting(const v1::Waiting& waiting) {
  const auto& jobs = waiting.jobs();
  const int named = std::min(jobs.size(), kJobsNamed);
  const int more = static_cast<int>(waiting.count()) - named;
  TextTable machines({"", ""});
  for (const v1::Waiting::PassedOver& over : waiting.machines())
    machines.Add({over.machine(), over.reason()});
  return absl::StrCat(
      Printable(absl::StrCat(
          BatchName(waiting.batch()), " on ", waiting.target(), ": ",
          absl::StrJoin(jobs.begin(), jobs.begin() + named, ", "),
          more > 0 ? absl::StrCat(" and ", more, " more") : "")),
      "\n", Indent(waiting.summary(), "  "), machines.Render(false, "    "));
}

absl::StatusOr<int> Why(Context& context, uint64_t id) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::WhyRequest request;
  request.set_batch(id);
  ASSIGN_OR_RETURN(const v1::WhyResponse why,
                   lab->Call(&v1::BatchService::Stub::Why, request));
  if (context.json()) {
    PrintJson(Json::Object(
        {{"waiting", Json::List(why.waiting(), report::WaitingJson)}}));
    return 0;
  }
  for (const v1::Waiting& waiting : why.waiting())
    Print(DescribeWaiting(waiting));
  if (why.waiting().empty()) Print("No job is waiting.\n");
  return 0;
}

}  // namespace

Action DefineBatches(flags::Command& command) {
  auto flags = std::make_shared<ListFlags>();
  command.Integer("--limit", "How many.", &flags->limit, 1, 10000);
  command.Option("--before", "BATCH", "Only those older than this one.",
                 [flags](const std::string& text) {
                   ASSIGN_OR_RETURN(flags->before, ParseBatchName(text));
                   return absl::OkStatus();
                 });
  command.Text("--owner", "NAME", "Only those that this token submitted.",
               &flags->owner);
  command.Text("--branch", "BRANCH", "Only this branch's.", &flags->branch);
  command.Switch("--running", "Only those that have not ended.",
                 &flags->running);
  command.Example("samerig batches --branch main --limit 5");
  return [flags](Context& context) { return ListBatches(context, *flags); };
}

Action DefineStatus(flags::Command& command) {
  auto batch = std::make_shared<uint64_t>();
  command.details = "Exits 0 whatever the batch's outcome.";
  DefineBatchName(command, batch.get()).Required();
  command.Example("samerig status b17");
  return [batch](Context& context) { return Status(context, *batch); };
}

Action DefineWhy(flags::Command& command) {
  auto batch = std::make_shared<uint64_t>();
  command.details =
      "Lists each machine that was passed over, and for what. With no batch, "
      "it covers the whole queue.";
  DefineBatchName(command, batch.get());
  command.Example("samerig why b17");
  return [batch](Context& context) { return Why(context, *batch); };
}

}  // namespace samerig::cli
