// The JSON API, whose objects are those of `samerig --json`.
#pragma once

#include <optional>

#include "common/json/json.h"
#include "coordinator/web/authenticator.h"
#include "coordinator/web/http/http.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// `path` is what follows `/api/`. The caller has checked who is asking.
absl::StatusOr<http::Response> ServeApi(Source& source, absl::string_view path,
                                        const http::Fields& query);

// The one request that changes the lab is a POST to `regressions/ID/accept`.
// This gives the ID, or nothing for another path.
std::optional<absl::string_view> RegressionToAccept(absl::string_view path);
// Accepts the regression `id`. `authenticator` checks who is asking.
absl::StatusOr<http::Response> ServeAccept(Authenticator& authenticator,
                                           absl::string_view id,
                                           const http::Request& request);

http::Response JsonResponse(const Json& json);

}  // namespace samerig::web
