// Who may see the pages, and who may accept a regression there.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "coordinator/web/http/http.h"
#include "samerig/v1/history.pb.h"

namespace samerig::web {

struct Reader {
  // Of their token. Empty for one who has none, in an open lab.
  std::string name;
  // That of their requests which name none.
  std::optional<std::string> project;
  bool may_accept = false;
};

// Knows the tokens. Thread-safe, and only Accept may block.
class Authenticator {
 public:
  virtual ~Authenticator() = default;

  // What a browser keeps in place of `token`. It opens nothing but the pages,
  // so a cookie never holds an admin's secret.
  virtual std::string PassFor(const std::string& token) = 0;
  // Unauthenticated: its token is unknown, expired or revoked.
  // PermissionDenied: that token's role may not read.
  virtual absl::StatusOr<Reader> CheckPass(const std::string& pass) = 0;
  // Checks the pass and its role, and leaves an entry in the audit log.
  virtual absl::StatusOr<v1::AcceptRegressionsResponse> Accept(
      const std::string& pass, const std::string& peer,
      const v1::AcceptRegressionsRequest& request) = 0;
};

// That of the request's bearer token, else the one in its cookie.
absl::StatusOr<std::string> PassIn(Authenticator& authenticator,
                                   const http::Request& request);
absl::StatusOr<Reader> Admit(Authenticator& authenticator,
                             const http::Request& request);

// Answer the two forms. With `secure` the cookie travels only over TLS.
http::Response SignIn(Authenticator& authenticator,
                      const http::Request& request, bool secure);
http::Response SignOut(const http::Request& request, bool secure);

// `location` is relative, so that a proxy may serve the pages under a prefix.
http::Response Redirect(const std::string& location);

}  // namespace samerig::web
