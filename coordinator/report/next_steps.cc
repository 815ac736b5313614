#include "coordinator/report/next_steps.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/ids.h"
#include "common/base/regression_name.h"
#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/files/content.h"
#include "common/judge/regressions.h"
#include "common/secrets/job_secrets.h"
#include "coordinator/report/display.h"

namespace samerig::report {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kShortHash = 12;

const v1::SideSpec& CandidateOf(const v1::JobSpec& job,
                                const std::string& variant) {
  for (const v1::SideSpec& other : job.other_candidates()) {
    if (other.variant() == variant) return other;
  }
  return job.candidate();
}

// Names a build without a folder's path, which means nothing to other readers.
std::string NameOf(const v1::Source& build) {
  if (!build.commit().empty()) return build.commit().substr(0, kShortHash);
  if (build.tree().empty() && build.host_path().empty()) return "no build";
  const std::string& typed = build.description();
  if (!build.host_path().empty() ||
      (!typed.empty() && typed != "." && typed.find('/') == std::string::npos))
    return typed;
  return "build " + files::ContentOf(build).substr(0, kShortHash);
}

void AddSecrets(const v1::JobSpec& job, std::set<std::string>& names) {
  for (const secrets::Env* variables : secrets::EnvsOf(job)) {
    for (const auto& [name, value] : *variables) {
      if (IsSecret(name, value) && !value.empty()) names.insert(name);
    }
  }
}

// Returns `--env NAME` for each secret, so that whoever runs the command
// supplies the value from their own environment.
std::string SecretFlags(const std::set<std::string>& names) {
  std::string flags;
  for (const std::string& name : names)
    absl::StrAppend(&flags, " --env ", ShellQuote(name));
  return flags;
}

void AddFlag(const std::string& flag, const std::string& value, Words& words) {
  if (value.starts_with('-')) {
    words.push_back(flag + "=" + value);
  } else if (!value.empty()) {
    words.insert(words.end(), {flag, value});
  }
}

std::string BisectWords(const Model& model, const NextSteps& steps,
                        const v1::Regression* regression, const Words& which) {
  const v1::BatchSpec& spec = model.batch.spec();
  if (spec.purpose() == v1::BatchSpec::PURPOSE_SETTINGS ||
      (!steps.base_commit.empty() &&
       steps.base_commit == steps.candidate_commit))
    return "";
  Words words = {"samerig", "bisect"};
  if (regression != nullptr) {
    words.push_back(RegressionName(regression->id()));
  } else {
    words.push_back(BatchName(model.batch.id()));
    words.insert(words.end(), which.begin(), which.end());
  }
  if (steps.base_commit.empty()) AddFlag("--good", "COMMIT", words);
  if (steps.candidate_commit.empty()) AddFlag("--bad", "COMMIT", words);
  std::ranges::copy(BuildFlags(spec), std::back_inserter(words));
  return ShellJoin(words);
}

}  // namespace

std::string ForQuery(const std::string& text) {
  std::string escaped;
  for (const unsigned char letter : text) {
    escaped += absl::ascii_isalnum(letter) ? std::string(1, letter)
                                           : absl::StrFormat("%%%02X", letter);
  }
  return escaped;
}

std::vector<std::pair<std::string, std::string>> NextSteps::Commands() const {
  std::vector<std::pair<std::string, std::string>> items = {
      {"reproduce", reproduce}, {"profile", profile}, {"bisect", bisect}};
  std::erase_if(items, [](const auto& item) { return item.second.empty(); });
  return items;
}

std::string NextSteps::Text() const {
  std::string text = Printable(title) + "\n";
  auto items = Commands();
  if (!link.empty()) items.emplace(items.begin(), "dashboard", link);
  for (const auto& [word, item] : items)
    absl::StrAppendFormat(&text, "  %-10s %s\n", word, Printable(item));
  return text;
}

Json NextSteps::ToJson() const {
  const auto given = [](const std::string& text) {
    return Json::If(!text.empty(), text);
  };
  return Json::Object({{"base_commit", given(base_commit)},
                       {"candidate_commit", given(candidate_commit)},
                       {"link", given(link)},
                       {"reproduce", reproduce},
                       {"profile", profile},
                       {"bisect", given(bisect)}});
}

std::string LinkHtml(const NextSteps& steps) {
  if (steps.link.empty()) return "";
  return absl::StrCat("<a href=\"", EscapeHtml(steps.link), "\">dashboard</a>");
}

