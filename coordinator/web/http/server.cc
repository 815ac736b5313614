#include "coordinator/web/http/server.h"

#include <absl/strings/ascii.h>
#include <gnutls/abstract.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

#include "common/base/status.h"
#include "common/loop/worker_pool.h"
#include "common/net/sockets.h"
#include "coordinator/web/http/bodies.h"
#include "coordinator/web/http/tls.h"
#include "coordinator/web/http/watchdog.h"

namespace samerig::http {
namespace {

using Lane = Admission::Lane;

// A client has this long for the TLS handshake and the headers, and as long
// again for a body.
constexpr absl::Duration kRequestTime = absl::Seconds(10);
// A client may stop reading a response for this long, and must read at least
// kLeastBytesASecond on average.
constexpr unsigned kStallSeconds = 30;
constexpr size_t kLeastBytesASecond = 16 << 10;
constexpr size_t kHeadBytes = 32 << 10;
constexpr size_t kUnsentBytes = 256 << 20;
// The library cannot respond partway through a body of unknown length. So up to
// this much excess is read and discarded, to be able to send an error message
// instead of just closing the connection.
constexpr size_t kDiscardedBytes = 1 << 20;
// Else the kernel would take megabytes for each client that reads nothing.
constexpr int kUnsentInKernelBytes = 64 << 10;
constexpr size_t kWaitingClients = 512;
constexpr size_t kTrustedThreads = 16;
constexpr char kTlsVersions[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

// The most connections that may be waiting on their clients. The other limits
// derive from this, so that HTTP uses under a third of the process's file
// descriptors.
size_t MostWaiting() {
  return std::clamp<size_t>(net::FileLimit() / 8, 8, kWaitingClients);
}

struct Exchange {
  Request request;
  Admission admission;
  std::string body;
  size_t received = 0;
  std::optional<Response> response;
  // The bytes of the response's body to send, possibly compressed.
  absl::string_view encoded;

  void Respond(Response given) {
    encoded = EncodeBody(request, response.emplace(std::move(given)));
  }
};

struct Client {
  int socket = -1;
  net::Peer peer;
  TlsFiles::Credentials credentials;
  std::optional<Exchange> exchange;
  bool body_unread = false;
};

struct Queue {
  explicit Queue(size_t threads) : workers(threads) {}

  std::atomic<size_t> length = 0;
  loop::WorkerPool workers;
};

// Counts a request in `queue` and suspends its connection. Destruction undoes
// both, whether or not the request was served.
class QueueSlot {
 public:
  QueueSlot(Queue& queue, MHD_Connection* connection)
      : queue_(queue), connection_(connection) {
    ++queue_.length;
    MHD_suspend_connection(connection_);
  }
  QueueSlot(const QueueSlot&) = delete;
  QueueSlot& operator=(const QueueSlot&) = delete;
  ~QueueSlot() {
    --queue_.length;
    MHD_resume_connection(connection_);
  }

 private:
  Queue& queue_;
  MHD_Connection* const connection_;
};

const MHD_ConnectionInfo& Info(MHD_Connection* connection,
                               MHD_ConnectionInfoType type) {
  return *MHD_get_connection_info(connection, type);
}

Client& ClientOf(MHD_Connection* connection) {
  return *static_cast<Client*>(
      Info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT).socket_context);
}

Fields FieldsOf(MHD_Connection* connection, MHD_ValueKind values) {
  Fields fields;
  MHD_get_connection_values_n(
      connection, values,
      [](void* all, MHD_ValueKind kind, const char* key, size_t key_size,
         const char* value, size_t value_size) {
        std::string name(key, key_size);
        if (kind == MHD_HEADER_KIND) absl::AsciiStrToLower(&name);
        static_cast<Fields*>(all)->emplace(
            std::move(name),
            value == nullptr ? "" : std::string(value, value_size));
        return MHD_YES;
      },
      &fields);
  return fields;
}

// The library needs a certificate or a callback at its start, when a standby
// may have no certificate. Each connection is given its own credentials, and
// this callback fails the connections that got none.
int NoCertificate(gnutls_session_t, const gnutls_datum_t*, int,
                  const gnutls_pk_algorithm_t*, int, gnutls_pcert_st**,
                  unsigned*, gnutls_privkey_t*) {
  return -1;
}

class MicroServer : public Server {
 public:
  MicroServer(const ServerOptions& options, Handlers handlers, int port)
      : handlers_(std::move(handlers)),
        port_(port),
        watchdog_({.connections = most_waiting_,
                   .bytes = kUnsentBytes,
                   .draining = most_waiting_ / 8}) {
    if (!options.chain_file.empty()) {
      tls_.emplace(options.chain_file, options.key_file);
    }
  }

