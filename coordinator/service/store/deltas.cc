#include "coordinator/service/store/deltas.h"

#include <absl/strings/str_cat.h>

#include "common/base/status.h"
#include "common/files/delta.h"

namespace samerig::store {
namespace {

// A delta whose reference or stored blob is larger waits in a lane of its own,
// so that it cannot hold up small ones.
constexpr uint64_t kLargeBytes = 64 << 20;

std::string KeyOf(const std::string& digest, const v1::Reference& reference) {
  return absl::StrCat(digest, " ", reference.size(), " ", reference.digest());
}

}  // namespace

void Delta::Begin(std::string proof) {
  std::unique_lock lock(mutex_);
  proof_ = std::move(proof);
  Wake(std::move(lock));
}

// The file holds each chunk after its size.
absl::Status Delta::Append(const v1::Chunk& chunk) {
  v1::Chunk bare;
  bare.set_data(chunk.data());
  bare.set_last(chunk.last());
  *bare.mutable_spans() = chunk.spans();
  bare.DiscardUnknownFields();
  const uint32_t size = bare.ByteSizeLong();
  std::string record(reinterpret_cast<const char*>(&size), sizeof(size));
  bare.AppendToString(&record);
  RETURN_IF_ERROR(file_.Append(record));
  std::unique_lock lock(mutex_);
  bytes_ += record.size();
  Wake(std::move(lock));
  return absl::OkStatus();
}

void Delta::End() {
  file_.Close();
  std::unique_lock lock(mutex_);
  ended_ = true;
  Wake(std::move(lock));
}

uint64_t Delta::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

void Delta::Wake(std::unique_lock<std::mutex> lock) {
  const std::vector<loop::Task> woken = std::exchange(waiting_, {});
  lock.unlock();
  for (const loop::Task& task : woken) task();
}

DeltaReader::DeltaReader(std::shared_ptr<Delta> delta, std::string proof)
    : delta_(std::move(delta)), proof_(std::move(proof)) {
  ++delta_->readers_;
}

DeltaReader::~DeltaReader() { --delta_->readers_; }

absl::StatusOr<std::optional<v1::Chunk>> DeltaReader::Next() {
  {
    const std::scoped_lock lock(delta_->mutex_);
    // Compare digests of the proofs, so that the time taken reveals nothing
    // about the right proof.
    if (offset_ == 0 && !delta_->proof_.empty() &&
        Digest(proof_) != Digest(delta_->proof_)) {
      return absl::PermissionDeniedError("the reference is not held");
    }
    if (offset_ == delta_->bytes_) {
      if (delta_->ended_) return absl::AbortedError("the delta has failed");
      return std::nullopt;
    }
  }
  if (!file_.valid()) {
    ASSIGN_OR_RETURN(file_, OpenFile(delta_->file_.path(), O_RDONLY));
  }
  uint32_t size = 0;
  ASSIGN_OR_RETURN(
      size_t read,
      ReadUpTo(file_.get(), reinterpret_cast<char*>(&size), sizeof(size)));
  const auto damaged = [] { return absl::DataLossError("a delta is damaged"); };
  offset_ += sizeof(size) + size;
  if (read != sizeof(size) || offset_ > delta_->bytes()) return damaged();
  std::string record(size, '\0');
  ASSIGN_OR_RETURN(read, ReadUpTo(file_.get(), record.data(), size));
  v1::Chunk chunk;
  if (read != size || !chunk.ParseFromString(record)) return damaged();
  return chunk;
}

void DeltaReader::Await(loop::Task then) {
  std::unique_lock lock(delta_->mutex_);
  delta_->waiting_.push_back(std::move(then));
  if (offset_ < delta_->bytes_ || delta_->ended_) delta_->Wake(std::move(lock));
}

// Unpacks and indexes the reference, and then encodes the blob.
class Deltas::Maker {
 public:
  Maker(BlobStore& store, std::string digest, v1::Reference reference,
        std::shared_ptr<Delta> delta, Lane& lane)
      : store_(store),
        digest_(std::move(digest)),
        named_(std::move(reference)),
        delta_(std::move(delta)),
        lane_(lane) {}

  // Does one short step, and returns whether the delta is complete.
  absl::StatusOr<bool> Step() {
    if (!reference_) RETURN_IF_ERROR(Open());
    if (reference_->whole()) return EncodeSome();
    RETURN_IF_ERROR(reference_->UnpackSome([&](absl::string_view bytes) {
      encoder_->Index(bytes);
      return absl::OkStatus();
    }));
    // Called even while the proof is empty, because waking the readers lets
    // those whose clients have left be destroyed.
    delta_->Begin(reference_->proof());
    return false;
  }

