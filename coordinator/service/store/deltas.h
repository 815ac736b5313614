// The cache of deltas for downloads. A delta encodes a blob against an older
// one, its reference. Each is made once, or arrives with an upload, and is then
// kept in a scratch file for all clients that have that reference.
#pragma once

#include <absl/status/statusor.h>

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/loop/worker_pool.h"
#include "coordinator/service/store/blob_file.h"

namespace samerig::store {

// One delta. One thread at a time writes it, while any may be reading it.
class Delta {
 public:
  explicit Delta(BlobStore& store) : file_(store) {}

  // Sets the proof that a reader must present to show that it has the
  // reference.
  void Begin(std::string proof);
  absl::Status Append(const v1::Chunk& chunk);
  // A delta that ends before a `last` chunk has failed.
  void End();

  uint64_t bytes() const;

 private:
  friend class DeltaReader;
  friend class Deltas;

  void Wake(std::unique_lock<std::mutex> lock);

  ScratchFile file_;
  mutable std::mutex mutex_;
  std::string proof_;
  uint64_t bytes_ = 0;
  bool ended_ = false;
  std::vector<loop::Task> waiting_;
  std::atomic<int> readers_ = 0;
};

// One download's place in a delta. Not thread-safe.
class DeltaReader {
 public:
  DeltaReader(std::shared_ptr<Delta> delta, std::string proof);
  DeltaReader(const DeltaReader&) = delete;
  DeltaReader& operator=(const DeltaReader&) = delete;
  ~DeltaReader();

  // The next chunk, with no `digest` or `reference`; nothing if it is not made
  // yet. An error means that the rest will never come.
  absl::StatusOr<std::optional<v1::Chunk>> Next();
  // Runs `then`, which must not block, when Next may have something new.
  void Await(loop::Task then);

 private:
  const std::shared_ptr<Delta> delta_;
  const std::string proof_;
  Fd file_;
  uint64_t offset_ = 0;
};

// Thread-safe. Stop `pool` before destroying it.
class Deltas {
 public:
  // Past either limit, the least recently used deltas are dropped.
  static constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
  static constexpr size_t kMaxCount = 20'000;

  Deltas(BlobStore& store, loop::WorkerPool& pool,
         uint64_t max_bytes = kMaxBytes)
      : store_(store), pool_(pool), max_bytes_(max_bytes) {}
  ~Deltas();

  // Returns a reader of the delta from `reference` to the blob `digest`. A
  // delta that is not cached is made in short steps on the pool, for as long as
  // it has a reader.
  std::unique_ptr<DeltaReader> Read(const std::string& digest,
                                    const v1::Reference& reference);
  // Caches an uploaded delta, which must be complete and verified to give the
  // blob `digest`.
  void Keep(const std::string& digest, const v1::Reference& reference,
            std::shared_ptr<Delta> delta);

  // How many deltas it has begun to make.
  uint64_t made() const;

 private:
  class Maker;

  struct Entry {
    std::shared_ptr<Delta> delta;
    // Its place in `by_use_`, once it is whole.
    std::optional<std::list<std::string>::iterator> use;
  };
  // A maker takes up to 40 MB, so only a few work at once.
  struct Lane {
    size_t free = 2;
    std::deque<std::shared_ptr<Maker>> waiting;
  };

  void Step(const std::shared_ptr<Maker>& maker);
  // These need `mutex_`.
  void StartMakers(Lane& lane);
  void NoteWhole(const std::string& key, Entry& entry);

  BlobStore& store_;
  loop::WorkerPool& pool_;
  const uint64_t max_bytes_;

  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::list<std::string> by_use_;
  uint64_t bytes_ = 0;
  uint64_t made_ = 0;
  // Two queues, so that a small file never waits for a large one.
  Lane small_;
  Lane large_;
};

}  // namespace samerig::store
