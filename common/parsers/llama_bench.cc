// llama.cpp's llama-bench: CSV, JSON, JSON lines and Markdown.
#include <absl/strings/str_cat.h>

#include "common/parsers/json.h"
#include "common/parsers/lines.h"

namespace samerig::parsers {
namespace {

using Fields = std::map<std::string, std::string>;

struct Test {
  Fields fields;
  std::string source;

  std::string operator[](const std::string& key) const {
    return fields.contains(key) ? fields.at(key) : "";
  }
};

// As the Markdown table has it: "pp512", "tg128 @ d512", "pp512+tg128".
std::string NameOf(const Test& test) {
  if (test.fields.contains("test")) return test["test"];
  const auto part = [&](const char* prefix, const char* key) {
    const std::string count = test[key];
    return count.empty() || count == "0" ? "" : prefix + count;
  };
  const std::string prompt = part("pp", "n_prompt");
  return absl::StrCat(prompt, part(prompt.empty() ? "tg" : "+tg", "n_gen"),
                      part(" @ d", "n_depth"));
}

// The file's name, with as many parent folders as it takes to tell it from
// earlier models.
std::string ShortPath(const std::string& path,
                      std::map<std::string, std::string>& owners) {
  for (size_t slash = path.rfind('/'); slash != path.npos && slash > 0;
       slash = path.rfind('/', slash - 1)) {
    std::string tail = path.substr(slash + 1);
    if (owners.try_emplace(tail, path).first->second == path) return tail;
  }
  owners.try_emplace(path, path);
  return path;
}

// The settings in which a test differs from the first. To name the others too
// would rename every result whenever the tool gained a setting or changed a
// default, and would keep two settings from being compared.
std::string SettingsOf(const Test& test, const Test& first,
                       const std::string& model) {
  static const LinePattern not_a_setting(
      "^(?:build_|[cg]pu_info|backends|avg_|stddev_|samples_|test|t/"
      "s$|n_prompt$|n_gen$|n_depth$|model_(?:type|size|n_params)$|size$|params$"
      ")");
  std::string settings;
  for (const auto& [key, value] : test.fields) {
    if (value != first[key] && !not_a_setting.Find(key))
      absl::StrAppend(&settings, " ", key, "=",
                      key == "model_filename" ? model : value);
  }
  return settings;
}

std::vector<Test> ReadTests(absl::string_view text, Report& report) {
  std::vector<Test> tests;
  const auto begin_test = [&](std::string source) {
    if (report.Hold(sizeof(Test) + source.size()))
      tests.push_back({.source = std::move(source)});
  };
  const auto set = [&](absl::string_view key, const std::string& value) {
    // A table that pandas saved has "256.0", which must name the same test.
    static const LinePattern whole(R"(^(-?\d+)\.0$)");
    absl::string_view kept = value;
    whole.Find(value, {&kept});
    if (report.Hold(sizeof(std::string) + key.size() + value.size()))
      tests.back().fields[std::string(key)] = std::string(kept);
  };
  const auto take_object = [&](JsonView object) {
    if (report.full()) return;
    begin_test(object.Text());
    for (const auto& [key, value] : object.Members()) set(key, value.Text());
  };
  const auto take_row = [&](const TableRow& row) {
    begin_test(std::string(row.line));
    for (size_t i = 0; i < row.header.size(); ++i)
      set(row.header[i], row.cells[i]);
  };
  const bool json = ForEachJson(text, "n_prompt", report, [&](JsonView value) {
    if (value.is_object()) take_object(value);
    for (const JsonView item : value.Items()) take_object(item);
  });
  if (!json &&
      !ForEachRow(text, {"avg_ts", "n_prompt", "n_gen"}, report, take_row))
    ForEachRow(text, {"t/s", "test"}, report, take_row);
  return tests;
}

void Parse(const ToolOutput& output, Report& report) {
  const std::vector<Test> tests = ReadTests(output.results, report);
  std::map<std::string, std::string> models;
  RowNamer names(report);
  for (const Test& test : tests) {
    if (report.full()) return;
    std::string row =
        NameOf(test) + SettingsOf(test, tests.front(),
                                  ShortPath(test["model_filename"], models));
    // The Markdown table has no file names, so rows with the same name may be
    // of different models.
    if (test.fields.contains("t/s")) row = names.Next(row);
    // A Markdown cell is "mean ± deviation".
    const std::string value =
        test.fields.contains("t/s")
            ? test["t/s"].substr(0, test["t/s"].find("\u00b1"))
            : test["avg_ts"];
    report.Add(row, {"throughput", "token/s", v1::BETTER_HIGHER}, value,
               test.source);
  }
}

}  // namespace

const Parser kLlamaBench = {"llama-bench", "row of a test", Parse};

}  // namespace samerig::parsers
