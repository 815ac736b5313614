#include "coordinator/service/server/transport.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/support/server_interceptor.h>
#include <re2/re2.h>

#include <list>
#include <set>

#include "common/base/log.h"
#include "common/base/status.h"
#include "common/net/sockets.h"
#include "common/rpc/runtime.h"
#include "coordinator/service/server/connection_limiter.h"
#include "coordinator/service/server/health.h"
#include "coordinator/service/server/reactor.h"

namespace samerig::server {
namespace {

using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
using BidiHandler =
    grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>;

// Each reflection call takes a thread. Its weight lets unauthenticated callers
// hold at most half of the threads.
constexpr int kMostThreads = 32;
constexpr int kThreadWeight =
    ConnectionLimiter::kMostCalls / (kMostThreads / 2);

// A service put together from descriptors, in the way that generated code puts
// together its raw callback methods.
class RawService : public grpc::Service {
 public:
  void Add(std::string path, BidiHandler* handler) {
    paths_.push_back(std::move(path));
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_.back().c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
        nullptr));
    MarkMethodRawCallback(static_cast<int>(paths_.size()) - 1, handler);
  }

 private:
  std::list<std::string> paths_;
};

std::string SecretOf(const grpc::CallbackServerContext& context) {
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return "";
  const absl::string_view value(header->second.data(), header->second.size());
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(value, kScheme)) return "";
  return std::string(value.substr(kScheme.size()));
}

// The peer's address, in the form that net::Peer writes.
std::string PeerOf(const grpc::ServerContextBase& context) {
  static const RE2 zone("%.*\\]");
  std::string peer = absl::StrReplaceAll(
      context.peer(),
      {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", "["}, {"%5D", "]"}});
  RE2::Replace(&peer, zone, "]");
  return peer;
}

// Reports to the ConnectionLimiter the calls that gRPC answers itself:
// reflection, and methods that do not exist.
class LibraryCalls
    : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  using Paths = std::set<std::string, std::less<>>;

  LibraryCalls(ConnectionLimiter& limiter, const Paths& own)
      : limiter_(limiter), own_(own) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* info) override {
    if (own_.contains(std::string_view(info->method()))) return nullptr;
    return new Counter(limiter_, *info);
  }

 private:
  // Lives as long as its call. It counts the call in Intercept, because the
  // peer is not yet known at construction.
  class Counter : public grpc::experimental::Interceptor {
   public:
    Counter(ConnectionLimiter& limiter, grpc::experimental::ServerRpcInfo& info)
        : limiter_(limiter), info_(info) {}

    void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
      if (step->QueryInterceptionHookPoint(
              grpc::experimental::InterceptionHookPoints::
                  POST_RECV_INITIAL_METADATA)) {
        const bool threaded =
            absl::StartsWith(info_.method(), "/grpc.reflection.");
        open_ = limiter_.Count(PeerOf(*info_.server_context()),
                               threaded ? kThreadWeight : 1);
      }
      step->Proceed();
    }

   private:
    ConnectionLimiter& limiter_;
    grpc::experimental::ServerRpcInfo& info_;
    ConnectionLimiter::OpenCall open_;
  };

  ConnectionLimiter& limiter_;
  const Paths& own_;
};

std::shared_ptr<grpc::ServerCredentials> Credentials(
    const Certificates& certificates) {
  // gRPC rereads the files, so a renewal needs no restart.
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          certificates.key_file(), certificates.chain_file(),
          absl::ToInt64Seconds(certificates.reread_interval())));
  options.watch_identity_key_cert_pairs();
  options.set_cert_request_type(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  return grpc::experimental::TlsServerCredentials(options);
}

void Tune(grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.SetMaxReceiveMessageSize(rpc::kMaxMessageBytes);
  // Compression is off, because gRPC would decompress a message to any size,
  // and a health check needs no token.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostThreads));
}

}  // namespace

class Transport::Impl {
 public:
  Impl(const Router& router, access::Keyring& keyring, engine::Engine& engine,
       Metrics& metrics)
      : keyring_(keyring), engine_(engine), metrics_(metrics) {
    rpc::InitGrpc();
    for (const auto& entry : router.handlers()) {
      const Router::Method& method = *entry.first;
      Serve(
          absl::StrCat("/", method.service()->full_name(), "/", method.name()),
          [this, &entry](auto* context) {
            return Begin(*context, *entry.first, entry.second);
          });
    }
    Serve(kHealthCheck,
          [this](auto* context) { return BeginPublic(*context, CheckHealth); });
    Serve(kHealthWatch,
          [this](auto* context) { return BeginPublic(*context, WatchHealth); });
  }