  std::string key() const { return KeyOf(digest_, named_); }
  Delta& delta() const { return *delta_; }
  Lane& lane() const { return lane_; }

 private:
  absl::Status Open() {
    ASSIGN_OR_RETURN(reference_, UnpackedReference::Open(store_, named_));
    encoder_ =
        std::make_unique<files::DeltaEncoder>(reference_->fd(), named_.size());
    ASSIGN_OR_RETURN(blob_,
                     store_.NewReader(digest_, [this](absl::string_view bytes) {
                       absl::StrAppend(&unencoded_, bytes);
                       return absl::OkStatus();
                     }));
    return absl::OkStatus();
  }

  absl::StatusOr<bool> EncodeSome() {
    ASSIGN_OR_RETURN(const v1::Chunk stored, blob_->Next());
    absl::string_view rest = unencoded_;
    bool whole = false;
    while (!whole &&
           (stored.last() || rest.size() > files::DeltaEncoder::kPieceBytes)) {
      const auto piece = rest.substr(0, files::DeltaEncoder::kPieceBytes);
      rest.remove_prefix(piece.size());
      whole = rest.empty();
      ASSIGN_OR_RETURN(v1::Chunk chunk, encoder_->Encode(piece));
      chunk.set_last(whole);
      RETURN_IF_ERROR(delta_->Append(chunk));
    }
    unencoded_.erase(0, unencoded_.size() - rest.size());
    return whole;
  }

  BlobStore& store_;
  const std::string digest_;
  const v1::Reference named_;
  const std::shared_ptr<Delta> delta_;
  Lane& lane_;
  std::unique_ptr<UnpackedReference> reference_;
  std::unique_ptr<files::DeltaEncoder> encoder_;
  std::unique_ptr<BlobReader> blob_;
  std::string unencoded_;
};

// Ending each delta breaks a reference cycle: a waiting reader holds its delta,
// which holds the reader's task.
Deltas::~Deltas() {
  for (const auto& [key, entry] : entries_) entry.delta->End();
}

std::unique_ptr<DeltaReader> Deltas::Read(const std::string& digest,
                                          const v1::Reference& reference) {
  std::error_code error;
  const uint64_t stored =
      std::filesystem::file_size(store_.PathOf(digest), error);
  Lane& lane =
      std::max(stored, reference.size()) > kLargeBytes ? large_ : small_;
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[KeyOf(digest, reference)];
  if (entry.use) by_use_.splice(by_use_.end(), by_use_, *entry.use);
  if (!entry.delta) {
    entry.delta = std::make_shared<Delta>(store_);
    ++made_;
    lane.waiting.push_back(
        std::make_shared<Maker>(store_, digest, reference, entry.delta, lane));
    StartMakers(lane);
  }
  return std::make_unique<DeltaReader>(entry.delta, reference.proof());
}

void Deltas::Keep(const std::string& digest, const v1::Reference& reference,
                  std::shared_ptr<Delta> delta) {
  const std::string key = KeyOf(digest, reference);
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[key];
  if (entry.delta) return;
  entry.delta = std::move(delta);
  NoteWhole(key, entry);
}

uint64_t Deltas::made() const {
  const std::scoped_lock lock(mutex_);
  return made_;
}

void Deltas::Step(const std::shared_ptr<Maker>& maker) {
  const absl::StatusOr<bool> whole = maker->Step();
  {
    const std::scoped_lock lock(mutex_);
    if (whole.ok() && !*whole && maker->delta().readers_ > 0)
      return pool_.Post([this, maker] { Step(maker); });
    const std::string key = maker->key();
    if (whole.value_or(false)) {
      NoteWhole(key, entries_[key]);
    } else {
      entries_.erase(key);
    }
    ++maker->lane().free;
    StartMakers(maker->lane());
  }
  maker->delta().End();
}

void Deltas::StartMakers(Lane& lane) {
  for (; lane.free > 0 && !lane.waiting.empty(); --lane.free) {
    pool_.Post([this, maker = lane.waiting.front()] { Step(maker); });
    lane.waiting.pop_front();
  }
}

// Caches a complete delta and evicts old ones. The newest stays whatever its
// size, since more agents are about to ask for it.
void Deltas::NoteWhole(const std::string& key, Entry& entry) {
  entry.use = by_use_.insert(by_use_.end(), key);
  bytes_ += entry.delta->bytes();
  while (by_use_.size() > 1 &&
         (bytes_ > max_bytes_ || by_use_.size() > kMaxCount ||
          !store_.HasScratchRoom(bytes_))) {
    const auto oldest = entries_.find(by_use_.front());
    bytes_ -= oldest->second.delta->bytes();
    entries_.erase(oldest);
    by_use_.pop_front();
  }
}

}  // namespace samerig::store
