#include "coordinator/web/authenticator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/digest.h"
#include "common/base/status.h"

namespace samerig::web {
namespace {

using http::FieldOf;

constexpr absl::string_view kBearer = "Bearer ";
// A screen on a wall should stay signed in for as long as its token lives.
constexpr int kCookieSeconds = 365 * 24 * 3600;

// The name depends on the host and port, because cookies ignore the port and
// one host may serve several labs.
std::string CookieName(const http::Request& request) {
  return "samerig_" + Digest(FieldOf(request.headers, "host")).substr(0, 8);
}

std::string ReadCookie(const http::Request& request) {
  const std::string prefix = CookieName(request) + "=";
  for (absl::string_view cookie :
       absl::StrSplit(FieldOf(request.headers, "cookie"), ';')) {
    cookie = absl::StripAsciiWhitespace(cookie);
    if (absl::ConsumePrefix(&cookie, prefix)) return std::string(cookie);
  }
  return "";
}

// An empty `cookie_value` removes the cookie.
http::Response WithCookie(http::Response response, const http::Request& request,
                          const std::string& cookie_value, bool secure) {
  response.headers.emplace(
      "Set-Cookie",
      absl::StrCat(CookieName(request), "=", cookie_value,
                   "; Max-Age=", cookie_value.empty() ? 0 : kCookieSeconds,
                   "; HttpOnly; SameSite=Lax", secure ? "; Secure" : ""));
  return response;
}

std::string CookieValueOf(Authenticator& authenticator,
                          absl::string_view token) {
  return authenticator.CookieValueFor(
      std::string(absl::StripAsciiWhitespace(token)));
}

}  // namespace

absl::StatusOr<std::string> PassFromRequest(Authenticator& authenticator,
                                            const http::Request& request) {
  const std::string authorization = FieldOf(request.headers, "authorization");
  if (absl::StartsWithIgnoreCase(authorization, kBearer)) {
    return CookieValueOf(authenticator, authorization.substr(kBearer.size()));
  }
  std::string cookie_value = ReadCookie(request);
  if (cookie_value.empty()) {
    return absl::UnauthenticatedError(
        "this needs a token; sign in, or send it as `Authorization: Bearer "
        "TOKEN`");
  }
  return cookie_value;
}

absl::StatusOr<Reader> Admit(Authenticator& authenticator,
                             const http::Request& request) {
  ASSIGN_OR_RETURN(const std::string cookie_value,
                   PassFromRequest(authenticator, request));
  return authenticator.CheckCookieValue(cookie_value);
}

http::Response SignIn(Authenticator& authenticator,
                      const http::Request& request, bool secure) {
  const std::string cookie_value =
      CookieValueOf(authenticator, FieldOf(request.query, "token"));
  const absl::Status admitted =
      authenticator.CheckCookieValue(cookie_value).status();
  if (admitted.ok())
    return WithCookie(Redirect("./"), request, cookie_value, secure);
  return Redirect(absl::IsPermissionDenied(admitted) ? "login?refused=role"
                                                     : "login?refused=token");
}

http::Response SignOut(const http::Request& request, bool secure) {
  return WithCookie(Redirect("login"), request, "", secure);
}

http::Response Redirect(const std::string& location) {
  return {.status = 303, .headers = {{"Location", location}}};
}

}  // namespace samerig::web
