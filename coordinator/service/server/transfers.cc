#include "coordinator/service/server/transfers.h"

#include <absl/strings/str_cat.h>

#include <chrono>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "coordinator/service/server/parse.h"

namespace samerig::server {
namespace {

using Clock = std::chrono::steady_clock;

// A step of a download ends at whichever comes first.
constexpr size_t kStepBytes = 1 << 20;
constexpr std::chrono::milliseconds kStepTime(5);

}  // namespace

// Only pending callbacks and steps own a stream, so it is destroyed when its
// call ends.
class Transfers::Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Transfers& owner, std::shared_ptr<Call> call)
      : owner_(owner), call_(std::move(call)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  void PostStep() {
    awaits_client_since_ = Clock::time_point::max();
    owner_.pool_.Post([self = shared_from_this()] {
      if (self->call_->finished()) return;
      const absl::Status status = self->Step();
      if (!status.ok()) self->call_->Finish(status);
    });
  }

  void EndIfStalled() {
    const absl::Duration stall = owner_.limits_.stall;
    if (absl::FromChrono(Clock::now() - awaits_client_since_.load()) < stall)
      return;
    call_->Finish(absl::UnavailableError(absl::StrCat(
        "the coordinator ended a transfer that had stalled for ",
        absl::FormatDuration(stall), ", to make room for others")));
  }

 protected:
  // Must arrange for the next step, unless it finishes the call or fails.
  virtual absl::Status Step() = 0;

  void AwaitClient() { awaits_client_since_ = Clock::now(); }
  Transfers& owner() const { return owner_; }
  Call& call() const { return *call_; }

 private:
  Transfers& owner_;
  const std::shared_ptr<Call> call_;
  std::atomic<Clock::time_point> awaits_client_since_ =
      Clock::time_point::max();
};

// Reads a chunk only once the one before it is written.
class Transfers::UploadStream : public Stream {
 public:
  using Stream::Stream;

 private:
  absl::Status Step() override { return Annotate(Write(), "the coordinator"); }

  absl::Status Write() {
    if (!writer_) {
      // An agent may read only its jobs' trees, and by naming a reference it
      // could test guesses at any blob, or copy one into a tree of its own.
      const bool reads_all = call().caller().token.role() != v1::ROLE_AGENT;
      writer_ =
          owner().blobs_.NewWriter(reads_all ? &owner().deltas_ : nullptr);
    } else if (writer_->busy()) {
      RETURN_IF_ERROR(writer_->Continue());
    } else if (message_) {
      received_ += message_->size();
      RETURN_IF_ERROR(CheckSize());
      v1::UploadRequest request;
      RETURN_IF_ERROR(Parse(*std::exchange(message_, std::nullopt), request));
      RETURN_IF_ERROR(writer_->Add(std::move(*request.mutable_chunk())));
    } else {
      return Finish();
    }
    if (writer_->busy()) {
      PostStep();
    } else {
      ReadNext();
    }
    return absl::OkStatus();
  }

  void ReadNext() {
    AwaitClient();
    call().Read(
        [this, self = shared_from_this()](std::optional<std::string> message) {
          message_ = std::move(message);
          PostStep();
        });
  }

  absl::Status CheckSize() const {
    const uint64_t limit = owner().limits_.max_upload_bytes;
    if (received_ + writer_->patched_bytes() <= limit) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        absl::StrCat("the upload is past the limit of ", FormatBytes(limit),
                     "; send less, or have an admin raise --max-upload"));
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(CheckSize());
    RETURN_IF_ERROR(writer_->Finish());
    v1::UploadResponse response;
    response.mutable_unpatched()->Add(writer_->unpatched().begin(),
                                      writer_->unpatched().end());
    call().Reply(response.SerializeAsString());
    return absl::OkStatus();
  }

  std::unique_ptr<store::BlobWriter> writer_;
  std::optional<std::string> message_;
  uint64_t received_ = 0;
};

class Transfers::DownloadStream : public Stream {
 public:
  DownloadStream(Transfers& owner, std::shared_ptr<Call> call,
                 v1::DownloadRequest request)
      : Stream(owner, std::move(call)), request_(std::move(request)) {}

