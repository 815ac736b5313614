// clpeak 1 and 2: the console report and the XML.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include <pugixml.hpp>

#include "common/base/quantity.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

// The first OpenCL device has no prefix, so that its results keep their names
// when another device or backend joins it.
struct DeviceId {
  std::string backend;
  int platform = 0;
  int device = 0;

  std::string Prefix() const {
    return absl::StrCat(
        backend.empty() || backend == "OpenCL" ? "" : backend + " ",
        platform <= 0 ? "" : absl::StrCat("platform ", platform, " "),
        device <= 0 ? "" : absl::StrCat("device ", device, " "));
  }
};

Metric MetricOf(absl::string_view printed) {
  const std::string unit = absl::AsciiStrToLower(printed);
  if (unit == "ns" || unit == "us" || unit == "ms") return Time(unit);
  if (unit == "gbps") return {"bandwidth", "GB/s", v1::BETTER_HIGHER};
  if (absl::EndsWith(unit, "ops") || unit == "gtexels")
    return {"throughput", absl::AsciiStrToUpper(unit), v1::BETTER_HIGHER};
  return {"value", unit};
}

// Turns a console title into its XML form: "Single-precision compute" becomes
// "single_precision_compute".
std::string Tag(absl::string_view title) {
  static const RE2 gap("[^a-z0-9]+", RE2::Latin1);
  std::string tag = absl::AsciiStrToLower(title);
  RE2::GlobalReplace(&tag, gap, "_");
  if (absl::EndsWith(tag, "_")) tag.pop_back();
  return tag;
}

class Reader {
 public:
  explicit Reader(Report& report) : report_(report), names_(report) {}

  void ReadLine(absl::string_view line) {
    static const LinePattern heading(R"(^([^:\[]+) \(([A-Z/]+)\)$)");
    static const LinePattern latency(
        R"(^(Kernel launch latency) *: *(\S+) us$)");
    static const LinePattern status(
        R"(^(?:(.*?) +: )?\[(unsupported|skipped|error|unknown)\] *(.*))");
    static const LinePattern entry(R"(^(.+?) +:(?: +(.*?))?(?: +\(was .*)?$)");
    // Version 1 prints no space between its longest names and the colon.
    static const LinePattern tight_entry(
        R"(^((?:float|half|double|int|char|short|long)\d*|(?:enqueue|memcpy)[^:]*): *(.*)$)");
    static const LinePattern unsupported(R"(^No (.*) support! Skipped)");
    absl::string_view name, value, reason;
    if (ReadDeviceHeading(line)) {
      test_.clear();
    } else if (heading.Find(line, {&name, &value})) {
      test_ = Tag(name);
      unit_ = std::string(value);
    } else if (latency.Find(line, {&name, &value})) {
      report_.Add(Row(Tag(name), ""), Time("us"), value, line);
    } else if (!test_.empty() && status.Find(line, {&name, &value, &reason})) {
      AddStatus(Row(test_, name), value, reason);
    } else if (!test_.empty() && (entry.Find(line, {&name, &value}) ||
                                  tight_entry.Find(line, {&name, &value}))) {
      report_.Add(Row(test_, name), MetricOf(unit_), value, line);
    } else if (unsupported.Find(line, {&name})) {
      report_.Skip(Row(Tag(name) + "_compute", ""), line);
    } else {
      CheckLine(line);
    }
  }

  void CheckLine(absl::string_view line) {
    if (IsError(line)) report_.Fail("", "clpeak reports an error", line);
  }

