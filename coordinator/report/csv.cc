#include "coordinator/report/csv.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <csv.h>

#include <charconv>
#include <cmath>

#include "common/base/text.h"

namespace samerig::report {

std::string CsvText(absl::string_view text) {
  std::string cell = Printable(text);
  const size_t first = cell.find_first_not_of(' ');
  if (first != std::string::npos && absl::StrContains("=+-@", cell[first])) {
    cell = absl::StrCat("'", cell);
  }
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted(2 * cell.size() + 2, '\0');
  quoted.resize(
      csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
  return quoted;
}

std::string CsvNumber(double value) {
  if (!std::isfinite(value)) return "";
  char text[32];
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

std::string CsvLine(std::initializer_list<absl::string_view> cells) {
  return absl::StrJoin(cells, ",") + "\n";
}

}  // namespace samerig::report
