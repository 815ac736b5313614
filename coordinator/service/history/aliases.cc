#include "coordinator/service/history/aliases.h"

#include <absl/strings/str_cat.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/announce.h"
#include "coordinator/service/history/catalog.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/ledgers.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// Limited, because every batch and every assignment carries all the aliases.
constexpr size_t kMaxAliases = 5000;
constexpr size_t kMaxLabelBytes = 1000;

// The aliases as they were given, without following their chains.
Aliases ReadRenames(Transaction& transaction, const std::string& project) {
  Aliases renames;
  transaction.Each(
      "SELECT old_label, new_label FROM aliases WHERE project = $1", {project},
      [&](Row row) { renames[row[0].text()] = row[1].text(); });
  return renames;
}

absl::Status CheckNew(const Aliases& renames,
                      const v1::SetAliasRequest& request) {
  const std::string& old_label = request.old_label();
  const std::string* label = &request.new_label();
  if (old_label.empty() ||
      std::max(old_label.size(), label->size()) > kMaxLabelBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "an alias joins two labels of 1 to ", kMaxLabelBytes, " bytes"));
  }
  if (renames.size() >= kMaxAliases && !renames.contains(old_label)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the project has its limit of ", kMaxAliases,
                     " aliases; remove some with `samerig alias --remove`"));
  }
  if (*label == old_label) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(old_label), " cannot be an alias of itself"));
  }
  while (renames.contains(*label)) {
    if (renames.at(*label) == old_label) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(request.new_label()), " already leads to ",
                       Quote(old_label), "; first run `samerig alias --remove ",
                       Printable(ShellQuote(*label)), "`"));
    }
    label = &renames.at(*label);
  }
  return absl::OkStatus();
}

// Recomputes the baselines and regressions of a benchmark whose alias changed.
void ReviewRenamed(Transaction& transaction, const v1::SetAliasRequest& request,
                   const Aliases& before, int64_t now_ms) {
  const std::string& project = request.project();
  Ledgers ledgers(
      transaction, project,
      {.now_ms = now_ms,
       .why_gone = absl::StrCat("the alias of ", Quote(request.old_label()),
                                " was changed")});
  const Benchmark renamed =
      BenchmarkNamed(project, before, request.old_label());
  for (const std::string& label : renamed.stored_labels) {
    ledgers.ReviewLabel(label);
  }
  AnnounceChanges(transaction, project, nullptr, now_ms);
}

}  // namespace

Aliases ReadAliases(Transaction& transaction, const std::string& project) {
  Aliases aliases = ReadRenames(transaction, project);
  for (auto& [old_label, label] : aliases) {
    // This ends, because SetAlias allows no cycle.
    while (aliases.contains(label)) label = aliases[label];
  }
  return aliases;
}

const std::string& PresentLabel(const Aliases& aliases,
                                const std::string& label) {
  const auto alias = aliases.find(label);
  return alias == aliases.end() ? label : alias->second;
}

absl::StatusOr<v1::ListAliasesResponse> ListAliases(
    sql::Database& database, const std::string& project) {
  return database.Get([&](Transaction& transaction) {
    const Aliases aliases = ReadAliases(transaction, project);
    v1::ListAliasesResponse response;
    response.mutable_aliases()->insert(aliases.begin(), aliases.end());
    return absl::StatusOr<v1::ListAliasesResponse>(std::move(response));
  });
}

absl::StatusOr<v1::SetAliasResponse> SetAlias(
    sql::Database& database, const v1::SetAliasRequest& request,
    int64_t now_ms) {
  const std::string& project = request.project();
  return database.Change(
      [&](Transaction& transaction) -> absl::StatusOr<v1::SetAliasResponse> {
        const Aliases renames = ReadRenames(transaction, project);
        const Aliases before = ReadAliases(transaction, project);
        const int64_t id = KeyIn(project, {request.old_label()});
        transaction.Run("DELETE FROM aliases WHERE id = $1", {id});
        if (!request.new_label().empty()) {
          RETURN_IF_ERROR(CheckNew(renames, request));
          transaction.Run(
              "INSERT INTO aliases (id, old_label, new_label, project) VALUES "
              "($1, $2, $3, $4)",
              {id, request.old_label(), request.new_label(), project});
        } else if (!renames.contains(request.old_label())) {
          return absl::NotFoundError(
              absl::StrCat(Quote(request.old_label()),
                           " has no alias; `samerig alias` lists them"));
        }
        ReviewRenamed(transaction, request, before, now_ms);
        v1::SetAliasResponse response;
        response.set_points(
            transaction
                .Integer("SELECT COUNT(*) FROM series JOIN points ON "
                         "points.series = series.id "
                         "WHERE benchmark = $1 AND minor = 0",
                         {id})
                .value_or(0));
        return response;
      });
}

}  // namespace samerig::history