const v1::Regression* RegressionOf(const v1::Report& report, const v1::Job& job,
                                   const v1::Result& result) {
  const auto& aliases = report.batch().spec().aliases();
  for (const v1::Regression& regression : report.regressions()) {
    const v1::SeriesName& series = regression.series();
    const auto alias = aliases.find(result.benchmark());
    if ((series.benchmark() == result.benchmark() ||
         (alias != aliases.end() && alias->second == series.benchmark())) &&
        series.metric() == result.metric() &&
        series.target() == job.spec().target() &&
        series.suite() == job.spec().suite() &&
        std::ranges::count(regression.batches(), report.batch().id()) != 0)
      return &regression;
  }
  return nullptr;
}

std::optional<NextSteps> NextStepsOf(const Model& model, const Row& row) {
  if (row.severity != judge::Severity::kRegressed) return std::nullopt;
  const v1::JobSpec& job = row.job->spec();
  const v1::Result& result = *row.result;
  const v1::Regression* regression =
      RegressionOf(model.report, *row.job, result);
  const v1::Source& base = regression != nullptr
                               ? regression->good().build()
                               : judge::BaseOf(*row.job, result);
  const v1::Source& candidate =
      regression != nullptr ? regression->bad().build()
                            : CandidateOf(job, result.variant()).build();
  const std::string batch = BatchName(model.batch.id());
  const std::string target =
      model.batch.spec().targets_size() > 1 ? job.target() : "";
  NextSteps steps = {row, base.commit(), candidate.commit()};
  steps.title =
      absl::StrCat(LabelText(result), target.empty() ? "" : " on ", target);
  if (!steps.base_commit.empty() || NameOf(base) != NameOf(candidate))
    absl::StrAppend(&steps.title, ": ", NameOf(base), " to ",
                    NameOf(candidate));
  if (const std::string& url = model.report.dashboard_url(); !url.empty()) {
    steps.link = regression != nullptr
                     ? absl::StrCat(url, "#/regressions/",
                                    RegressionName(regression->id()))
                     : absl::StrCat(url, "#/batches/", batch,
                                    "?job=", ForQuery(job.name()),
                                    "&target=", ForQuery(job.target()));
  }
  std::set<std::string> names;
  AddSecrets(job, names);
  const std::string variables = SecretFlags(names);
  Words which;
  AddFlag("--benchmark", result.benchmark(), which);
  AddFlag("--target", target, which);
  steps.reproduce =
      absl::StrCat("samerig rerun ", batch, " ", ShellJoin(which), variables);
  Words words = {"samerig", "profile", batch};
  const bool looks_like_flag = result.benchmark().starts_with('-');
  if (!looks_like_flag) words.push_back(result.benchmark());
  AddFlag("--target", target, words);
  AddFlag("--variant", result.variant(), words);
  steps.profile = absl::StrCat(
      ShellJoin(words), variables,
      looks_like_flag ? " -- " + ShellQuote(result.benchmark()) : "");
  // Offer no bisect command for a variant. Given a batch, `bisect` follows the
  // variant that worsened most, which may be another one.
  if (result.variant().empty())
    steps.bisect = BisectWords(model, steps, regression, which);
  if (!steps.bisect.empty()) steps.bisect += variables;
  return steps;
}

NextStepsList NextStepsOfWorst(const Model& model, size_t most) {
  std::vector<Row> rows = model.rows;
  std::erase_if(rows, [](const Row& row) {
    return row.severity != judge::Severity::kRegressed;
  });
  NextStepsList list;
  std::set<std::tuple<const v1::Job*, std::string, std::string>> seen;
  for (const Row& row : ByImportance(std::move(rows))) {
    if (!seen.emplace(row.job, row.result->benchmark(), row.result->variant())
             .second)
      continue;
    if (list.shown.size() == most) {
      ++list.more;
    } else if (std::optional<NextSteps> steps = NextStepsOf(model, row)) {
      list.shown.push_back(*std::move(steps));
    }
  }
  return list;
}

std::string CommandToReproduce(const Model& model) {
  if (model.batch.spec().purpose() == v1::BatchSpec::PURPOSE_PROFILE) return "";
  std::set<std::string> names;
  for (const v1::Job& job : model.report.jobs()) AddSecrets(job.spec(), names);
  return absl::StrCat("samerig rerun ", BatchName(model.batch.id()),
                      SecretFlags(names));
}

std::vector<std::string> BuildFlags(const v1::BatchSpec& spec) {
  Words words;
  AddFlag("--build", spec.build_command(), words);
  if (spec.build_output() != ".")
    AddFlag("--build-output", spec.build_output(), words);
  return words;
}

}  // namespace samerig::report
