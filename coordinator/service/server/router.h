// Maps each RPC to its handler. An RPC is named by its request's type, and its
// roles are in coordinator/service/access/roles.cc.
//
//   router.Unary<v1::ListProjectsRequest>([&](const Caller&, const auto&) {
//     return history::ListProjects(parts.store.database());
//   });
#pragma once

#include <absl/status/statusor.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/loop/worker_pool.h"
#include "coordinator/service/engine/engine.h"
#include "coordinator/service/server/call.h"
#include "coordinator/service/server/parse.h"

namespace samerig::server {

// What one step of a stream sends, and what follows it.
struct StreamStep {
  void Add(const google::protobuf::Message& message) {
    messages.push_back(message.SerializeAsString());
  }

  std::vector<std::string> messages;
  // This is the last step.
  bool last = false;
  // If not 0, the next step waits for this batch to change.
  uint64_t await_batch = 0;
};

// Produces a streamed response. It is called once per step, after the client
// has taken the messages of the step before. Between steps a stream holds no
// thread.
using Source = std::function<absl::Status(StreamStep&)>;

// A Source that sends the messages of `all` in one step.
Source SourceOf(StreamStep all);

// If the request has a `project` field that is unset, sets it to the token's
// project. Then validates the name.
template <typename Request>
absl::Status ResolveProject(const Caller& caller, Request& request) {
  if constexpr (requires { request.has_project(); }) {
    if (!request.has_project() && !caller.token.project().empty()) {
      request.set_project(caller.token.project());
    }
    return access::CheckProject(request.project());
  }
  return absl::OkStatus();
}

class Router {
 public:
  using Method = google::protobuf::MethodDescriptor;
  using Handler = std::function<void(const std::shared_ptr<Call>&)>;
  // Handles a call's first request.
  using Opener = std::function<absl::Status(const std::shared_ptr<Call>&,
                                            const std::string&)>;

  // Handlers run on `workers`, unless they name another pool, and may block.
  Router(engine::Engine& engine, loop::WorkerPool& workers)
      : engine_(engine), workers_(workers) {}

  // `handler(caller, request)` returns a StatusOr of the response.
  template <typename Request, typename Function>
  void Unary(Function handler, loop::WorkerPool* pool = nullptr) {
    Open(Request::descriptor(), pool,
         [handler = std::move(handler)](
             const std::shared_ptr<Call>& call,
             const std::string& bytes) -> absl::Status {
           Request request;
           RETURN_IF_ERROR(Parse(bytes, request));
           RETURN_IF_ERROR(ResolveProject(call->caller(), request));
           ASSIGN_OR_RETURN(const auto response,
                            handler(call->caller(), std::move(request)));
           call->Reply(response.SerializeAsString());
           return absl::OkStatus();
         });
  }

  // `handler(caller, request)` returns a StatusOr<Source>.
  template <typename Request, typename Function>
  void Stream(Function handler, loop::WorkerPool* pool = nullptr) {
    Open(Request::descriptor(), pool,
         [this, handler, pool](const std::shared_ptr<Call>& call,
                               const std::string& bytes) -> absl::Status {
           Request request;
           RETURN_IF_ERROR(Parse(bytes, request));
           RETURN_IF_ERROR(ResolveProject(call->caller(), request));
           ASSIGN_OR_RETURN(Source source,
                            handler(call->caller(), std::move(request)));
           Pump(call, std::make_shared<Source>(std::move(source)), pool);
           return absl::OkStatus();
         });
  }

  // Reads one request and runs `opener` on a worker. An error finishes the
  // call.
  void Open(const google::protobuf::Descriptor* request, loop::WorkerPool* pool,
            Opener opener);
  // `handler` does all the reading and writing, and must not block.
  void Add(const google::protobuf::Descriptor* request, Handler handler);

  const std::map<const Method*, Handler>& handlers() const { return handlers_; }

 private:
  void Pump(const std::shared_ptr<Call>& call,
            const std::shared_ptr<Source>& source, loop::WorkerPool* pool);
  loop::WorkerPool& Pool(loop::WorkerPool* chosen) {
    return chosen != nullptr ? *chosen : workers_;
  }

  engine::Engine& engine_;
  loop::WorkerPool& workers_;
  std::map<const Method*, Handler> handlers_;
};

}  // namespace samerig::server