  ~MicroServer() override {
    // The library aborts if it is stopped with a connection suspended.
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    public_.workers.Stop();
    trusted_.workers.Stop();
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  absl::Status Start(Fd listener) {
    std::vector<MHD_OptionItem> options = {
        {MHD_OPTION_LISTEN_SOCKET, listener.Release(), nullptr},
        // Twice the waiting connections, to leave room for those in the two
        // queues and those that the watchdog has just cut.
        {MHD_OPTION_CONNECTION_LIMIT, static_cast<intptr_t>(2 * most_waiting_),
         nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kHeadBytes, nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, kStallSeconds, nullptr}};
    if (tls_) {
      options.push_back(
          {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)});
      options.push_back({MHD_OPTION_HTTPS_CERT_CALLBACK, 0,
                         reinterpret_cast<void*>(&NoCertificate)});
    }
    options.push_back({MHD_OPTION_END, 0, nullptr});
    // With epoll the library spins for as long as a TLS handshake stalls.
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD |
                           MHD_ALLOW_SUSPEND_RESUME |
                           (tls_ ? MHD_USE_TLS : MHD_NO_FLAG);
    daemon_ = MHD_start_daemon(
        flags, /*port=*/0, nullptr, nullptr, &OnRequest, this, MHD_OPTION_ARRAY,
        options.data(), MHD_OPTION_NOTIFY_CONNECTION, &OnConnection, this,
        MHD_OPTION_NOTIFY_COMPLETED, &OnCompleted, this, MHD_OPTION_END);
    return daemon_ != nullptr
               ? absl::OkStatus()
               : absl::InternalError("libmicrohttpd did not start");
  }

  int port() const override { return port_; }

 private:
  static void OnConnection(void* self, MHD_Connection* connection, void** slot,
                           MHD_ConnectionNotificationCode code) {
    auto& server = *static_cast<MicroServer*>(self);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      *slot = server.SetUpClient(connection).release();
      return;
    }
    const std::unique_ptr<Client> client(static_cast<Client*>(*slot));
    server.watchdog_.Forget(client->socket);
    if (client->body_unread) server.watchdog_.Drain(client->socket);
  }

  // Called with the head, with each piece of the body, and then with nothing
  // until there is a response.
  static MHD_Result OnRequest(void* self, MHD_Connection* connection,
                              const char* path, const char* method,
                              const char* /*version*/, const char* piece,
                              size_t* piece_size, void** /*slot*/) {
    auto& server = *static_cast<MicroServer*>(self);
    Client& client = ClientOf(connection);
    if (!client.exchange) return server.Begin(connection, path, method);
    Exchange& exchange = *client.exchange;
    if (*piece_size == 0) return server.Answer(connection);
    if (exchange.received <= exchange.admission.body_bytes) {
      exchange.body.append(piece, *piece_size);
    }
    exchange.received += std::exchange(*piece_size, 0);
    return exchange.received > exchange.admission.body_bytes + kDiscardedBytes
               ? MHD_NO
               : MHD_YES;
  }

  static void OnCompleted(void* self, MHD_Connection* connection,
                          void** /*slot*/, MHD_RequestTerminationCode how) {
    Client& client = ClientOf(connection);
    client.exchange.reset();
    if (how == MHD_REQUEST_TERMINATED_COMPLETED_OK) {
      static_cast<MicroServer*>(self)->Await(client, kRequestTime);
    }
  }

  void Await(const Client& client, absl::Duration patience, size_t bytes = 0) {
    watchdog_.AwaitClient(client.socket, client.peer.host, patience, bytes);
  }

  std::unique_ptr<Client> SetUpClient(MHD_Connection* connection) {
    auto client = std::make_unique<Client>();
    client->socket =
        Info(connection, MHD_CONNECTION_INFO_CONNECTION_FD).connect_fd;
    client->peer = net::PeerOf(client->socket);
    setsockopt(client->socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT,
               &kUnsentInKernelBytes, sizeof kUnsentInKernelBytes);
    if (tls_) client->credentials = tls_->Current();
    if (client->credentials) {
      gnutls_credentials_set(
          static_cast<gnutls_session_t>(
              Info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION).tls_session),
          GNUTLS_CRD_CERTIFICATE, client->credentials.get());
    }
    Await(*client, kRequestTime);
    return client;
  }

