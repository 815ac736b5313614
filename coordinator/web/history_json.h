// What the history pages read. They start from the catalog, which is small, and
// ask for the points of a few benchmarks at a time.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "coordinator/report/json.h"
#include "coordinator/web/source.h"

namespace samerig::web {

using Labels = std::vector<std::string>;

// Every series, with its latest point only.
class Catalog {
 public:
  static absl::StatusOr<Catalog> Read(Source& source);

  // Each once, in the order of the series.
  Labels Benchmarks() const;
  report::Json ToJson() const;

 private:
  explicit Catalog(v1::ReadHistoryResponse latest)
      : latest_(std::move(latest)) {}

  v1::ReadHistoryResponse latest_;
};

// The most that SeriesJson takes.
inline constexpr size_t kMaxLabels = 20;

// `labels`, in pieces of at most kMaxLabels.
std::vector<std::span<const std::string>> InPieces(const Labels& labels);

// All series of exactly these labels, as `samerig history --json` prints them.
absl::StatusOr<report::Json> SeriesJson(Source& source,
                                        std::span<const std::string> labels);

// Every change point, with the commits on both sides of it.
absl::StatusOr<report::Json> StepsJson(Source& source, const Labels& labels);

// Every batch and imported run that added a point, newest first.
absl::StatusOr<report::Json> RunsJson(Source& source, const Labels& labels);

}  // namespace samerig::web
