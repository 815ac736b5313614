// Text for a terminal.
#pragma once

#include <absl/strings/string_view.h>

#include <string>
#include <vector>

namespace samerig::report {

enum class Tone { kPlain, kBad, kGood, kWarning, kFaint, kStrong };

// `text` in that tone, or as it is without `color`.
std::string Paint(absl::string_view text, Tone tone, bool color);

// Each line of `text`, made printable, after `prefix` and with a line feed.
std::string Indent(absl::string_view text, absl::string_view prefix);

// Aligned columns. Cells are made printable and are never cut, and a column
// with nothing in any row is left out.
class TextTable {
 public:
  // A heading that starts with `>` aligns its column to the right. If every
  // heading is empty, there is no line of headings.
  explicit TextTable(std::vector<std::string> headings);

  // Cells may be left off the end.
  void Add(std::vector<std::string> cells, Tone tone = Tone::kPlain);
  bool empty() const { return rows_.size() == 1; }
  std::string Render(bool color, absl::string_view indent = "") const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Tone tone;
  };
  std::vector<bool> right_;
  // The headings come first.
  std::vector<Row> rows_;
};

}  // namespace samerig::report
