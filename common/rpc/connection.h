// A client's or an agent's connection to the coordinator.
//
//   ASSIGN_OR_RETURN(auto lab, rpc::Connection::Open(token));
//   ASSIGN_OR_RETURN(auto reply, lab->Call(&v1::BatchService::Stub::Why, why));
//
//   ASSIGN_OR_RETURN(auto stub, lab->Stub<v1::BatchService>());
//   grpc::ClientContext context;
//   auto reader = stub->Watch(&context, request);
//   ...
//   return lab->Explain(reader->Finish());
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/clock.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/rpc/token.h"

namespace samerig::rpc {

struct ConnectOptions {
  // `--server`: if not empty, it replaces the token's addresses. Commas
  // separate several.
  std::string server;
  // If not empty, it replaces the token's secret. An agent passes its own here.
  std::string secret;
  // How long to wait for an address that neither answers nor refuses.
  absl::Duration connect_timeout = absl::Seconds(8);
};

// Always TLS, checked against the token's authority, and never through an HTTP
// proxy. Every call carries the secret, and a stream whose peer has gone silent
// fails within 15 s. Thread-safe.
class Connection {
 public:
  // Does no I/O. InvalidArgument: `options.server` is not an address.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(
      const Token& token, const ConnectOptions& options = {});

  // A channel that is connected now. If there is none, dials every address at
  // once, with no back-off, and takes the first to answer. So take a new
  // channel or stub for each retry, and pause between retries.
  //
  // Unavailable: nobody answered; the message has each address and its cause.
  // Unauthenticated: only a server with a foreign certificate did.
  // Cancelled: Close was called.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> Channel();

  template <typename Service>
  absl::StatusOr<std::unique_ptr<typename Service::Stub>> Stub() {
    ASSIGN_OR_RETURN(const auto channel, Channel());
    return Service::NewStub(channel);
  }

  // One unary call, not retried. Failures are those of Channel and Explain.
  template <typename ServiceStub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (ServiceStub::*method)(grpc::ClientContext*, const Request&,
                                          Response*),
      const Request& request, absl::Duration timeout = absl::Minutes(2)) {
    ASSIGN_OR_RETURN(const auto channel, Channel());
    ServiceStub stub(channel);
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
    Response response;
    RETURN_IF_ERROR(Explain((stub.*method)(&context, request, &response)));
    return response;
  }

  // Turns a call's status into one with a message for the user. The
  // coordinator's own errors are unchanged. A broken connection is Unavailable,
  // and a coordinator too old to know the call is FailedPrecondition.
  absl::Status Explain(const grpc::Status& status) const;

  // Makes current and future calls of Channel() fail promptly. RPCs that are
  // already running continue.
  void Close() { closed_ = true; }

  // The addresses, for messages.
  std::string Describe() const;
  // Whether every address is on this machine.
  bool IsLocal() const;

 private:
  Connection() = default;
  std::shared_ptr<grpc::Channel> Dial(const std::string& address) const;
  absl::Status Diagnose(
      const std::vector<std::shared_ptr<grpc::Channel>>& channels) const;

  std::vector<std::string> addresses_;
  std::string server_name_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  absl::Duration connect_timeout_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> current_;
};

// Whether the same call may succeed if it is simply repeated later.
bool IsTransient(const absl::Status& status);

}  // namespace samerig::rpc
