#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "coordinator/store/blob_store.h"
#include "coordinator/store/store.h"
#include "samerig/v1/batch.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::web {

// What pages may read of a running lab. Thread-safe, and each call may block.
class LabView {
 public:
  virtual ~LabView() = default;

  // Takes a whole token or its secret alone. Unauthenticated: it is unknown,
  // expired or revoked. PermissionDenied: its role may not read.
  virtual absl::StatusOr<v1::TokenInfo> CheckViewer(
      const std::string& token) = 0;

  // By name, with their calibrations.
  virtual absl::StatusOr<std::vector<v1::Machine>> Machines() = 0;
  // For 0, of every unfinished batch.
  virtual absl::StatusOr<v1::WhyResponse> Why(uint64_t batch) = 0;
  // An unfinished batch with its estimate and running jobs; else nothing.
  virtual absl::StatusOr<std::optional<v1::WatchResponse>> Progress(
      uint64_t batch) = 0;

  // To read from only: batches, reports, logs and, through coordinator/history,
  // history; and the files of artifacts.
  virtual store::Store& store() = 0;
  virtual store::BlobStore& blobs() = 0;

  // OK unless the store is failing.
  virtual absl::Status Health() = 0;
  // In Prometheus's text format.
  virtual std::string Metrics() = 0;
};

}  // namespace samerig::web
