#include "common/rpc/connection.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/install.h"
#include "common/base/quantity.h"
#include "common/rpc/address.h"
#include "common/rpc/runtime.h"
#include "common/rpc/status.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::rpc {
namespace {

constexpr char kForeign[] =
    "it has no valid certificate from this token's authority";

std::string ToPem(const std::string& der) {
  return absl::StrCat(
      "-----BEGIN CERTIFICATE-----\n",
      absl::StrJoin(absl::StrSplit(absl::Base64Escape(der), absl::ByLength(64)),
                    "\n"),
      "\n-----END CERTIFICATE-----\n");
}

// gRPC reads a target as a URI.
std::string Target(const std::string& address) {
  if (!absl::StartsWith(address, "unix:")) return "dns:///" + address;
  std::string target = "unix:";
  for (const char c : address.substr(target.size())) {
    absl::StrAppend(&target, "%",
                    absl::Hex(static_cast<uint8_t>(c), absl::kZeroPad2));
  }
  return target;
}

// Why a channel failed. gRPC reveals the cause only in the status of a call, so
// this makes one.
std::string Cause(const std::shared_ptr<grpc::Channel>& channel) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Seconds(1)));
  v1::IdentifyResponse response;
  const std::string message = v1::LabService::Stub(channel)
                                  .Identify(&context, {}, &response)
                                  .error_message();
  const std::pair<const char*, const char*> causes[] = {
      {"Ssl handshake failed", kForeign},
      {"not in peer certificate", kForeign},
      {"Connection refused", "connection refused"},
      {"No such file", "no such socket"},
      {"Permission denied", "permission denied"},
      {"DNS resolution failed", "unknown host"},
      {"unreachable", "no route to it"},
      {"No route", "no route to it"},
      {"ALPN", "it did not answer as a coordinator does"}};
  for (const auto& [sign, cause] : causes) {
    if (absl::StrContains(message, sign)) return cause;
  }
  return "the connection was closed";
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(
    const Token& token, const ConnectOptions& options) {
  std::shared_ptr<Connection> connection(new Connection);
  std::vector<std::string> addresses = token.addresses;
  if (!options.server.empty()) addresses = absl::StrSplit(options.server, ',');
  for (const std::string& text : addresses) {
    ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
    connection->addresses_.push_back(address.ToString());
  }
  InitGrpc();
  connection->server_name_ = token.server_name;
  connection->connect_timeout_ = options.connect_timeout;
  connection->credentials_ = grpc::CompositeChannelCredentials(
      grpc::SslCredentials({.pem_root_certs = ToPem(token.authority)}),
      grpc::AccessTokenCredentials(options.secret.empty() ? token.secret
                                                          : options.secret));
  return connection;
}

std::shared_ptr<grpc::Channel> Connection::Dial(
    const std::string& address) const {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(server_name_);
  arguments.SetUserAgentPrefix("samerig/" + Version());
  // A job comes in one message with all of its blocks, however many.
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A shared pool would bring back the back-off of an earlier channel.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 4'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(Target(address), credentials_, arguments);
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> Connection::Channel() {
  const std::scoped_lock lock(mutex_);
  if (!closed_ && current_ && current_->GetState(false) == GRPC_CHANNEL_READY) {
    return current_;
  }
  current_.reset();
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  channels.reserve(addresses_.size());
  for (const std::string& address : addresses_) {
    channels.push_back(Dial(address));
  }
  // A channel makes progress only while it is waited on, so they take turns.
  const absl::Duration turn =
      absl::Milliseconds(channels.size() > 1 ? 10 : 100);
  const absl::Duration deadline = ReadClock().steady + connect_timeout_;
  for (bool dialling = true; dialling && ReadClock().steady < deadline;) {
    if (closed_) return absl::CancelledError("the connection is closed");
    dialling = false;
    for (const auto& channel : channels) {
      const grpc_connectivity_state state = channel->GetState(true);
      if (state == GRPC_CHANNEL_READY) return current_ = channel;
      if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) continue;
      dialling = true;
      channel->WaitForStateChange(
          state,
          gpr_time_from_micros(absl::ToInt64Microseconds(turn), GPR_TIMESPAN));
    }
  }
  return Diagnose(channels);
}

absl::Status Connection::Diagnose(
    const std::vector<std::shared_ptr<grpc::Channel>>& channels) const {
  std::vector<std::string> places;
  bool all_foreign = true;
  for (size_t i = 0; i < channels.size(); ++i) {
    const std::string cause =
        channels[i]->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE
            ? Cause(channels[i])
            : "no answer in " + HumanDuration(connect_timeout_);
    all_foreign = all_foreign && cause == kForeign;
    places.push_back(absl::StrCat(addresses_[i], " (", cause, ")"));
  }
  const std::string where = absl::StrJoin(places, " or ");
  if (all_foreign) {
    return absl::UnauthenticatedError(absl::StrCat(
        "cannot trust the coordinator at ", where,
        "; use a token from that lab, and check this machine's clock"));
  }
  return absl::UnavailableError(absl::StrCat(
      "cannot reach the coordinator at ", where,
      "; check that it is running, or give its address with --server"));
}

absl::Status Connection::Explain(const grpc::Status& status) const {
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
      // The coordinator's own messages start like this. The rest come from
      // gRPC.
      if (absl::StartsWith(status.error_message(), "the coordinator ")) break;
      return absl::UnavailableError(absl::StrCat(
          "lost the connection to the coordinator at ", Describe()));
    case grpc::DEADLINE_EXCEEDED:
      return absl::DeadlineExceededError(
          absl::StrCat("the coordinator at ", Describe(),
                       " did not answer in time; its log may say why"));
    case grpc::UNIMPLEMENTED:
      return absl::FailedPreconditionError(absl::StrCat(
          "the coordinator at ", Describe(), " is older than this program (",
          Version(), ") and does not know the call; upgrade it first"));
    default:
      break;
  }
  return FromGrpc(status);
}

std::string Connection::Describe() const {
  return absl::StrJoin(addresses_, " or ");
}

bool Connection::IsLocal() const {
  return std::ranges::all_of(addresses_, [](const std::string& address) {
    return ParseAddress(address)->IsLocal();
  });
}

bool IsTransient(const absl::Status& status) {
  // A server that shuts down cancels its calls.
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status);
}

}  // namespace samerig::rpc
