// clpeak: its console report and its XML.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <pugixml.hpp>

#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

// Rows are held back, because they name their device only if there are several.
class Results {
 public:
  explicit Results(Report& report) : report_(report) {}

  void NextDevice() { ++devices_; }
  void Add(const std::string& test, absl::string_view value,
           absl::string_view unit, absl::string_view source) {
    if (report_.HasRoomFor(entries_.size()))
      entries_.push_back({devices_, test, std::string(value),
                          absl::AsciiStrToLower(unit), std::string(source)});
  }
  void Skip(const std::string& test, absl::string_view reason) {
    Add(test, "", kSkipped, reason);
  }

  void Finish() {
    for (const auto& [device, test, value, unit, source] : entries_) {
      const std::string row =
          devices_ > 1 ? absl::StrCat("device ", device - 1, " ", test) : test;
      if (unit == kSkipped) {
        report_.Skip(row, source);
      } else {
        report_.Add(row, MetricOf(unit), value, source);
      }
    }
  }

 private:
  struct Entry {
    int device;
    std::string test;
    std::string value;
    std::string unit;
    std::string source;
  };
  static constexpr char kSkipped[] = "skipped";

  static Metric MetricOf(const std::string& unit) {
    if (unit == "us") return Time("us");
    if (unit == "gbps") return {"bandwidth", "GB/s", v1::BETTER_HIGHER};
    if (absl::EndsWith(unit, "ops"))
      return {"throughput", absl::AsciiStrToUpper(unit), v1::BETTER_HIGHER};
    return {"value", unit};
  }

  Report& report_;
  int devices_ = 0;
  std::vector<Entry> entries_;
};

// "Single-precision compute" as the XML has it: "single_precision_compute".
std::string Tag(absl::string_view title) {
  static const RE2 gap("[^a-z0-9]+", RE2::Latin1);
  std::string tag = absl::AsciiStrToLower(title);
  RE2::GlobalReplace(&tag, gap, "_");
  if (absl::EndsWith(tag, "_")) tag.pop_back();
  return tag;
}

void ReadConsole(const ToolOutput& output, Results& results, Report& report) {
  static const LinePattern heading(R"(^([\w -]+) \((GBPS|[GT][A-Z]*OPS)\)$)");
  static const LinePattern latency(R"(^(Kernel launch latency) *: *(\S+) us$)");
  static const LinePattern entry(
      R"(^((?:float|half|double|int|char|short|long)\d*|(?:enqueue|memcpy)[^:]*?) *: *(.*)$)");
  static const LinePattern unsupported(R"(^No (.*) support! Skipped)");
  static const LinePattern error(
      R"(^cl\w+ \(-\d+\)|^no platforms found|^Tests skipped|^Build Log:)");
  std::string test, unit;
  ForEachLine(output, [&](absl::string_view line) {
    absl::string_view name, value;
    if (absl::StartsWith(line, "Device: ")) {
      results.NextDevice();
    } else if (heading.Find(line, {&name, &value})) {
      test = Tag(name);
      unit = std::string(value);
    } else if (latency.Find(line, {&name, &value})) {
      results.Add(Tag(name), value, "us", line);
    } else if (!test.empty() && entry.Find(line, {&name, &value})) {
      results.Add(absl::StrCat(test, " ", Tag(name)), value, unit, line);
    } else if (unsupported.Find(line, {&name})) {
      results.Skip(Tag(name) + "_compute", line);
    } else if (error.Find(line)) {
      report.Fail("", "clpeak reports an error", line);
    }
  });
}

void ReadXml(absl::string_view text, Results& results, Report& report) {
  constexpr size_t kMaxXmlBytes = size_t{16} << 20;
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), std::min(text.size(), kMaxXmlBytes),
                           pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    report.Fail("",
                absl::StrCat("the XML is damaged (", parsed.description(), ")"),
                LineAt(text, parsed.offset));
    return;
  }
  for (const pugi::xpath_node& device :
       document.select_nodes("/clpeak/platform/device")) {
    results.NextDevice();
    for (const pugi::xml_node test : device.node().children()) {
      const char* unit = test.attribute("unit").value();
      if (!test.text().empty() || test.first_child().empty())
        results.Add(test.name(), test.child_value(), unit, test.name());
      for (const pugi::xml_node item : test.children()) {
        if (item.type() == pugi::node_element)
          results.Add(absl::StrCat(test.name(), " ", item.name()),
                      item.child_value(), unit, item.name());
      }
    }
  }
}

void Parse(const ToolOutput& output, Report& report) {
  Results results(report);
  if (const size_t start = output.results.find("<clpeak");
      start != output.results.npos) {
    ReadXml(output.results.substr(start), results, report);
  } else {
    ReadConsole(output, results, report);
  }
  results.Finish();
}

}  // namespace

const Parser kClpeak = {"clpeak", "result of a test", Parse};

}  // namespace samerig::parsers
