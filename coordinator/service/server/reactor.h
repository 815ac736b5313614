#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <memory>
#include <mutex>

#include "coordinator/service/server/call.h"

namespace samerig::server {

// A Call over gRPC's callback API. Every RPC is served as a two-way stream of
// bytes, which looks the same on the wire, so that an unauthenticated caller is
// refused before any of its request is read or parsed.
class Reactor final
    : public Call,
      public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  // It lives at least until gRPC is done with it, and then calls `on_done`.
  static std::shared_ptr<Reactor> Make(
      Caller caller,
      std::function<void(Reactor&, const absl::Status&)> on_done);

  const Caller& caller() const override { return caller_; }
  bool finished() override;
  void Read(OnRead then) override;
  void Write(std::vector<std::string> messages, loop::Task then) override;
  void Reply(std::string message) override;
  void Finish(const absl::Status& status) override;
  void WhenDone(loop::Task task) override;

 private:
  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  void WriteNext();

  Caller caller_;
  std::function<void(Reactor&, const absl::Status&)> on_done_;
  std::shared_ptr<Reactor> self_;

  std::mutex mutex_;
  grpc::ByteBuffer in_;
  grpc::ByteBuffer out_;
  std::deque<std::string> unsent_;
  OnRead on_read_;
  // Set while a write is pending.
  loop::Task on_written_;
  loop::Task when_done_;
  // Set once the call is finishing.
  std::optional<absl::Status> status_;
  bool done_ = false;
};

}  // namespace samerig::server
