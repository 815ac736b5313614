// Keeps each series' stored baselines and regressions (its ledger) equal to
// what policy/ledger.h computes from its findings. One ledger covers all the
// stored series that are read as one: those of a label's aliases, and of all
// its units.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "coordinator/service/history/aliases.h"
#include "coordinator/service/history/policy/ledger.h"
#include "coordinator/service/sql/database.h"

namespace samerig::history {

// A series that has, or had, a baseline.
struct HeldSeries {
  int64_t series = 0;
  // With aliases applied.
  std::string label;
  std::string metric;
};

// Returns the baseline changes of the stored series `parts`, in commit order.
std::vector<v1::BaselineMove> ReadMoves(sql::Transaction& transaction,
                                        std::span<const int64_t> parts);
std::vector<v1::Regression> ReadRegressions(sql::Transaction& transaction,
                                            std::span<const int64_t> parts);

// Returns, by batch, each change from the previous run that paired launches
// have confirmed.
std::map<uint64_t, double> ConfirmedChanges(sql::Transaction& transaction,
                                            std::span<const int64_t> parts);

// Updates the ledgers of one project, within one transaction.
class Ledgers {
 public:
  // What caused the update.
  struct Trigger {
    // The batch at whose end the changes are announced, if any.
    uint64_t batch = 0;
    int64_t now_ms = 0;
    // The reason given for closing a regression that no run confirms any more.
    std::string why_gone = "a run that came late has joined it to another";
  };

  Ledgers(sql::Transaction& transaction, std::string project, Trigger trigger);

  // Brings the ledger of a stored series up to date. Repeating it is safe.
  void Review(int64_t series);
  // Calls Review for every series of the label.
  void ReviewLabel(const std::string& label);

  // Whether Review can be skipped because `finding` would change nothing.
  // `finding` must be for the branch's newest commit.
  bool CanSkipReview(int64_t series, const Finding& finding);

  std::vector<HeldSeries> OfJob(int64_t job_key,
                                const std::string& device_model);

 private:
  struct Subject {
    v1::SeriesName name;
    std::vector<int64_t> parts;
  };

  Subject SubjectOf(int64_t series);
  void SaveMoves(const Subject& subject, int64_t series, bool held,
                 std::vector<v1::BaselineMove>& moves);
  void Save(int64_t series, v1::Regression& regression);
  void HoldRegressionTrees(int64_t series, const v1::Regression& regression);
  void Hold(int64_t series, const std::string& tree, int64_t until_ms);

  sql::Transaction& transaction_;
  const std::string project_;
  const Trigger trigger_;
  const Aliases aliases_;
};

}  // namespace samerig::history
