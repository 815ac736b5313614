// From flags to a queued batch:
//
//   ASSIGN_OR_RETURN(Draft draft, DraftBatch(flags, context.words()));
//   ASSIGN_OR_RETURN(LabClient* lab, context.Connect(LabUse::kMeasure));
//   ASSIGN_OR_RETURN(v1::BatchSpec spec, UploadDraft(*lab, std::move(draft)));
//   ASSIGN_OR_RETURN(v1::SubmitResponse submitted, Submit(*lab, spec));
#pragma once

#include "coordinator/client/submit/batch_flags.h"
#include "coordinator/client/submit/sides.h"
#include "coordinator/client/submit/sources.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

// A batch whose flags are checked and whose folders are scanned. Its stored
// builds are not looked up yet, and nothing is uploaded.
struct Draft {
  v1::BatchSpec spec;
  Sources sources;
  SideBuilder builder;
};

// Expands the suites, runs --build and scans the folders, all without a lab.
// Any error is one that the user must fix.
absl::StatusOr<Draft> DraftBatch(const BatchFlags& flags,
                                 const std::vector<std::string>& words);

// The words of --profile, split as a shell does. Every `$` is left for the
// agent to fill in.
absl::StatusOr<std::vector<std::string>> SplitProfile(const std::string& text);

// Looks up the draft's stored builds, uploads its folders, and returns the spec
// to submit.
absl::StatusOr<v1::BatchSpec> UploadDraft(LabClient& lab, Draft draft);

// Queues the batch once, however often the call must be repeated, and says so
// on stderr.
absl::StatusOr<v1::SubmitResponse> Submit(LabClient& lab, v1::BatchSpec spec);

}  // namespace samerig::cli