  void ReadXml(absl::string_view text) {
    // The parsed tree takes up to 30 times the text. A real report is a few
    // KiB.
    constexpr size_t kMaxXmlBytes = size_t{4} << 20;
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text.data(), std::min(text.size(), kMaxXmlBytes),
                             pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) {
      report_.Fail(
          "",
          text.size() > kMaxXmlBytes
              ? "the XML passes the limit of " + FormatBytes(kMaxXmlBytes)
              : absl::StrCat("the XML is damaged (", parsed.description(), ")"),
          LineAt(text, parsed.offset));
      return;
    }
    for (const pugi::xpath_node& device :
         document.select_nodes("/clpeak/platform/device")) {
      device_id_.device = devices_++;
      ReadOldDevice(device.node());
    }
    std::string platform;
    for (const pugi::xml_node run : document.child("clpeak").children("run")) {
      const std::string backend = run.attribute("backend").value();
      const std::string before =
          std::exchange(platform, run.attribute("platform").value());
      if (backend != device_id_.backend) {
        device_id_ = {backend};
      } else {
        device_id_ =
            platform == before
                ? DeviceId{backend, device_id_.platform, device_id_.device + 1}
                : DeviceId{backend, device_id_.platform + 1};
      }
      for (const pugi::xpath_node& test : run.select_nodes(".//test"))
        ReadTest(test.node());
    }
  }

 private:
  // Reads a Backend, Platform or Device heading, and returns whether `line` is
  // one. Version 1 does not number its devices, so they are counted.
  bool ReadDeviceHeading(absl::string_view line) {
    static const LinePattern place(
        R"(^(Backend|Platform|Device)(?: (\d{1,4}))?: (.*))");
    absl::string_view kind, number, name;
    if (!place.Find(line, {&kind, &number, &name})) return false;
    int index = 0;
    const bool numbered = absl::SimpleAtoi(number, &index);
    if (kind == "Backend") {
      device_id_ = {std::string(name)};
      devices_ = 0;
    } else if (kind == "Platform") {
      device_id_.platform = numbered ? index : 0;
    } else {
      device_id_.device = numbered ? index : devices_++;
    }
    return true;
  }

  // Version 2 tries every backend, and one that is absent is no error.
  bool IsError(absl::string_view line) const {
    static const LinePattern in_test(
        R"((?i)^Tests skipped|^Build Log:|failed to (?:init device|allocate)|(?:alloc|create) failed$)");
    static const LinePattern in_opencl(
        R"(^cl\w+ \(-\d+\)|^no platforms found)");
    return in_test.Find(line) ||
           (in_opencl.Find(line) &&
            (device_id_.backend.empty() ||
             !(absl::StartsWith(line, "clGetPlatformIDs") ||
               absl::StartsWith(line, "no platforms"))));
  }

  std::string Row(absl::string_view test, absl::string_view item) {
    return names_.Next(absl::StrCat(device_id_.Prefix(), test,
                                    item.empty() ? "" : " ", Tag(item)));
  }

  void AddStatus(const std::string& row, absl::string_view status,
                 absl::string_view reason) {
    if (status == "unsupported" || status == "skipped") {
      report_.Skip(row, reason.empty() ? status : reason);
    } else {
      report_.Fail(row, "clpeak reports an error", reason);
    }
  }

  void ReadOldDevice(pugi::xml_node device) {
    for (const pugi::xml_node test : device.children()) {
      const Metric metric = MetricOf(test.attribute("unit").value());
      if (!test.text().empty() || test.first_child().empty())
        report_.Add(Row(test.name(), ""), metric, test.child_value(),
                    test.name());
      for (const pugi::xml_node item : test.children()) {
        if (report_.full()) return;
        if (item.type() == pugi::node_element)
          report_.Add(Row(test.name(), item.name()), metric, item.child_value(),
                      item.name());
      }
    }
  }

  // A test is named by its title, so that the XML and the console agree.
  void ReadTest(pugi::xml_node test) {
    const std::string name = Tag(
        test.attribute("display").as_string(test.attribute("name").value()));
    for (const pugi::xml_node item : test.children("metric")) {
      if (report_.full()) return;
      const std::string row = Row(name, item.attribute("name").value());
      const absl::string_view status = item.attribute("status").as_string("ok");
      if (status == "ok") {
        report_.Add(row, MetricOf(test.attribute("unit").value()),
                    item.child_value(), row);
      } else {
        AddStatus(row, status, item.attribute("reason").value());
      }
    }
  }

  Report& report_;
  RowNamer names_;
  DeviceId device_id_;
  int devices_ = 0;
  std::string test_;
  std::string unit_;
};

void Parse(const ToolOutput& output, Report& report) {
  Reader reader(report);
  const size_t start = output.results.find("<clpeak");
  if (start == output.results.npos) {
    ForEachLine(output, [&](absl::string_view line) { reader.ReadLine(line); });
    return;
  }
  reader.ReadXml(output.results.substr(start));
  // A test that ends in an error may leave no trace in the XML.
  for (const absl::string_view text : {output.printed, output.messages})
    ForEachLine(text, [&](absl::string_view line) { reader.CheckLine(line); });
}

}  // namespace

const Parser kClpeak = {"clpeak", "result of a test", Parse};

}  // namespace samerig::parsers
