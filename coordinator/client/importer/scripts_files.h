// Reads the result files and dashboard data of the intel/llvm benchmark
// scripts.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>

#include "common/base/file.h"
#include "samerig/v1/history.pb.h"

namespace samerig::importer {

// The results that hold no measurement, such as failed ones.
struct LeftOut {
  size_t count = 0;
  // The label of the first such result, and why it was left out.
  std::string first;
};

// Receives each run. If it returns an error, reading stops with that error.
using TakeRun = absl::FunctionRef<absl::Status(v1::ImportedRun)>;

// The file is one run, encoded once or twice; a list of runs; an object with
// `runs` or `benchmarkRuns`; or a data.js. Its name supplies the name and date
// of a run that lacks them. InvalidArgument says what is wrong, and where; no
// run of such a file is taken.
absl::StatusOr<LeftOut> ReadScriptsFile(const Path& path, TakeRun take);

}  // namespace samerig::importer