  absl::StatusOr<rpc::Address> Listen(rpc::Address address,
                                      const Certificates& certificates) {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Tune(builder);
    for (auto& [name, service] : services_) builder.RegisterService(&service);
    std::vector<
        std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>>
        interceptors;
    interceptors.push_back(std::make_unique<LibraryCalls>(limiter_, paths_));
    builder.experimental().SetInterceptorCreators(std::move(interceptors));
    net::Listeners listeners;
    if (address.socket.empty()) {
      auto opened =
          net::Listen(address.IsWildcard() ? "" : address.host, address.port);
      RETURN_IF_ERROR(
          Annotate(opened.status(), "cannot listen on " + address.ToString()));
      listeners = *std::move(opened);
      acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::
              FROM_FD,
          Credentials(certificates));
    } else {
      builder.AddListeningPort(
          absl::StrReplaceAll(address.ToString(), {{"%", "%25"}}),
          Credentials(certificates));
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError(
          absl::StrCat("cannot listen on ", address.ToString(),
                       "; start with GRPC_VERBOSITY=error to see why"));
    }
    if (!address.socket.empty()) return address;
    limiter_.Open(std::move(listeners.sockets),
                  [this](int listener, Fd socket) {
                    Acceptor::NewConnectionParameters connection;
                    connection.listener_fd = listener;
                    connection.fd = socket.Release();
                    acceptor_->HandleNewConnection(&connection);
                  });
    if (address.host.empty()) address.host = "::";
    address.port = listeners.port;
    return address;
  }

  void EndCallsOfInvalidTokens() {
    const int64_t now_ms = ReadClock().unix_ms;
    for (const std::shared_ptr<Reactor>& call : LiveCalls()) {
      const auto token = keyring_.Check(call->caller().secret_hash, now_ms);
      if (!token.ok()) call->Finish(token.status());
    }
  }

  void Stop() {
    if (!server_) return;
    limiter_.Close();
    for (const std::shared_ptr<Reactor>& call : LiveCalls()) {
      call->Finish(absl::UnavailableError("the coordinator is stopping"));
    }
    server_->Shutdown(gpr_time_from_millis(50, GPR_TIMESPAN));
    server_.reset();
  }

 private:
  void Serve(const std::string& path,
             std::function<Reactor*(grpc::CallbackServerContext*)> begin) {
    paths_.insert(path);
    services_[path.substr(0, path.rfind('/'))].Add(
        path, new BidiHandler(std::move(begin)));
  }

  Reactor* BeginPublic(const grpc::CallbackServerContext& context,
                       const Router::Handler& handler) {
    const std::shared_ptr<Reactor> call =
        Reactor::Make({}, [open = limiter_.Count(PeerOf(context))](
                              Reactor&, const absl::Status&) {});
    handler(call);
    return call.get();
  }

  Reactor* Begin(const grpc::CallbackServerContext& context,
                 const Router::Method& method, const Router::Handler& handler) {
    const Now now = ReadClock();
    Caller caller{.secret_hash = access::Keyring::Hash(SecretOf(context)),
                  .peer = PeerOf(context)};
    const absl::Status admitted = Admit(caller, method, now.unix_ms);
    // A refused call is counted too, since it stays open for as long as its
    // client does not read.
    const ConnectionLimiter::OpenCall open =
        admitted.ok() ? nullptr : limiter_.Count(caller.peer);
    const std::shared_ptr<Reactor> call = Reactor::Make(
        std::move(caller),
        [this, &method, now, open](Reactor& done, const absl::Status& status) {
          End(done, method, status, ReadClock().steady - now.steady);
        });
    {
      const std::scoped_lock lock(mutex_);
      live_.emplace(call.get(), call);
    }
    if (admitted.ok()) {
      handler(call);
    } else {
      call->Finish(admitted);
    }
    return call.get();
  }

  absl::Status Admit(Caller& caller, const Router::Method& method,
                     int64_t now_ms) {
    absl::StatusOr<v1::TokenInfo> token =
        keyring_.Check(caller.secret_hash, now_ms);
    if (!token.ok()) {
      // Look up a revoked or expired token too, so that the audit log can name
      // it.
      caller.token = keyring_.Find(caller.secret_hash).value_or(caller.token);
      return token.status();
    }
    caller.token = *std::move(token);
    limiter_.Trust(caller.peer);
    return access::Authorize(
        caller.token,
        absl::StrCat(method.service()->name(), ".", method.name()));
  }

  void End(Reactor& call, const Router::Method& method,
           const absl::Status& status, absl::Duration took) {
    if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
      engine_.Audit(call.caller(), method.name(), std::string(status.message()),
                    /*denied=*/true);
    }
    const bool unary = !method.client_streaming() && !method.server_streaming();
    metrics_.CountCall(method.name(), status.code(),
                       unary ? std::optional(took) : std::nullopt);
    const std::scoped_lock lock(mutex_);
    live_.erase(&call);
  }

  std::vector<std::shared_ptr<Reactor>> LiveCalls() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<Reactor>> calls;
    calls.reserve(live_.size());
    for (const auto& [address, call] : live_) calls.push_back(call);
    return calls;
  }

  access::Keyring& keyring_;
  engine::Engine& engine_;
  Metrics& metrics_;
  std::map<std::string, RawService> services_;
  LibraryCalls::Paths paths_;
  std::mutex mutex_;
  std::unordered_map<Reactor*, std::shared_ptr<Reactor>> live_;
  std::unique_ptr<Acceptor> acceptor_;
  ConnectionLimiter limiter_;
  std::unique_ptr<grpc::Server> server_;
};

Transport::Transport(const Router& router, access::Keyring& keyring,
                     engine::Engine& engine, Metrics& metrics)
    : impl_(std::make_unique<Impl>(router, keyring, engine, metrics)) {}

Transport::~Transport() { Stop(); }

absl::StatusOr<rpc::Address> Transport::Listen(
    rpc::Address address, const Certificates& certificates) {
  return impl_->Listen(std::move(address), certificates);
}

void Transport::EndCallsOfInvalidTokens() { impl_->EndCallsOfInvalidTokens(); }

void Transport::Stop() { impl_->Stop(); }

}  // namespace samerig::server
