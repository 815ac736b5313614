// The lab that a command talks to: a real one, or the local one.
//
//   ASSIGN_OR_RETURN(LabClient* lab, context.Connect());
//   ASSIGN_OR_RETURN(auto why, lab->Call(&v1::BatchService::Stub::Why,
//   request));
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/rpc/connection.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {

class LocalLab;

// How long to keep retrying a lab that cannot be reached.
inline constexpr absl::Duration kShortPatience = absl::Seconds(30);
inline constexpr absl::Duration kLongPatience = absl::Minutes(15);

struct StreamOptions {
  absl::Duration patience = kShortPatience;
  // Called before each connection, the first included, to bring the request up
  // to date or to drop what was half received.
  std::function<void()> begin;
  // Called a few times a second, while responses arrive on another thread. A
  // failure ends the stream.
  std::function<absl::Status()> tick;
};

// Calls the lab, retrying through outages and filling in the project.
class LabClient {
 public:
  LabClient(std::shared_ptr<rpc::Connection> connection,
            std::unique_ptr<LocalLab> local);
  ~LabClient();

  // Sets the project of every request that can name one. With none, the lab
  // uses the token's default project.
  void set_project(std::optional<std::string> project) {
    project_ = std::move(project);
  }
  const std::optional<std::string>& project() const { return project_; }

  // Null for a real lab.
  LocalLab* local() const { return local_.get(); }
  // The bare connection, with no retries, for calls that must not be repeated.
  rpc::Connection& connection() const { return *connection_; }

  // Repeats `attempt` while it fails transiently, for up to `patience`, and
  // says so on stderr. An attempt may set `progressed` to restart that time.
  // Cancelled: the user interrupted (see console/interrupt.h).
  absl::Status Retry(
      const std::function<absl::Status(bool& progressed)>& attempt,
      absl::Duration patience = kShortPatience);

  // A unary call that is safe to repeat.
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(
      grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                   Response*),
      const Request& request, absl::Duration patience = kShortPatience) {
    absl::StatusOr<Response> response;
    RETURN_IF_ERROR(Retry(
        [&](bool&) {
          response = connection_->Call(method, InProject(request));
          return response.status();
        },
        patience));
    return response;
  }

  // A call that streams its answer, made again after a broken connection. A
  // failure of `receive(Response&)` ends it.
  template <typename Stub, typename Request, typename Response,
            typename Receive>
  absl::Status Stream(std::unique_ptr<grpc::ClientReader<Response>> (
                          Stub::*method)(grpc::ClientContext*, const Request&),
                      const Request& request, const Receive& receive,
                      const StreamOptions& options = {}) {
    return RunStream(
        [&](const std::shared_ptr<grpc::Channel>& channel,
            grpc::ClientContext& context, bool& progressed) {
          Stub stub(channel);
          const auto reader = (stub.*method)(&context, InProject(request));
          absl::Status received;
          for (Response response; received.ok() && reader->Read(&response);) {
            progressed = true;
            received = receive(response);
          }
          if (!received.ok()) context.TryCancel();
          received.Update(connection_->Explain(reader->Finish()));
          return received;
        },
        options);
  }

 private:
  template <typename Request>
  Request InProject(Request request) const {
    if constexpr (requires { request.has_project(); }) {
      if (project_ && !request.has_project()) request.set_project(*project_);
    }
    return request;
  }

  using Reader =
      std::function<absl::Status(const std::shared_ptr<grpc::Channel>&,
                                 grpc::ClientContext&, bool& progressed)>;
  absl::Status RunStream(const Reader& read, const StreamOptions& options);
  // Fails if the user interrupted, or if a local daemon has died.
  absl::Status CheckWorthWaiting() const;

  std::unique_ptr<LocalLab> local_;
  std::shared_ptr<rpc::Connection> connection_;
  std::optional<std::string> project_;
};

}  // namespace samerig::cli
