#include "coordinator/service/history/import.h"

#include <absl/strings/str_cat.h>

#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/points.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// Limited, because a run is imported in one transaction, which the lab's own
// commits wait for.
constexpr int kMaxImportedValues = 20'000;

absl::Status Validate(const v1::ImportedRun& run) {
  if (run.name().empty() || run.time_ms() <= 0) {
    return absl::InvalidArgumentError(
        "an imported run needs a name and a date");
  }
  if (run.values_size() > kMaxImportedValues) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the run ", Quote(run.name()), " has ", run.values_size(),
        " results, past the limit of ", kMaxImportedValues, "; split it"));
  }
  for (const v1::ImportedRun::Value& value : run.values()) {
    const v1::Sample& sample = value.sample();
    if (sample.benchmark().empty() || sample.metric().empty() ||
        !std::isfinite(sample.value())) {
      return absl::InvalidArgumentError(
          absl::StrCat("the imported result ", Quote(sample.benchmark()),
                       " needs a label, a metric and a finite value"));
    }
  }
  return absl::OkStatus();
}

v1::ImportRunResponse Import(Transaction& transaction,
                             const v1::ImportRunRequest& request) {
  const v1::ImportedRun& run = request.run();
  Origin origin = {
      .run = KeyIn(request.project(), {run.name(), absl::StrCat(run.time_ms()),
                                       run.host(), run.commit()}),
      .time_ms = run.time_ms(),
      .environment = WriteEnvironment(
          transaction, {run.host(), run.host(), run.driver(), run.kernel()}),
      .project = request.project(),
      .branch = run.name(),
      .target = run.name(),
      .device_model = run.name()};
  v1::ImportRunResponse response;
  // Skip one of the lab's own batches that was exported with `report --format
  // sycl`.
  if (transaction.Integer("SELECT id FROM runs WHERE time_ms = $1 AND "
                          "commit_id = $2 AND batch <> 0 AND project = $3",
                          {run.time_ms(), run.commit(), origin.project})) {
    response.set_known(true);
    return response;
  }
  transaction.Each(
      "SELECT branch, target, device_model FROM runs WHERE id = $1",
      {origin.run}, [&](Row row) {
        response.set_known(true);
        origin.branch = row[0].text();
        origin.target = row[1].text();
        origin.device_model = row[2].text();
      });
  const auto file_under = [&](std::string& field, const std::string& wanted) {
    if (wanted.empty() || wanted == field) return;
    field = wanted;
    response.set_moved(response.known());
  };
  file_under(origin.branch, request.branch());
  file_under(origin.target, request.target());
  file_under(origin.device_model, request.device_model());
  if (response.moved()) {
    transaction.Run("DELETE FROM points WHERE run = $1", {origin.run});
    transaction.Run("DELETE FROM runs WHERE id = $1", {origin.run});
  }
  transaction.Run(
      "INSERT INTO runs (id, batch, name, time_ms, commit_id, branch, target, "
      "device_model, project, place_ms) VALUES ($1, 0, $2, $3, $4, $5, $6, $7, "
      "$8, $3) "
      "ON CONFLICT DO NOTHING",
      {origin.run, run.name(), origin.time_ms, run.commit(), origin.branch,
       origin.target, origin.device_model, origin.project});
  for (const v1::ImportedRun::Value& value : run.values()) {
    if (WritePoint(transaction, origin, value, {}).added && !response.moved()) {
      response.set_added(response.added() + 1);
    }
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::ImportRunResponse> ImportRun(
    sql::Database& database, const v1::ImportRunRequest& request) {
  RETURN_IF_ERROR(Validate(request.run()));
  return database.Change([&](Transaction& transaction) {
    return absl::StatusOr<v1::ImportRunResponse>(Import(transaction, request));
  });
}

}  // namespace samerig::history
