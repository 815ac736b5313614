// The bodies of requests and responses: their limits, encodings and forms.
#pragma once

#include <optional>
#include <string>

#include "coordinator/web/http/http.h"

namespace samerig::http {

// Whether the request's headers say that a body follows.
bool HasBody(const Request& request);

// Checks the body's declared length and encoding. Returns the response to
// refuse it with, or nothing if they are acceptable.
std::optional<Response> CheckDeclaredBody(const Request& request,
                                          size_t max_bytes);
// Inflates the body and, if it is a form, adds its fields to the request's
// query. Returns the response to refuse it with, or nothing on success.
std::optional<Response> TakeBody(std::string body, size_t max_bytes,
                                 Request& request);

// Compresses the response if that pays and the request allows it. Returns the
// bytes to send, which live as long as `response`.
absl::string_view EncodeBody(const Request& request, Response& response);

}  // namespace samerig::http
