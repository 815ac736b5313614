// What the history pages read. They start from the catalog, which is small, and
// ask for the points of a few benchmarks at a time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "coordinator/web/source.h"

namespace samerig::web {

using Labels = std::vector<std::string>;

// "b17", or null for 0.
Json BatchOrNull(uint64_t batch);

// The `branches`, and those of them that are `leading`.
Json BranchesJson(const v1::ListBranchesResponse& list);

// The part of a project's history that a page shows.
struct Branches {
  const Project& project;
  // Empty means every branch.
  std::vector<std::string> names;
};

// Every series, with the time of its latest point, and the labels' former
// names.
struct Catalog {
  std::string json;
  // Each label once, in the order of the series.
  Labels benchmarks;
};

// This and the functions below read history a page at a time, and return JSON
// text. InvalidArgument: the text would be longer than 128 MiB.
absl::StatusOr<Catalog> ReadCatalog(const Branches& branches);

// The most labels that SeriesText takes.
inline constexpr size_t kMaxLabels = 20;

// Returns all series of exactly these labels, as `samerig history --json`
// prints them. If `page` is given ("" for the first), returns only that page,
// with a `next_page` token.
absl::StatusOr<std::string> SeriesText(
    const Branches& branches, std::span<const std::string> labels,
    const std::optional<std::string>& page = std::nullopt);

// Every change point, with the commits on both sides of it.
absl::StatusOr<std::string> StepsText(const Branches& branches);

// Returns every batch and imported run that added a point, newest first. Most
// runs measure the same series, so each run refers by index to one of a few
// `contents`, which are lists of positions in `series`.
absl::StatusOr<std::string> RunsText(const Branches& branches);

}  // namespace samerig::web
