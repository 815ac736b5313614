#include "common/parsers/lines.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <csv.h>

#include <algorithm>

#include "common/parsers/pattern.h"

namespace samerig::parsers {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 20;
constexpr size_t kMaxColumns = 1000;

std::vector<std::string> SplitMarkdown(absl::string_view line) {
  if (!absl::ConsumePrefix(&line, "|")) return {};
  std::vector<std::string> cells(1);
  while (!line.empty()) {
    if (absl::ConsumePrefix(&line, "|")) {
      cells.emplace_back();
      continue;
    }
    if (absl::StartsWith(line, "\\|")) line.remove_prefix(1);
    cells.back() += line.front();
    line.remove_prefix(1);
  }
  // The text after the last `|` is not a cell.
  cells.pop_back();
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  return cells;
}

std::vector<std::string> Split(absl::string_view line, char separator) {
  return separator == '|' ? SplitMarkdown(line) : SplitCsv(line, separator);
}

// Tells a row that was cut short, or run together with other text, from a
// warning that happens to hold a comma.
bool LooksLikeRow(absl::string_view line, const std::vector<std::string>& cells,
                  char separator) {
  if (separator == '|') return line.front() == '|';
  const auto is_number = [](const std::string& cell) {
    return !cell.empty() &&
           cell.find_first_not_of("0123456789.e+-") == cell.npos;
  };
  const bool prose = absl::StrContains(line, std::string{separator, ' '});
  return line.front() == '"' ||
         (!prose &&
          (cells.size() > 2 || (cells.size() == 2 && is_number(cells[1]))));
}

// The cells of `line`, if it is a header with all of `columns`. If the tool
// writes its headings in lower case and the file does not, they are lowered.
std::vector<std::string> AsHeader(
    absl::string_view line, char separator,
    std::initializer_list<absl::string_view> columns) {
  std::vector<std::string> names = Split(line, separator);
  bool to_lower = false;
  for (const absl::string_view column : columns) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) {
          return absl::EqualsIgnoreCase(name, column);
        });
    if (found == names.end()) return {};
    to_lower |= *found != column && absl::AsciiStrToLower(column) == column;
  }
  for (std::string& name : names) {
    if (to_lower) absl::AsciiStrToLower(&name);
  }
  return names;
}

}  // namespace

absl::string_view StripByteOrderMark(absl::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

void ForEachLine(absl::string_view text,
                 absl::FunctionRef<void(absl::string_view)> visit) {
  static const RE2 colour("\x1b\\[[0-9;]*[A-Za-z]", RE2::Latin1);
  text = StripByteOrderMark(text);
  // Kept between lines, so that text with only CRs is searched once.
  size_t feed = text.find('\n');
  for (size_t start = 0; start < text.size();) {
    if (feed < start) feed = text.find('\n', start);
    absl::string_view line = text.substr(start, feed - start);
    line = line.substr(0, line.find('\r'));
    start += line.size() + 1;
    line = line.substr(0, kMaxLineBytes);
    std::string plain;
    if (absl::StrContains(line, '\x1b')) {
      plain = std::string(line);
      RE2::GlobalReplace(&plain, colour, "");
      line = plain;
    }
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty()) visit(line);
  }
}

void ForEachLine(const ToolOutput& output,
                 absl::FunctionRef<void(absl::string_view)> visit) {
  ForEachLine(output.results, visit);
  ForEachLine(output.messages, visit);
}

absl::string_view LineAt(absl::string_view text, size_t offset) {
  constexpr size_t kReach = 200;
  absl::string_view before = text.substr(0, offset);
  before = before.substr(before.size() - std::min(before.size(), kReach));
  before.remove_prefix(before.find_last_of("\r\n") + 1);
  absl::string_view after = text.substr(std::min(offset, text.size()), kReach);
  after = after.substr(0, after.find_first_of("\r\n"));
  return {before.data(), before.size() + after.size()};
}

absl::string_view LastLine(absl::string_view text) {
  text = absl::StripTrailingAsciiWhitespace(text);
  return LineAt(text, text.size());
}

bool LinePattern::Find(absl::string_view line,
                       std::initializer_list<absl::string_view*> groups) const {
  re2::StringPiece found[8];
  const int wanted =
      groups.size() == 0 ? 0 : static_cast<int>(groups.size()) + 1;
  if (!pattern_.Match(Piece(line), 0, line.size(), RE2::UNANCHORED, found,
                      wanted))
    return false;
  const re2::StringPiece* next = found;
  for (absl::string_view* group : groups) *group = View(*++next);
  return true;
}

std::vector<std::string> SplitCsv(absl::string_view line, char separator) {
  const auto take = [](void* cell, size_t size, void* cells) {
    static_cast<std::vector<std::string>*>(cells)->push_back(
        size == 0 ? "" : std::string(static_cast<const char*>(cell), size));
  };
  std::vector<std::string> cells;
  csv_parser parser;
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  csv_parse(&parser, line.data(), line.size(), take, nullptr, &cells);
  csv_fini(&parser, take, nullptr, &cells);
  csv_free(&parser);
  return cells;
}

absl::string_view TableRow::operator[](absl::string_view column) const {
  for (size_t i = 0; i < header.size(); ++i) {
    if (absl::EqualsIgnoreCase(header[i], column) && !cells[i].empty())
      return cells[i];
  }
  return "";
}

bool ForEachRow(absl::string_view text,
                std::initializer_list<absl::string_view> columns,
                Report& report, absl::FunctionRef<void(const TableRow&)> visit,
                absl::string_view may_end_at) {
  std::vector<std::string> header;
  // The last line above the first header.
  std::string before;
  char separator = ',';
  const std::string sign = absl::AsciiStrToLower(*columns.begin());
  const auto take_header = [&](absl::string_view line) {
    if (!absl::StrContains(absl::AsciiStrToLower(line), sign)) return false;
    for (const char guess : {'|', ',', ';', '\t'}) {
      std::vector<std::string> names = AsHeader(line, guess, columns);
      if (names.empty()) continue;
      // A row just above the first header means that its own header was
      // damaged, in a tool that prints one for each row. A spreadsheet's title
      // is not such a row, as it fills only one cell.
      const std::vector<std::string> above = Split(before, guess);
      if (header.empty() && guess != '|' && above.size() == names.size() &&
          std::ranges::count(above, "") + 1 < std::ssize(above) &&
          LooksLikeRow(before, above, guess))
        report.Fail("", "a row has no header above it", before);
      header = std::move(names);
      separator = guess;
      return true;
    }
    return false;
  };
  ForEachLine(text, [&](absl::string_view line) {
    if (line.find_first_not_of("|-:,; ") == line.npos || report.full()) return;
    if (take_header(line)) {
      if (header.size() > kMaxColumns)
        report.Overflow(absl::StrCat(kMaxColumns, " columns"));
      return;
    }
    if (header.empty()) {
      before = std::string(line);
      return;
    }
    std::vector<std::string> cells = Split(line, separator);
    // Pad a row whose trailing tabs were stripped as white space, or that may
    // end early.
    if (!cells.empty() && cells.size() < header.size() &&
        ((separator == '\t' && cells.size() > 2) ||
         (!may_end_at.empty() && header[cells.size() - 1] == may_end_at)))
      cells.resize(header.size());
    if (cells.size() == header.size()) {
      visit({header, cells, line});
    } else if (LooksLikeRow(line, cells, separator)) {
      report.Fail("",
                  absl::StrFormat("a row has %d cells, but the header has %d",
                                  cells.size(), header.size()),
                  line);
    }
  });
  return !header.empty();
}

}  // namespace samerig::parsers
