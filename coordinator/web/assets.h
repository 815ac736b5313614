// The files of assets/ and the chart library, built into the program.
#pragma once

#include <absl/strings/string_view.h>

#include <span>

namespace samerig::web {

struct Asset {
  // As in `index.html`.
  absl::string_view name;
  absl::string_view content;
};

std::span<const Asset> Assets();

}  // namespace samerig::web
