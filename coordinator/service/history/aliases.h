// An alias says that a label was renamed. Stored results keep the label that
// they were measured under, so removing an alias undoes it.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <string>

#include "coordinator/service/sql/database.h"
#include "samerig/v1/history.pb.h"

namespace samerig::history {

// Old label to new, with chains followed to their end.
using Aliases = std::map<std::string, std::string>;

Aliases ReadAliases(sql::Transaction& transaction, const std::string& project);
const std::string& PresentLabel(const Aliases& aliases,
                                const std::string& label);

// The response's `aliases` have the form that BatchSpec.aliases takes.
absl::StatusOr<v1::ListAliasesResponse> ListAliases(sql::Database& database,
                                                    const std::string& project);

// InvalidArgument: the alias would form a cycle. NotFound: there is no alias to
// remove.
absl::StatusOr<v1::SetAliasResponse> SetAlias(
    sql::Database& database, const v1::SetAliasRequest& request,
    int64_t now_ms);

}  // namespace samerig::history
