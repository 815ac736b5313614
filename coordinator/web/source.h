#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "samerig/v1/batch.pb.h"
#include "samerig/v1/files.pb.h"
#include "samerig/v1/history.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::web {

// What the dashboard's pages may read from a lab. The coordinator implements it
// directly, and `samerig dashboard` over RPC. Thread-safe, and each call may
// block.
class Source {
 public:
  using LogSink = absl::FunctionRef<void(const v1::ReadLogsResponse&)>;

  virtual ~Source() = default;

  // By name, with their calibrations.
  virtual absl::StatusOr<std::vector<v1::Machine>> Machines() = 0;
  // Why the batch's jobs are waiting. A `batch` of 0 means every unfinished
  // one.
  virtual absl::StatusOr<v1::WhyResponse> Why(uint64_t batch) = 0;

  virtual absl::StatusOr<std::vector<v1::Batch>> Batches(
      const v1::ListBatchesRequest& request) = 0;
  // The batch and, until it has ended, its estimate and running jobs.
  virtual absl::StatusOr<v1::WatchResponse> Progress(uint64_t batch) = 0;
  // The batch's report, without its blocks.
  virtual absl::StatusOr<v1::Report> Report(uint64_t batch) = 0;
  // Gives `sink` each piece that is stored so far, once.
  virtual absl::Status Logs(const v1::ReadLogsRequest& request,
                            LogSink sink) = 0;

  virtual absl::StatusOr<v1::Tree> Tree(const std::string& digest) = 0;
  // The content of one file of that tree.
  virtual absl::StatusOr<std::string> File(const std::string& tree,
                                           const std::string& digest) = 0;

  // Returns one page of history.
  virtual absl::StatusOr<v1::ReadHistoryResponse> History(
      const v1::ReadHistoryRequest& request) = 0;
  virtual absl::StatusOr<v1::ListBranchesResponse> Branches(
      const v1::ListBranchesRequest& request) = 0;
  virtual absl::StatusOr<v1::ListAliasesResponse> Aliases(
      const v1::ListAliasesRequest& request) = 0;

  virtual absl::StatusOr<v1::ListProjectsResponse> Projects() = 0;
  virtual absl::StatusOr<v1::ListRegressionsResponse> Regressions(
      const v1::ListRegressionsRequest& request) = 0;
  virtual absl::StatusOr<v1::Regression> Regression(uint64_t id) = 0;
  virtual absl::StatusOr<v1::ListImprovementsResponse> Improvements(
      const v1::ListImprovementsRequest& request) = 0;
};

// One project of a lab.
struct Project {
  // Returns a request that is empty except for this project's name.
  template <typename Request>
  Request Ask() const {
    Request request;
    request.set_project(name);
    return request;
  }

  Source& source;
  std::string name;
};

}  // namespace samerig::web