 private:
  absl::Status Step() override {
    std::vector<std::string> messages;
    const absl::Status status = Gather(messages);
    const bool over = !status.ok() || index_ == request_.digests_size();
    const auto self = shared_from_this();
    if (messages.empty() && !over) {
      delta_->Await([self] { self->PostStep(); });
      return absl::OkStatus();
    }
    AwaitClient();
    call().Write(std::move(messages), [this, self, status, over] {
      if (over) return call().Finish(status);
      PostStep();
    });
    return absl::OkStatus();
  }

  absl::Status Gather(std::vector<std::string>& messages) {
    const Clock::time_point end = Clock::now() + kStepTime;
    for (size_t bytes = 0; index_ < request_.digests_size();) {
      ASSIGN_OR_RETURN(std::optional<v1::Chunk> chunk, NextChunk());
      if (!chunk) break;
      if (chunk->last()) {
        blob_.reset();
        delta_.reset();
        ++index_;
      }
      v1::DownloadResponse response;
      *response.mutable_chunk() = *std::move(chunk);
      bytes += messages.emplace_back(response.SerializeAsString()).size();
      if (bytes >= kStepBytes || Clock::now() >= end) break;
    }
    return absl::OkStatus();
  }

  // Returns nullopt if the next chunk of `delta_` is not made yet.
  absl::StatusOr<std::optional<v1::Chunk>> NextChunk() {
    const std::string& digest = request_.digests(index_);
    if (!blob_) RETURN_IF_ERROR(OpenBlob(digest));
    if (!delta_) return blob_->Next();
    absl::StatusOr<std::optional<v1::Chunk>> next = delta_->Next();
    if (!next.ok() && !sent_some_) {
      delta_.reset();
      return blob_->Next();
    }
    if (next.ok() && !next->has_value()) return next;
    // If the delta failed midway, send an empty last chunk. The client then
    // finds the content wrong, and asks for the whole blob.
    v1::Chunk chunk;
    chunk.set_last(true);
    if (next.ok()) chunk = **std::move(next);
    chunk.set_digest(digest);
    chunk.mutable_reference()->set_digest(
        request_.references().at(digest).digest());
    sent_some_ = true;
    return chunk;
  }

  absl::Status OpenBlob(const std::string& digest) {
    ASSIGN_OR_RETURN(blob_, owner().blobs_.NewReader(digest));
    sent_some_ = false;
    const auto held = request_.references().find(digest);
    if (held != request_.references().end() && IsDigest(held->second.digest()))
      delta_ = owner().deltas_.Read(digest, held->second);
    return absl::OkStatus();
  }

  const v1::DownloadRequest request_;
  int index_ = 0;
  std::unique_ptr<store::BlobReader> blob_;
  std::unique_ptr<store::DeltaReader> delta_;
  bool sent_some_ = false;
};

void Transfers::Upload(std::shared_ptr<Call> call) {
  Start(std::make_unique<UploadStream>(*this, std::move(call)));
}

void Transfers::Download(std::shared_ptr<Call> call,
                         v1::DownloadRequest request) {
  Start(std::make_unique<DownloadStream>(*this, std::move(call),
                                         std::move(request)));
}

void Transfers::Start(std::unique_ptr<Stream> stream) {
  const std::shared_ptr<Stream> started(stream.release(), [this](Stream* over) {
    cleanup_pool_.Post([last = std::shared_ptr<Stream>(over)] {});
  });
  std::vector<std::shared_ptr<Stream>> others;
  {
    const std::scoped_lock lock(mutex_);
    streams_.remove_if([](const auto& other) { return other.expired(); });
    if (streams_.size() >= limits_.crowd) {
      for (const auto& other : streams_) others.push_back(other.lock());
    }
    streams_.push_back(started);
  }
  for (const std::shared_ptr<Stream>& other : others) {
    if (other) other->EndIfStalled();
  }
  started->PostStep();
}

}  // namespace samerig::server
