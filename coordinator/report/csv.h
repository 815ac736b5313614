// CSV that a spreadsheet opens safely.
#pragma once

#include <absl/strings/string_view.h>

#include <initializer_list>
#include <string>

namespace samerig::report {

// A cell of users' text. One that a spreadsheet would run as a formula gets an
// apostrophe before it.
std::string CsvText(absl::string_view text);
// The shortest text that reads back as `value`; empty if it is not finite.
std::string CsvNumber(double value);
// Joins cells, and ends with a line feed.
std::string CsvLine(std::initializer_list<absl::string_view> cells);

}  // namespace samerig::report
