#include "coordinator/report/text_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/base/text.h"

namespace samerig::report {

std::string Paint(absl::string_view text, Tone tone, bool color) {
  constexpr const char* kCodes[] = {"", "31", "32", "33", "2", "1"};
  if (!color || tone == Tone::kPlain) return std::string(text);
  return absl::StrCat("\x1b[", kCodes[static_cast<int>(tone)], "m", text,
                      "\x1b[0m");
}

std::string Indent(absl::string_view text, absl::string_view prefix) {
  text = absl::StripTrailingAsciiWhitespace(text);
  std::string lines;
  if (text.empty()) return lines;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&lines, prefix,
                    Printable(absl::StripSuffix(line, "\r"), true), "\n");
  }
  return lines;
}

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_.push_back(heading.starts_with('>'));
    if (right_.back()) heading.erase(0, 1);
  }
  Add(std::move(headings), Tone::kStrong);
}

void TextTable::Add(std::vector<std::string> cells, Tone tone) {
  cells.resize(right_.size());
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back({std::move(cells), tone});
}

std::string TextTable::Render(bool color, absl::string_view indent) const {
  std::vector<size_t> widths(right_.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    size_t& width = widths[column];
    for (size_t row = 1; row < rows_.size(); ++row)
      width = std::max(width, DisplayWidth(rows_[row].cells[column]));
    if (width != 0)
      width = std::max(width, DisplayWidth(rows_[0].cells[column]));
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string& cell = row.cells[column];
      const std::string pad(widths[column] - DisplayWidth(cell), ' ');
      absl::StrAppend(&line, right_[column] ? pad + cell : cell + pad, "  ");
    }
    absl::StripTrailingAsciiWhitespace(&line);
    if (!line.empty())
      absl::StrAppend(&text, indent, Paint(line, row.tone, color), "\n");
  }
  return text;
}

}  // namespace samerig::report
