// HTTP's requests and responses. server.h serves them.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <map>
#include <string>

namespace samerig::http {

using Fields = std::multimap<std::string, std::string>;

struct Request {
  // GET or POST. A HEAD request appears as GET.
  std::string method;
  // These two are decoded. `query` also holds the fields of a posted form.
  std::string path;
  Fields query;
  // With names in lower case.
  Fields headers;
  // The other end of the connection.
  std::string peer;
};

// The first field of that name, or "".
std::string FieldOf(const Fields& fields, const std::string& name);

// A body that outlives the server, so that its readers share one copy.
struct SharedBody {
  explicit SharedBody(absl::string_view content);

  absl::string_view plain;
  std::string gzipped;
};

struct Response {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  // If set, this is sent instead of `body`.
  const SharedBody* shared_body = nullptr;
  Fields headers;
};

// How a request is treated. It is decided before any of its body is read.
struct Admission {
  enum class Lane {
    // Served on the thread that handles every connection, so the handler must
    // not block.
    kAtOnce,
    // For requests that anyone may send and that may block. They have their own
    // queue, so they cannot delay trusted requests.
    kPublic,
    // For requests that may block, from a sender whose role allows them.
    kTrusted,
  };

  Lane lane = Lane::kAtOnce;
  // The largest body, both as it is sent and inflated. With 0 the request is
  // answered without its body.
  size_t body_bytes = 0;
};

struct Url {
  // `https://host:port`. Unlike the path it holds no secret, so logs show it.
  std::string origin;
  std::string path;
};
// InvalidArgument unless it is an `http://` or `https://` URL.
absl::StatusOr<Url> ParseUrl(const std::string& text);

}  // namespace samerig::http
