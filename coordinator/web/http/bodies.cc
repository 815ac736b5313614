#include "coordinator/web/http/bodies.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <microhttpd.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/quantity.h"
#include "coordinator/web/http/gzip.h"

namespace samerig::http {
namespace {

constexpr size_t kWorthCompressingBytes = 1024;

uint64_t DeclaredLength(const Request& request) {
  uint64_t length = 0;
  return absl::SimpleAtoi(FieldOf(request.headers, "content-length"), &length)
             ? length
             : 0;
}

// Returns the body's content encoding, or "" if it has none.
std::string EncodingOf(const Request& request) {
  std::string encoding =
      absl::AsciiStrToLower(FieldOf(request.headers, "content-encoding"));
  return encoding == "identity" ? "" : encoding;
}

Response TooLarge(size_t max_bytes) {
  return {.status = 413,
          .body = absl::StrCat("the body is larger than the limit of ",
                               FormatBytes(max_bytes), "\n")};
}

std::string Unescape(std::string text) {
  std::ranges::replace(text, '+', ' ');
  text.resize(MHD_http_unescape(text.data()));
  return text;
}

bool TakesGzip(const Request& request) {
  static const RE2 offer(R"((?i)(?:^|,)\s*gzip\s*(?:,|$|;\s*q=[0.]*[1-9]))");
  return RE2::PartialMatch(FieldOf(request.headers, "accept-encoding"), offer);
}

bool IsText(absl::string_view type) {
  return absl::StartsWith(type, "text/") || type == "application/json" ||
         type == "image/svg+xml";
}

}  // namespace

bool HasBody(const Request& request) {
  return DeclaredLength(request) > 0 ||
         request.headers.contains("transfer-encoding");
}

std::optional<Response> CheckDeclaredBody(const Request& request,
                                          size_t max_bytes) {
  if (DeclaredLength(request) > max_bytes) return TooLarge(max_bytes);
  const std::string encoding = EncodingOf(request);
  if (encoding.empty() || encoding == "gzip" || encoding == "deflate") {
    return std::nullopt;
  }
  return Response{.status = 415,
                  .body = "a body is plain, or packed with gzip or deflate\n",
                  .headers = {{"Accept-Encoding", "gzip, deflate"}}};
}

std::optional<Response> TakeBody(std::string body, size_t max_bytes,
                                 Request& request) {
  if (body.size() > max_bytes) return TooLarge(max_bytes);
  if (!body.empty() && !EncodingOf(request).empty()) {
    absl::StatusOr<std::string> plain = Inflate(body, max_bytes);
    if (absl::IsOutOfRange(plain.status())) return TooLarge(max_bytes);
    if (!plain.ok()) {
      return Response{.status = 400, .body = "the packed body is damaged\n"};
    }
    body = *std::move(plain);
  }
  if (absl::StartsWithIgnoreCase(FieldOf(request.headers, "content-type"),
                                 "application/x-www-form-urlencoded")) {
    for (const absl::string_view field :
         absl::StrSplit(body, '&', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(field, absl::MaxSplits('=', 1));
      request.query.emplace(Unescape(parts.first), Unescape(parts.second));
    }
  }
  return std::nullopt;
}

absl::string_view EncodeBody(const Request& request, Response& response) {
  const SharedBody* const shared = response.shared_body;
  const absl::string_view plain =
      shared != nullptr ? shared->plain : absl::string_view(response.body);
  if (plain.size() < kWorthCompressingBytes || !IsText(response.content_type)) {
    return plain;
  }
  response.headers.emplace("Vary", "Accept-Encoding");
  if (!TakesGzip(request)) return plain;
  response.headers.emplace("Content-Encoding", "gzip");
  if (shared != nullptr) return shared->gzipped;
  response.body = Gzip(plain);
  return response.body;
}

}  // namespace samerig::http
