#include "coordinator/client/importer/scripts_files.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/json/reader.h"
#include "common/parsers/lines.h"
#include "common/parsers/scripts.h"

namespace samerig::importer {
namespace {

// The lab refuses a run with more results than this.
constexpr int kMaxResults = 20'000;
constexpr size_t kMaxRunBytes = size_t{32} << 20;
constexpr int kMaxTags = 100;

// The scripts write "unknown" for what they could not find out.
std::string Text(JsonView object, absl::string_view key) {
  const absl::string_view text =
      absl::StripAsciiWhitespace(object[key].String());
  return absl::EqualsIgnoreCase(text, "unknown") ? "" : std::string(text);
}

std::string Either(const std::string& first, const std::string& second) {
  return first.empty() ? second : first;
}

absl::StatusOr<JsonDocument> ParseJson(absl::string_view text) {
  JsonDocument document(text, JsonSource::kSavedFile);
  if (!document.fault()) return document;
  const auto& [limit, cause, offset] = *document.fault();
  if (!limit.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it passes the limit of ", limit,
                     ", so no list of `results` was read from it"));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("it is not JSON in line ",
                   std::ranges::count(text.substr(0, offset), '\n') + 1,
                   ", at ", Quote(parsers::LineAt(text, offset), 400),
                   cause.empty() ? "" : "; ", cause));
}

// A file's runs, and its metadata about their benchmarks. The views point into
// `documents`.
struct Contents {
  std::map<std::string, JsonDocument> documents;
  // One run, or a list of them.
  JsonView runs;
  std::map<absl::string_view, JsonView> metadata;
};

