// samerig run, submit, wait, report and cancel
#include <absl/strings/str_cat.h>

#include "common/base/ids.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/output.h"
#include "coordinator/client/submit/progress.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/formats.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

constexpr char kExitCodes[] =
    "Exits 0 if it passed, 1 if it regressed, 2 on bad usage or input, 3 if "
    "something did not run, and 4 if it is undecided and not safe to pass.";

struct RunFlags {
  BatchFlags batch;
  OutputFlags output;
};

struct ReportFlags {
  uint64_t batch = 0;
  OutputFlags output;
};

absl::StatusOr<int> Run(Context& context, const RunFlags& flags) {
  RETURN_IF_ERROR(CheckOutput(context, flags.output));
  ASSIGN_OR_RETURN(Draft draft, DraftBatch(flags.batch, context.words()));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(v1::BatchSpec spec, UploadDraft(*lab, std::move(draft)));
  ASSIGN_OR_RETURN(const v1::Batch batch, SubmitAndWait(*lab, std::move(spec)));
  return OutputReport(context, *lab, batch.id(), flags.output);
}

absl::StatusOr<int> SubmitOnly(Context& context, const BatchFlags& flags) {
  ASSIGN_OR_RETURN(Draft draft, DraftBatch(flags, context.words()));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kRealLab));
  ASSIGN_OR_RETURN(v1::BatchSpec spec, UploadDraft(*lab, std::move(draft)));
  ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                   Submit(*lab, std::move(spec)));
  Json json = report::BatchJson(submitted.batch());
  json.Set("repeated", submitted.repeated());
  json.Set("warnings", Json::List(submitted.warnings()));
  Print(context.json() ? json.Dump()
                       : BatchName(submitted.batch().id()) + "\n");
  return 0;
}

absl::StatusOr<int> Cancel(Context& context, uint64_t id) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::CancelRequest request;
  request.set_batch(id);
  ASSIGN_OR_RETURN(const v1::CancelResponse response,
                   lab->Call(&v1::BatchService::Stub::Cancel, request));
  const v1::Batch& batch = response.batch();
  return Done(context, report::BatchJson(batch),
              absl::StrCat(BatchName(id), " ", DescribeCancelled(batch), "."));
}

}  // namespace

Action DefineRun(flags::Command& command) {
  auto flags = std::make_shared<RunFlags>();
  command.details = absl::StrCat(kExitCodes, " Ctrl-C cancels the batch.");
  DefineBatch(command, &flags->batch);
  DefineOutput(command, &flags->output);
  command.Example("samerig run kernels.yaml --base old --candidate new");
  command.Example(
      "samerig run --base old --candidate new -- ./app --size 1024");
  command.Example(
      "# Two settings of one build\n"
      "samerig run --candidate . --base-env N=1 --candidate-env N=4 -- ./app");
  return [flags](Context& context) { return Run(context, *flags); };
}

Action DefineSubmit(flags::Command& command) {
  auto flags = std::make_shared<BatchFlags>();
  command.details = "Once the id is printed, the batch is on the lab's disk.";
  DefineBatch(command, flags.get());
  command.Example(
      "batch=$(samerig submit kernels.yaml --base @merge-base:main --candidate "
      "build)");
  return [flags](Context& context) { return SubmitOnly(context, *flags); };
}

Action DefineWait(flags::Command& command) {
  auto flags = std::make_shared<ReportFlags>();
  command.details =
      absl::StrCat(kExitCodes, " Ctrl-C leaves the batch running.");
  DefineBatchName(command, &flags->batch).Required();
  DefineOutput(command, &flags->output);
  command.Example("samerig wait b17 --output json=results.json");
  return [flags](Context& context) -> absl::StatusOr<int> {
    RETURN_IF_ERROR(CheckOutput(context, flags->output));
    ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
    RETURN_IF_ERROR(
        Wait(*lab, flags->batch, OnInterrupt::kLeaveRunning).status());
    return OutputReport(context, *lab, flags->batch, flags->output);
  };
}

Action DefineReport(flags::Command& command) {
  auto flags = std::make_shared<ReportFlags>();
  command.details =
      absl::StrCat(kExitCodes, " A batch that is still running exits 3.");
  DefineBatchName(command, &flags->batch).Required();
  DefineOutput(command, &flags->output);
  command.Example("samerig report b17 --format json");
  return [flags](Context& context) -> absl::StatusOr<int> {
    RETURN_IF_ERROR(CheckOutput(context, flags->output));
    ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
    return OutputReport(context, *lab, flags->batch, flags->output);
  };
}

Action DefineCancel(flags::Command& command) {
  auto batch = std::make_shared<uint64_t>();
  command.details = "Its finished jobs keep their results.";
  DefineBatchName(command, batch.get()).Required();
  command.Example("samerig cancel b17");
  return [batch](Context& context) { return Cancel(context, *batch); };
}

}  // namespace samerig::cli
