// Reading history. history.proto gives the meaning of each field.
#pragma once

#include <absl/status/statusor.h>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// Returns one page, or everything that is left if `page_size` is 0.
// InvalidArgument: the pattern is not RE2, or the page token is malformed.
absl::StatusOr<v1::ReadHistoryResponse> ReadHistory(
    sql::Database& database, const v1::ReadHistoryRequest& request);

// NotFound: a subject is unknown.
absl::StatusOr<v1::CompareResponse> Compare(sql::Database& database,
                                            const v1::CompareRequest& request);

}  // namespace samerig::history
