// Output as lines, and as tables with a header.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>
#include <re2/re2.h>

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "common/parsers/parser.h"

namespace samerig::parsers {

// Strips a leading UTF-8 byte order mark.
absl::string_view StripByteOrderMark(absl::string_view text);

// Each line that is not blank, with no colour codes and no space at either end.
// A line ends at LF or CR, and lives only for the call. No tool has a line of
// more than 1 MiB, so such a line is cut.
void ForEachLine(absl::string_view text,
                 absl::FunctionRef<void(absl::string_view)> visit);
// The results, then the messages.
void ForEachLine(const ToolOutput& output,
                 absl::FunctionRef<void(absl::string_view)> visit);

// The line of `text` that holds the byte at `offset`, or the part of it nearby.
absl::string_view LineAt(absl::string_view text, size_t offset);
// The last line that is not blank, if any.
absl::string_view LastLine(absl::string_view text);

// One of the parsers' own patterns, over bytes.
class LinePattern {
 public:
  explicit LinePattern(const char* pattern) : pattern_(pattern, RE2::Latin1) {}

  // Looks anywhere in the line, and sets each of `groups` in turn.
  bool Find(absl::string_view line,
            std::initializer_list<absl::string_view*> groups = {}) const;

 private:
  RE2 pattern_;
};

// The cells of one line, unquoted, and without the spaces around them.
std::vector<std::string> SplitCsv(absl::string_view line, char separator);

struct TableRow {
  std::span<const std::string> header;
  // As many as the header has.
  std::span<const std::string> cells;
  absl::string_view line;

  // The first cell under that heading that is not empty, if any.
  absl::string_view operator[](absl::string_view column) const;
};

// Reads each CSV or Markdown table whose header has all of `columns`, in any
// case. Text around and between rows is passed over, but a damaged row fails
// the launch. A row may leave out the columns after `may_end_at`. Returns
// whether there was such a header.
bool ForEachRow(absl::string_view text,
                std::initializer_list<absl::string_view> columns,
                Report& report, absl::FunctionRef<void(const TableRow&)> visit,
                absl::string_view may_end_at = "");

}  // namespace samerig::parsers
