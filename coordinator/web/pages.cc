#include "coordinator/web/pages.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <map>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/status.h"
#include "common/json/json.h"
#include "coordinator/web/api.h"
#include "coordinator/web/assets.h"
#include "coordinator/web/regression_json.h"

namespace samerig::web {
namespace {

using http::FieldOf;
using http::Request;
using http::Response;

constexpr char kApi[] = "/api/";
// The limit for the sign-in form, which anyone may post. It must fit a token,
// which holds a certificate.
constexpr size_t kSignInBytes = 16 << 10;
constexpr size_t kAcceptBytes = 64 << 10;

// Added to every response that does not set the same header itself.
constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; form-action 'self'; base-uri 'none'; "
     "frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

const char* TypeOfAsset(const Path& name) {
  const Path extension = name.extension();
  if (extension == ".html") return "text/html; charset=utf-8";
  if (extension == ".css") return "text/css; charset=utf-8";
  if (extension == ".svg") return "image/svg+xml";
  return "text/javascript; charset=utf-8";
}

// The static files, by name. They hold no lab data, so they need no token.
const std::map<std::string, Response>& AssetResponses() {
  static const auto* const responses = [] {
    auto* all = new std::map<std::string, Response>;
    for (const Asset& asset : Assets()) {
      const std::string name(asset.name);
      (*all)[name] = {
          .content_type = TypeOfAsset(name),
          .shared_body = new http::SharedBody(asset.content),
          .headers = {
              {"Cache-Control", "no-cache"},
              {"ETag", absl::StrCat("\"", Digest(asset.content), "\"")}}};
    }
    return all;
  }();
  return *responses;
}

Response ServeAsset(const std::string& name, const Request& request) {
  const auto found = AssetResponses().find(name);
  if (found == AssetResponses().end()) {
    return {.status = 404, .body = "there is no such page\n"};
  }
  const Response& asset = found->second;
  if (FieldOf(request.headers, "if-none-match") !=
      FieldOf(asset.headers, "ETag")) {
    return asset;
  }
  return {.status = 304,
          .content_type = asset.content_type,
          .headers = asset.headers};
}

int HttpStatusOf(const absl::Status& failure) {
  if (absl::IsInvalidArgument(failure)) return 400;
  if (absl::IsUnauthenticated(failure)) return 401;
  if (absl::IsPermissionDenied(failure)) return 403;
  if (absl::IsNotFound(failure)) return 404;
  if (absl::IsFailedPrecondition(failure)) return 409;
  return absl::IsUnavailable(failure) ? 503 : 500;
}

Response Refusal(const absl::Status& failure) {
  Response response =
      JsonResponse(Json::Object({{"error", failure.message()}}));
  response.status = HttpStatusOf(failure);
  if (response.status == 401) {
    response.headers.emplace("WWW-Authenticate", "Bearer");
  }
  return response;
}

Response Post(Authenticator& authenticator, const SiteOptions& options,
              const Request& request) {
  const std::string site = FieldOf(request.headers, "sec-fetch-site");
  if (!site.empty() && site != "same-origin") {
    return {.status = 403, .body = "another site may not post this form\n"};
  }
  if (request.path == "/login")
    return SignIn(authenticator, request, options.secure);
  if (request.path == "/logout") return SignOut(request, options.secure);
  if (const auto id = RegressionToAccept(request.path)) {
    absl::StatusOr<Response> answer = ServeAccept(authenticator, *id, request);
    return answer.ok() ? *std::move(answer) : Refusal(answer.status());
  }
  return {.status = 405,
          .body = "this can only be read\n",
          .headers = {{"Allow", "GET, HEAD"}}};
}

// An open lab admits anyone, but a valid token still identifies its reader.
absl::StatusOr<Reader> ReaderOf(Authenticator& authenticator,
                                const SiteOptions& options,
                                const Request& request) {
  absl::StatusOr<Reader> reader = Admit(authenticator, request);
  if (!reader.ok() && options.open) return Reader();
  return reader;
}

absl::StatusOr<Response> Answer(Source& source, Authenticator& authenticator,
                                const SiteOptions& options,
                                absl::string_view path,
                                const Request& request) {
  ASSIGN_OR_RETURN(const Reader reader,
                   ReaderOf(authenticator, options, request));
  if (path == "site") {
    ASSIGN_OR_RETURN(const auto projects, source.Projects());
    return JsonResponse(SiteJson(options.open, reader, projects));
  }
  http::Fields query = request.query;
  if (reader.project && !query.contains("project")) {
    query.emplace("project", *reader.project);
  }
  return ServeApi(source, path, query);
}

Response Get(Source& source, Authenticator& authenticator,
             const SiteOptions& options, const Request& request) {
  absl::string_view path = request.path;
  if (absl::ConsumePrefix(&path, kApi)) {
    absl::StatusOr<Response> answer =
        Answer(source, authenticator, options, path, request);
    return answer.ok() ? *std::move(answer) : Refusal(answer.status());
  }
  absl::ConsumePrefix(&path, "/");
  if (path.empty() || path == "index.html") {
    return ReaderOf(authenticator, options, request).ok()
               ? ServeAsset("index.html", request)
               : Redirect("login");
  }
  if (path == "login") {
    // An open lab needs no sign-in to read. Show the form only if the URL has a
    // query, as when a reader wants to accept a regression.
    return options.open && request.query.empty()
               ? Redirect("./")
               : ServeAsset("login.html", request);
  }
  return ServeAsset(std::string(path), request);
}

}  // namespace

http::Admission AdmitToPages(Authenticator& authenticator,
                             const SiteOptions& options,
                             const Request& request) {
  using enum http::Admission::Lane;
  if (request.method == "GET") {
    const bool reads = absl::StartsWith(request.path, kApi) &&
                       ReaderOf(authenticator, options, request).ok();
    return {.lane = reads ? kTrusted : kAtOnce};
  }
  if (request.path == "/login") return {.body_bytes = kSignInBytes};
  if (!RegressionToAccept(request.path)) return {};
  if (const auto reader = Admit(authenticator, request);
      reader.ok() && reader->may_accept) {
    return {.lane = kTrusted, .body_bytes = kAcceptBytes};
  }
  // This request will be refused, but writing that to the audit log may block.
  return {.lane = kPublic};
}

Response ServePages(Source& source, Authenticator& authenticator,
                    const SiteOptions& options, const Request& request) {
  Response response = request.method == "GET"
                          ? Get(source, authenticator, options, request)
                          : Post(authenticator, options, request);
  for (const auto& [name, value] : kHeaders) {
    if (!response.headers.contains(name)) response.headers.emplace(name, value);
  }
  return response;
}

}  // namespace samerig::web
