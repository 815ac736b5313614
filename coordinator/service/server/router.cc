#include "coordinator/service/server/router.h"

namespace samerig::server {
namespace {

const Router::Method* MethodTaking(
    const google::protobuf::Descriptor* request) {
  const google::protobuf::FileDescriptor* file = request->file();
  for (int s = 0; s < file->service_count(); ++s) {
    for (int m = 0; m < file->service(s)->method_count(); ++m) {
      const Router::Method* method = file->service(s)->method(m);
      if (method->input_type() == request) return method;
    }
  }
  return nullptr;
}

}  // namespace

Source SourceOf(StreamStep all) {
  all.last = true;
  return [all = std::move(all)](StreamStep& output) mutable {
    output = std::move(all);
    return absl::OkStatus();
  };
}

void Router::Add(const google::protobuf::Descriptor* request, Handler handler) {
  const Method* method = MethodTaking(request);
  SAMERIG_CHECK(method != nullptr && !handlers_.contains(method));
  handlers_[method] = std::move(handler);
}

void Router::Open(const google::protobuf::Descriptor* request,
                  loop::WorkerPool* pool, Opener opener) {
  Add(request, [&workers = Pool(pool),
                opener = std::move(opener)](const std::shared_ptr<Call>& call) {
    call->Read([&workers, &opener, call](std::optional<std::string> bytes) {
      if (!bytes) {
        return call->Finish(absl::InvalidArgumentError("there is no request"));
      }
      workers.Post([&opener, call, bytes = *std::move(bytes)] {
        if (call->finished()) return;
        const absl::Status status = opener(call, bytes);
        if (!status.ok()) call->Finish(status);
      });
    });
  });
}

void Router::Pump(const std::shared_ptr<Call>& call,
                  const std::shared_ptr<Source>& source,
                  loop::WorkerPool* pool) {
  StreamStep output;
  const absl::Status status = (*source)(output);
  const loop::Task step = [this, call, source, pool] {
    Pool(pool).Post([this, call, source, pool] { Pump(call, source, pool); });
  };
  call->Write(std::move(output.messages),
              [this, call, status, step, last = output.last,
               batch = output.await_batch] {
                if (last || !status.ok()) return call->Finish(status);
                if (batch != 0) return engine_.AwaitChange(batch, step);
                step();
              });
}

}  // namespace samerig::server
