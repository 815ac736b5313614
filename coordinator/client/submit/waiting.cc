#include "coordinator/client/submit/waiting.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/progress.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

using Batches = v1::BatchService::Stub;

// The deadline for calls that a user is waiting on, which are not retried.
constexpr absl::Duration kShortDeadline = absl::Seconds(5);

class Watcher {
 public:
  Watcher(LabClient& lab, uint64_t batch, bool announce)
      : lab_(lab), batch_(batch), announce_(announce) {}

  absl::StatusOr<v1::Batch> Run() {
    v1::WatchRequest request;
    request.set_batch(batch_);
    const absl::Status status = lab_.Stream(
        &Batches::Watch, request,
        [&](v1::WatchResponse& response) {
          const std::lock_guard lock(mutex_);
          progress_.Update(std::move(response), Elapsed());
          if (std::exchange(announce_, false) &&
              progress_.batch().outcome() == v1::OUTCOME_RUNNING) {
            Note(absl::StrCat("Waiting for ", BatchName(batch_), ": ",
                              DescribeProgress(progress_.batch())));
          }
          return absl::OkStatus();
        },
        {.patience = kLongPatience, .tick = [&] { return Tick(); }});
    ShowProgress("");
    RETURN_IF_ERROR(status);
    return progress_.batch();
  }

 private:
  absl::Duration Elapsed() const { return ReadClock().steady - start_; }

  absl::Status Tick() {
    const std::lock_guard lock(mutex_);
    const absl::Duration now = Elapsed();
    if (progress_.TimeToAskWhy(now)) TellWhy();
    if (live_) {
      ShowProgress(progress_.LiveLine(now));
    } else if (const auto line = progress_.PlainLine(now)) {
      Note(*line);
    }
    return absl::OkStatus();
  }

  // Says why jobs are waiting, only once for each target.
  void TellWhy() {
    v1::WhyRequest request;
    request.set_batch(batch_);
    const auto why =
        lab_.connection().Call(&Batches::Why, request, kShortDeadline);
    if (!why.ok()) return;
    for (const v1::Waiting& waiting : why->waiting()) {
      if (!explained_.insert(waiting.target()).second) continue;
      std::string text =
          absl::StrCat(BatchName(batch_), " waits on ", waiting.target(), ": ",
                       waiting.summary());
      if (waiting.machines_size() == 1) {
        absl::StrAppend(&text, " (", waiting.machines(0).machine(), ": ",
                        waiting.machines(0).reason(), ")");
      }
      Note(text);
    }
  }

  LabClient& lab_;
  const uint64_t batch_;
  // Whether to print the batch's progress when the first response arrives.
  bool announce_;
  const absl::Duration start_ = ReadClock().steady;
  const bool live_ = TerminalWidth(STDERR_FILENO) != 0 && !InCi();
  std::mutex mutex_;
  Progress progress_;
  std::set<std::string> explained_;
};

std::string StillRunning(uint64_t batch) {
  const std::string name = BatchName(batch);
  return absl::StrCat("`samerig wait ", name,
                      "` waits for it, and `samerig "
                      "cancel ",
                      name, "` stops it");
}

// Cancels the batch or leaves it running, and returns a message that says so.
std::string Abandon(LabClient& lab, uint64_t batch, OnInterrupt on_interrupt) {
  const std::string name = BatchName(batch);
  if (on_interrupt == OnInterrupt::kLeaveRunning)
    return absl::StrCat(name, " carries on: ", StillRunning(batch));
  v1::CancelRequest request;
  request.set_batch(batch);
  const auto reply =
      lab.connection().Call(&Batches::Cancel, request, kShortDeadline);
  if (!reply.ok()) {
    return absl::StrCat(name, " could not be cancelled (",
                        reply.status().message(), "): ", StillRunning(batch));
  }
  return absl::StrCat(name, " ", DescribeCancelled(reply->batch()),
                      "; `samerig report ", name, "` shows what was measured");
}

}  // namespace

absl::StatusOr<v1::Batch> Wait(LabClient& lab, uint64_t batch,
                               OnInterrupt on_interrupt) {
  const CatchInterrupts catching;
  absl::StatusOr<v1::Batch> ended =
      Watcher(lab, batch,
              /*announce=*/on_interrupt == OnInterrupt::kLeaveRunning)
          .Run();
  if (Interrupted()) {
    return absl::CancelledError("interrupted; " +
                                Abandon(lab, batch, on_interrupt));
  }
  if (!rpc::IsTransient(ended.status())) return ended;
  return absl::UnavailableError(
      absl::StrCat(ended.status().message(), "\n", BatchName(batch),
                   " is kept by the lab: ", StillRunning(batch)));
}

absl::StatusOr<v1::Batch> SubmitAndWait(LabClient& lab, v1::BatchSpec spec) {
  const CatchInterrupts catching;
  ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                   Submit(lab, std::move(spec)));
  return Wait(
      lab, submitted.batch().id(),
      submitted.repeated() ? OnInterrupt::kLeaveRunning : OnInterrupt::kCancel);
}

absl::StatusOr<v1::Report> FetchReport(LabClient& lab, uint64_t batch,
                                       bool with_blocks,
                                       const std::string& benchmark) {
  v1::GetReportRequest request;
  request.set_batch(batch);
  request.set_with_blocks(with_blocks);
  request.set_benchmark(ValidUtf8(benchmark));
  v1::Report report;
  RETURN_IF_ERROR(lab.Stream(&Batches::GetReport, request,
                             [&](const v1::GetReportResponse& response) {
                               report.MergeFrom(response.report());
                               return absl::OkStatus();
                             },
                             {.begin = [&] { report.Clear(); }}));
  return report;
}

}  // namespace samerig::cli
