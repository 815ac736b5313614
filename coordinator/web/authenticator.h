// Who may see the pages, and who may accept a regression there.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "coordinator/web/http/http.h"
#include "samerig/v1/history.pb.h"

namespace samerig::web {

struct Reader {
  // The name of the reader's token. Empty for a reader with no token, which is
  // allowed only in an open lab.
  std::string name;
  // The project used for this reader's requests that name no project.
  std::optional<std::string> project;
  bool may_accept = false;
};

// Checks tokens for the dashboard. Thread-safe, and only Accept may block.
class Authenticator {
 public:
  virtual ~Authenticator() = default;

  // Returns the value that a browser's cookie holds
  // instead of `token`. That value works only for the dashboard, so a cookie
  // never holds an admin's secret.
  virtual std::string CookieValueFor(const std::string& token) = 0;
  // Unauthenticated: the value's token is unknown, expired or revoked.
  // PermissionDenied: that token's role may not read.
  virtual absl::StatusOr<Reader> CheckCookieValue(
      const std::string& cookie_value) = 0;
  // Accepts regressions if the token's role allows it, and leaves an entry in
  // the audit log.
  virtual absl::StatusOr<v1::AcceptRegressionsResponse> Accept(
      const std::string& cookie_value, const std::string& peer,
      const v1::AcceptRegressionsRequest& request) = 0;
};

// Returns the cookie value for the request's bearer token, or else the value of
// its cookie. The value is not checked.
absl::StatusOr<std::string> PassFromRequest(Authenticator& authenticator,
                                            const http::Request& request);
absl::StatusOr<Reader> Admit(Authenticator& authenticator,
                             const http::Request& request);

// These handle the sign-in and sign-out forms. With `secure` the cookie travels
// only over TLS.
http::Response SignIn(Authenticator& authenticator,
                      const http::Request& request, bool secure);
http::Response SignOut(const http::Request& request, bool secure);

// `location` is relative, so that a proxy may serve the pages under a prefix.
http::Response Redirect(const std::string& location);

}  // namespace samerig::web
