// An HTTP server, on libmicrohttpd. One thread serves every connection.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>

#include "coordinator/web/http/http.h"

namespace samerig::http {

struct ServerOptions {
  std::string host;
  int port = 0;
  // If these are set, the server uses TLS. They are read again for each
  // connection.
  std::string chain_file;
  std::string key_file;
};

struct Handlers {
  // Gets the head of each request, and must not block.
  std::function<Admission(const Request&)> admit;
  // Called on many threads at once.
  std::function<Response(const Request&)> serve;
};

// Serves until it is destroyed.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Listen(
      const ServerOptions& options, Handlers handlers);
  virtual ~Server() = default;

  virtual int port() const = 0;
};

}  // namespace samerig::http
