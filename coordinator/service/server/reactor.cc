#include "coordinator/service/server/reactor.h"

#include <absl/strings/match.h>

#include "common/base/status.h"
#include "common/rpc/status.h"

namespace samerig::server {
namespace {

grpc::ByteBuffer ToBuffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

std::string TakeBytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (buffer.Dump(&slices).ok()) {
    bytes.reserve(buffer.Length());
    for (const grpc::Slice& slice : slices) {
      bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    }
  }
  buffer.Clear();
  return bytes;
}

absl::Status ClientLeft() { return absl::CancelledError("the client left"); }

}  // namespace

std::shared_ptr<Reactor> Reactor::Make(
    Caller caller, std::function<void(Reactor&, const absl::Status&)> on_done) {
  auto reactor = std::make_shared<Reactor>();
  reactor->caller_ = std::move(caller);
  reactor->on_done_ = std::move(on_done);
  reactor->self_ = reactor;
  return reactor;
}

bool Reactor::finished() {
  const std::scoped_lock lock(mutex_);
  return status_.has_value();
}

void Reactor::Read(OnRead then) {
  const std::scoped_lock lock(mutex_);
  if (status_) return;
  on_read_ = std::move(then);
  StartRead(&in_);
}

void Reactor::OnReadDone(bool ok) {
  OnRead then;
  std::optional<std::string> bytes;
  {
    const std::scoped_lock lock(mutex_);
    if (status_) return;
    then = std::exchange(on_read_, nullptr);
    if (ok) bytes = TakeBytes(in_);
  }
  then(std::move(bytes));
}

void Reactor::Write(std::vector<std::string> messages, loop::Task then) {
  std::unique_lock lock(mutex_);
  if (status_) return;
  if (messages.empty()) {
    lock.unlock();
    return then();
  }
  for (std::string& message : messages) unsent_.push_back(std::move(message));
  on_written_ = std::move(then);
  WriteNext();
}

void Reactor::WriteNext() {
  out_ = ToBuffer(unsent_.front());
  unsent_.pop_front();
  StartWrite(&out_);
}

void Reactor::OnWriteDone(bool ok) {
  std::unique_lock lock(mutex_);
  const bool more = ok && !status_ && !unsent_.empty();
  if (more) return WriteNext();
  const loop::Task then = std::exchange(on_written_, nullptr);
  out_.Clear();
  if (!ok && !status_) status_ = ClientLeft();
  if (status_) return ServerBidiReactor::Finish(rpc::ToGrpc(*status_));
  lock.unlock();
  then();
}

void Reactor::Reply(std::string message) {
  const std::scoped_lock lock(mutex_);
  if (status_) return;
  status_ = absl::OkStatus();
  out_ = ToBuffer(message);
  StartWriteAndFinish(&out_, grpc::WriteOptions(), grpc::Status::OK);
}

void Reactor::Finish(const absl::Status& status) {
  const std::scoped_lock lock(mutex_);
  if (status_) return;
  status_ = status;
  // Clients tell the coordinator's Unavailable from gRPC's by this prefix.
  if (absl::IsUnavailable(status) &&
      !absl::StartsWith(status.message(), "the coordinator ")) {
    status_ = Annotate(status, "the coordinator cannot do this now");
  }
  if (!on_written_) ServerBidiReactor::Finish(rpc::ToGrpc(*status_));
}

void Reactor::OnCancel() { Finish(ClientLeft()); }

void Reactor::WhenDone(loop::Task task) {
  std::unique_lock lock(mutex_);
  if (!done_) {
    when_done_ = std::move(task);
    return;
  }
  lock.unlock();
  task();
}

void Reactor::OnDone() {
  const std::shared_ptr<Reactor> self = std::move(self_);
  std::unique_lock lock(mutex_);
  done_ = true;
  // The callbacks hold a reference to the call, so they must be dropped for it
  // to be freed.
  const OnRead unread = std::exchange(on_read_, nullptr);
  const loop::Task when_done = std::exchange(when_done_, nullptr);
  const absl::Status status = *status_;
  lock.unlock();
  if (when_done) when_done();
  on_done_(*this, status);
}

}  // namespace samerig::server