// The `name = JSON;` statements of a data.js.
absl::Status ParseStatements(absl::string_view text, Contents& contents) {
  static const RE2 kStart(
      R"((?m)(?:^|[;\r])[ \t]*(?:(?:const|let|var)\s+)?(?:window\.)?)"
      R"((benchmark(?:Runs|Metadata|Tags)|flamegraphData|defaultCompareNames))"
      R"(\s*=)",
      RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  re2::StringPiece name;
  bool more = RE2::FindAndConsume(&rest, kStart, &name);
  while (more) {
    const std::string key(name.data(), name.size());
    absl::string_view value(rest.data(), rest.size());
    more = RE2::FindAndConsume(&rest, kStart, &name);
    if (key != "benchmarkRuns" && key != "benchmarkMetadata") continue;
    if (more) value = value.substr(0, name.data() - value.data());
    auto parsed = ParseJson(value.substr(0, value.find_last_of("]}") + 1));
    RETURN_IF_ERROR(Annotate(parsed.status(), key));
    const JsonView root =
        contents.documents.insert_or_assign(key, *std::move(parsed))
            .first->second.root();
    if (key == "benchmarkRuns") {
      contents.runs = root;
    } else {
      contents.metadata = root.Members();
    }
  }
  return absl::OkStatus();
}

absl::Status ParseAnyLayout(absl::string_view text, Contents& contents) {
  if (absl::StartsWith(text, "\xFF\xFE") ||
      absl::StartsWith(text, "\xFE\xFF")) {
    return absl::InvalidArgumentError("it is UTF-16; save it as UTF-8");
  }
  text = absl::StripAsciiWhitespace(parsers::StripByteOrderMark(text));
  if (text.empty()) return absl::InvalidArgumentError("it is empty");
  if (!absl::StrContains("{[\"", text.front())) {
    RETURN_IF_ERROR(ParseStatements(text, contents));
    if (!contents.documents.empty()) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(JsonDocument document, ParseJson(text));
  if (document.root().is_string()) {
    ASSIGN_OR_RETURN(document, ParseJson(document.root().String()));
  }
  const JsonView root =
      contents.documents.emplace("", std::move(document)).first->second.root();
  const bool named = root["benchmarkRuns"].exists();
  const JsonView runs = root[named ? "benchmarkRuns" : "runs"];
  contents.runs = runs.is_list() ? runs : root;
  contents.metadata = root[named ? "benchmarkMetadata" : "metadata"].Members();
  return absl::OkStatus();
}

// A date with no zone is in UTC, as the scripts' are.
absl::StatusOr<int64_t> ParseDate(const std::string& text) {
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
        "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%E4Y%m%d_%H%M%S",
        "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr) &&
        time > absl::UnixEpoch() &&
        time < absl::Now() + absl::Hours(24 * 36525)) {
      return absl::ToUnixMillis(time);
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(text.empty() ? "it has no `date`"
                                : absl::StrCat("its `date` is ", Quote(text)),
                   "; give one like 2025-08-04T01:59:20+00:00"));
}

// Fills in the suite, group and tags of `value`. Returns false if there are too
// many tags.
bool FillMetadata(JsonView result, const Contents& contents,
                  v1::ImportedRun::Value& value) {
  const auto found = contents.metadata.find(value.sample().benchmark());
  const JsonView about =
      found == contents.metadata.end() ? JsonView() : found->second;
  value.set_suite(parsers::SuiteOfScripts(Text(result, "suite")));
  value.set_group(
      Either(Text(result, "explicit_group"), Text(about, "explicit_group")));
  int tags = 0;
  for (const JsonView tag : about["tags"].Items()) {
    if (++tags > kMaxTags) return false;
    if (tag.is_string()) value.add_tags(tag.Text());
  }
  return true;
}

absl::Status ReadResults(JsonView results, const Contents& contents,
                         v1::ImportedRun& run, LeftOut& left_out) {
  absl::flat_hash_set<std::string> seen;
  size_t place = 0;
  size_t bytes = 0;
  for (const JsonView result : results.Items()) {
    ++place;
    const std::string label =
        Either(Text(result, "label"), Text(result, "name"));
    const JsonView given = result["value"];
    const std::optional<double> number = given.Number();
    const JsonView lower = result["lower_is_better"];
    const JsonView passed = result["passed"];
    const auto wrong = [&](absl::string_view what) {
      return absl::InvalidArgumentError(
          absl::StrCat("result ", place, label.empty() ? "" : " ",
                       label.empty() ? "" : Quote(label), " ", what));
    };
    const auto leave_out = [&](const char* why) {
      if (left_out.count++ == 0) left_out.first = Quote(label) + why;
    };
    if (label.empty()) return wrong("has no `label`");
    if (!given.exists() || (given.present() && !given.is_number())) {
      return wrong("has no number as its `value`");
    }
    if (lower.present() && !lower.is_bool()) {
      return wrong("has a `lower_is_better` that is not true or false");
    }
    if (!number || (passed.is_bool() && !passed.is_true())) {
      leave_out(number ? " did not pass" : " has no value");
      continue;
    }
    if (*number == 0 &&
        parsers::SuiteOfScripts(Text(result, "suite")) == "benchdnn") {
      leave_out(" is 0, which means that it gave no row");
      continue;
    }
    v1::Sample sample = parsers::SampleOfScripts(
        {.suite = Text(result, "suite"),
         .label = label,
         .value = *number,
         .unit = Text(result, "unit"),
         .lower_is_better = !lower.present() || lower.is_true()});
    if (!seen.insert(absl::StrCat(label, "\n", sample.metric())).second) {
      leave_out(" comes twice; the first counts");
      continue;
    }
    v1::ImportedRun::Value& value = *run.add_values();
    *value.mutable_sample() = std::move(sample);
    if (!FillMetadata(result, contents, value))
      return wrong(absl::StrCat("passes the limit of ", kMaxTags, " tags"));
    bytes += value.ByteSizeLong();
    if (run.values_size() > kMaxResults || bytes > kMaxRunBytes) {
      return wrong(absl::StrCat("passes the limit of ", kMaxResults,
                                " results, or ", FormatBytes(kMaxRunBytes),
                                ", a run; split the run"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::ImportedRun> ReadRun(JsonView object,
                                        const Contents& contents,
                                        const std::string& file_name,
                                        LeftOut& left_out) {
  if (!object["results"].is_list()) {
    return absl::InvalidArgumentError(
        "it has no list of `results`, so it is not a result file or the "
        "dashboard data of the intel/llvm benchmark scripts");
  }
  static const RE2 kFileName(R"((.+)_(\d{8}_\d{6})\.json)");
  static const RE2 kKernel(R"(^Linux (\S+))");
  std::string name = "This PR";
  std::string date;
  RE2::FullMatch(file_name, kFileName, &name, &date);
  const JsonView platform = object["platform"];
  v1::ImportedRun run;
  RETURN_IF_ERROR(ReadResults(object["results"], contents, run, left_out));
  ASSIGN_OR_RETURN(const int64_t time_ms,
                   ParseDate(Either(Text(object, "date"), date)));
  run.set_name(Either(Text(object, "name"), name));
  run.set_time_ms(time_ms);
  run.set_commit(Text(object, "git_hash"));
  run.set_host(Text(object, "hostname"));
  run.set_driver(Either(Text(object, "compute_runtime"),
                        Text(platform, "compute_runtime_version")));
  RE2::PartialMatch(Text(platform, "os"), kKernel, run.mutable_kernel());
  return run;
}

absl::StatusOr<LeftOut> ReadRuns(const Contents& contents,
                                 const std::string& file_name, TakeRun take) {
  LeftOut left_out;
  if (!contents.runs.is_list()) {
    ASSIGN_OR_RETURN(v1::ImportedRun run,
                     ReadRun(contents.runs, contents, file_name, left_out));
    RETURN_IF_ERROR(take(std::move(run)));
  }
  size_t place = 0;
  for (const JsonView object : contents.runs.Items()) {
    auto run = ReadRun(object, contents, "", left_out);
    RETURN_IF_ERROR(Annotate(run.status(), absl::StrCat("run ", ++place)));
    RETURN_IF_ERROR(take(*std::move(run)));
  }
  return left_out;
}

}  // namespace

absl::StatusOr<LeftOut> ReadScriptsFile(const Path& path, TakeRun take) {
  Contents contents;
  {
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxJsonBytes);
    if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
    RETURN_IF_ERROR(ParseAnyLayout(*text, contents));
  }
  const std::string name = ValidUtf8(path.filename().string());
  // Reading twice keeps only one run in memory, and still takes none from a
  // file that is wrong further on.
  if (contents.runs.is_list()) {
    const auto drop = [](const v1::ImportedRun&) { return absl::OkStatus(); };
    RETURN_IF_ERROR(ReadRuns(contents, name, drop).status());
  }
  return ReadRuns(contents, name, take);
}

}  // namespace samerig::importer
