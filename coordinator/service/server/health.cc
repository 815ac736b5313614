#include "coordinator/service/server/health.h"

#include <google/protobuf/wrappers.pb.h>

#include "coordinator/service/server/parse.h"

namespace samerig::server {
namespace {

// Each of the protocol's messages has one field, so on the wire it equals one
// of protobuf's wrapper types.
using Request = google::protobuf::StringValue;
using Response = google::protobuf::Int32Value;

constexpr int kServing = 1;
constexpr int kServiceUnknown = 3;

std::string ResponseOf(int state) {
  Response response;
  response.set_value(state);
  return response.SerializeAsString();
}

// Only the whole server has a health state. The protocol names it by the empty
// string.
void ReadState(const std::shared_ptr<Call>& call,
               std::function<void(int)> then) {
  call->Read(
      [call, then = std::move(then)](const std::optional<std::string>& bytes) {
        Request service;
        const absl::Status read =
            bytes ? Parse(*bytes, service)
                  : absl::InvalidArgumentError("there is no request");
        if (!read.ok()) return call->Finish(read);
        then(service.value().empty() ? kServing : kServiceUnknown);
      });
}

}  // namespace

void CheckHealth(const std::shared_ptr<Call>& call) {
  ReadState(call, [call](int state) {
    if (state == kServing) return call->Reply(ResponseOf(state));
    call->Finish(absl::NotFoundError("service name unknown"));
  });
}

void WatchHealth(const std::shared_ptr<Call>& call) {
  ReadState(call,
            [call](int state) { call->Write({ResponseOf(state)}, [] {}); });
}

}  // namespace samerig::server
