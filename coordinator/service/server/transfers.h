// The streams of Upload and Download. They share a pool, on which each takes a
// step of a few milliseconds and then goes to the back of the queue. So one
// that is large, slow or stalled holds up no other, and one that is cancelled
// stops at its next step.
#pragma once

#include <absl/time/time.h>

#include <list>
#include <memory>
#include <mutex>

#include "common/loop/worker_pool.h"
#include "coordinator/service/server/call.h"
#include "coordinator/service/store/deltas.h"

namespace samerig::server {

struct TransferLimits {
  // The limit on compressed bytes in one call. A blob that is rebuilt from a
  // delta counts too.
  uint64_t max_upload_bytes = 0;
  // A stream holds memory and scratch files. When `crowd` streams are open, a
  // new one ends those that have waited `stall` for their clients.
  size_t crowd = 32;
  absl::Duration stall = absl::Minutes(2);
};

// Thread-safe. Finish every call and stop `pool` before destroying it.
class Transfers {
 public:
  Transfers(store::BlobStore& blobs, loop::WorkerPool& pool,
            const TransferLimits& limits)
      : blobs_(blobs), pool_(pool), limits_(limits), deltas_(blobs, pool) {}
  ~Transfers() { cleanup_pool_.Stop(); }

  // Neither blocks.
  void Upload(std::shared_ptr<Call> call);
  // The caller must already be authorized to read every blob in `request`.
  void Download(std::shared_ptr<Call> call, v1::DownloadRequest request);

  const store::Deltas& deltas() const { return deltas_; }

 private:
  class Stream;
  class UploadStream;
  class DownloadStream;

  void Start(std::unique_ptr<Stream> stream);

  store::BlobStore& blobs_;
  loop::WorkerPool& pool_;
  const TransferLimits limits_;
  // Destroys the streams. Removing a large half-written file can take seconds.
  loop::WorkerPool cleanup_pool_{2};
  store::Deltas deltas_;
  std::mutex mutex_;
  std::list<std::weak_ptr<Stream>> streams_;
};

}  // namespace samerig::server