  MHD_Result Begin(MHD_Connection* connection, const char* path,
                   const std::string& method) {
    Client& client = ClientOf(connection);
    Exchange& exchange = client.exchange.emplace();
    exchange.request = {.method = method == "HEAD" ? "GET" : method,
                        .path = path,
                        .query = FieldsOf(connection, MHD_GET_ARGUMENT_KIND),
                        .headers = FieldsOf(connection, MHD_HEADER_KIND),
                        .peer = client.peer.ToString()};
    const Request& request = exchange.request;
    if (request.method == "GET" || request.method == "POST") {
      exchange.admission = handlers_.admit(request);
    } else {
      exchange.Respond({.status = 405,
                        .body = "there is no such method here\n",
                        .headers = {{"Allow", "GET, HEAD, POST"}}});
    }
    // With no body, respond in the next call, because the library closes the
    // connection after a response to the first one.
    if (!HasBody(request)) return MHD_YES;
    if (const size_t most = exchange.admission.body_bytes; most > 0) {
      std::optional<Response> refusal = CheckDeclaredBody(request, most);
      if (!refusal) {
        Await(client, kRequestTime);
        return MHD_YES;
      }
      exchange.Respond(*std::move(refusal));
    }
    client.body_unread = true;
    return Answer(connection);
  }

  MHD_Result Answer(MHD_Connection* connection) {
    Client& client = ClientOf(connection);
    Exchange& exchange = *client.exchange;
    if (exchange.response) return Send(connection);
    if (exchange.admission.lane == Lane::kAtOnce) {
      Serve(exchange);
    } else if (Enqueue(connection)) {
      return MHD_YES;
    } else {
      exchange.Respond({.status = 503,
                        .body = "too many requests are waiting; try again\n",
                        .headers = {{"Retry-After", "1"}}});
    }
    return Send(connection);
  }

  // False if there is no room.
  bool Enqueue(MHD_Connection* connection) {
    Client& client = ClientOf(connection);
    Exchange& exchange = *client.exchange;
    const bool trusted = exchange.admission.lane == Lane::kTrusted;
    Queue& queue = trusted ? trusted_ : public_;
    const std::scoped_lock lock(mutex_);
    if (stopping_ || queue.length >= most_waiting_ / (trusted ? 2 : 4)) {
      return false;
    }
    watchdog_.Forget(client.socket);
    queue.workers.Post([this, &exchange,
                        place = std::make_shared<QueueSlot>(
                            queue, connection)] { Serve(exchange); });
    return true;
  }

  void Serve(Exchange& exchange) const {
    std::optional<Response> refusal =
        TakeBody(std::move(exchange.body), exchange.admission.body_bytes,
                 exchange.request);
    exchange.Respond(refusal ? *std::move(refusal)
                             : handlers_.serve(exchange.request));
  }

  MHD_Result Send(MHD_Connection* connection) {
    const Client& client = ClientOf(connection);
    const Response& response = *client.exchange->response;
    const absl::string_view bytes = client.exchange->encoded;
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> out(
        MHD_create_response_from_buffer(bytes.size(),
                                        const_cast<char*>(bytes.data()),
                                        MHD_RESPMEM_PERSISTENT),
        MHD_destroy_response);
    if (out == nullptr) return MHD_NO;
    MHD_add_response_header(out.get(), "Content-Type",
                            response.content_type.c_str());
    for (const auto& [name, value] : response.headers) {
      MHD_add_response_header(out.get(), name.c_str(), value.c_str());
    }
    Await(client,
          absl::Seconds(kStallSeconds + bytes.size() / kLeastBytesASecond),
          response.body.size());
    return MHD_queue_response(connection, response.status, out.get());
  }

  const Handlers handlers_;
  const int port_;
  const size_t most_waiting_ = MostWaiting();
  std::optional<TlsFiles> tls_;
  Watchdog watchdog_;
  Queue public_{1};
  Queue trusted_{kTrustedThreads};
  std::mutex mutex_;
  bool stopping_ = false;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Listen(
    const ServerOptions& options, Handlers handlers) {
  absl::StatusOr<net::Listeners> listeners =
      net::Listen(options.host, options.port);
  RETURN_IF_ERROR(Annotate(listeners.status(), "cannot serve HTTP"));
  auto server = std::make_unique<MicroServer>(options, std::move(handlers),
                                              listeners->port);
  // The library takes one socket.
  RETURN_IF_ERROR(server->Start(std::move(listeners->sockets.front())));
  return server;
}

}  // namespace samerig::http
