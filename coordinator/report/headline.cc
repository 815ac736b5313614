#include "coordinator/report/headline.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/judge/results.h"
#include "common/stats/units.h"
#include "coordinator/report/names.h"

namespace samerig::report {
namespace {

// No format escapes the headline, so it names a branch only if the name means
// nothing in HTML, Markdown, an XML comment or a terminal.
std::string BranchWord(const std::string& branch) {
  static const RE2 kPlain(R"([[:alnum:]]([-_/]?[[:alnum:]]|\.\d){0,60})");
  return RE2::FullMatch(branch, kPlain) ? branch : "the branch";
}

using judge::Severity;

// A count of results, and the largest of some figure among them.
struct Largest {
  void Add(double figure) {
    ++count;
    size = std::max(size, figure);
  }

  size_t count = 0;
  double size = 0;
};

struct Findings {
  Largest regressed;
  // `open` counts unsafe results, by the slowdown that they failed to rule out.
  // `quiet` and `noisy` count decided and undecided results, by the slowdown
  // that they did rule out.
  Largest open;
  Largest quiet;
  Largest noisy;
  size_t improved = 0;
  size_t strict = 0;
  size_t base_failed = 0;
  size_t uncompared = 0;
  // Some result was stored by method 1, which ruled out no slowdowns.
  bool older_method = false;
};

Findings Gather(const Model& model) {
  Findings found;
  for (const Row& row : model.rows) {
    const v1::Result& result = *row.result;
    if (row.severity == Severity::kNotGating) continue;
    found.older_method |= row.job->outcome().method().version() == 1;
    if (row.severity == Severity::kRegressed) {
      found.regressed.Add(result.has_change() ? Worsening(result) : HUGE_VAL);
    } else if (result.unsafe()) {
      found.open.Add(result.require());
    } else if (result.base_failed()) {
      ++found.base_failed;
    } else if (!result.has_ruled_out()) {
      // An undecided result here was compared, but a failure cut it short.
      found.uncompared += judge::IsUndecided(result) ? 0 : 1;
    } else {
      (judge::IsUndecided(result) ? found.noisy : found.quiet)
          .Add(result.ruled_out());
      found.improved += row.severity == Severity::kImproved ? 1 : 0;
      found.strict += row.severity == Severity::kBlocking ? 1 : 0;
    }
  }
  return found;
}

std::string DescribeRuledOut(const Findings& found, bool others) {
  const auto results = [&](size_t count, const std::string& kind) {
    return Count(count, absl::StrCat(others ? "other " : "", kind, "result"));
  };
  const Largest& quiet = found.quiet;
  const Largest& noisy = found.noisy;
  if (quiet.count == 0) {
    return absl::StrCat("no slowdown of ", RoundedUp(noisy.size), " in ",
                        results(noisy.count, "noisy "));
  }
  return absl::StrCat(
      "no slowdown", quiet.size > 0 ? " of " + RoundedUp(quiet.size) : "",
      " in ", results(quiet.count, ""),
      noisy.count == 0 ? ""
                       : absl::StrCat(", or of ", RoundedUp(noisy.size), " in ",
                                      Count(noisy.count, "noisy one")));
}

// What keeps the batch from passing, the gravest first.
std::vector<std::string> Faults(const Model& model, const Findings& found) {
  const v1::Batch& batch = model.batch;
  std::vector<std::string> parts;
  if (batch.done() < batch.jobs()) {
    parts.push_back(absl::StrCat(batch.jobs() - batch.done(), " of ",
                                 Count(batch.jobs(), "job"), " not finished"));
  }
  const size_t failures = std::ranges::count_if(
      model.failures,
      [](const FailureRow& row) { return judge::FailsBatch(*row.failure); });
  if (failures > 0) {
    parts.push_back(Count(failures, "failure"));
  } else if (batch.outcome() == v1::OUTCOME_FAILED) {
    parts.push_back(absl::StrCat(Count(batch.reasons_size(), "target"),
                                 " compared nothing"));
  }
  if (const Largest& worse = found.regressed; worse.count > 0) {
    parts.push_back(absl::StrCat(
        Count(worse.count, "result"), " worse",
        std::isfinite(worse.size)
            ? absl::StrCat(worse.count == 1 ? " by " : " by up to ",
                           stats::FormatChange(worse.size).substr(1))
            : ""));
  }
  if (const size_t groups =
          std::ranges::count_if(model.summaries, &Summary::regressed)) {
    parts.push_back(absl::StrCat(Count(groups, "group"), " worse as a whole"));
  }
  if (batch.open_regressions() > 0) {
    parts.push_back(
        absl::StrCat(BranchWord(batch.spec().branch()), " has ",
                     Count(batch.open_regressions(), "open regression")));
  }
  if (found.open.count > 0) {
    parts.push_back(absl::StrCat(
        "a slowdown of ", judge::Percent(found.open.size),
        " is not ruled out in ", Count(found.open.count, "result")));
  }
  return parts;
}

std::string Claim(const Model& model) {
  const Findings found = Gather(model);
  if (found.older_method) return Tally(model);
  std::vector<std::string> parts = Faults(model, found);
  if (found.quiet.count + found.noisy.count > 0) {
    parts.push_back(
        DescribeRuledOut(found, found.regressed.count + found.open.count > 0));
  }
  const auto add = [&](size_t count, absl::string_view noun,
                       absl::string_view rest) {
    if (count > 0) parts.push_back(absl::StrCat(Count(count, noun), rest));
  };
  if (found.improved > 0)
    parts.push_back(absl::StrCat(found.improved, " improved"));
  add(std::ranges::count(model.report.regressions(), model.batch.id(),
                         [](const auto& each) { return each.fixed().batch(); }),
      "regression", " fixed");
  add(model.report.moves_size(), "baseline", " moved");
  add(found.strict, "noisy result", " not passed by --strict");
  add(found.base_failed, "result", " new, as the base fails");
  add(found.uncompared, "result", " measured, but not compared");
  add(std::ranges::count_if(model.failures,
                            [](const FailureRow& row) {
                              return !row.job->spec().allow_failure().empty();
                            }),
      "failure", " allowed");
  return parts.empty() ? Tally(model) : absl::StrJoin(parts, "; ");
}

}  // namespace

Headline HeadlineOf(const Model& model) {
  std::string word = Word(model.batch.outcome());
  if (!word.empty()) word[0] = absl::ascii_toupper(word[0]);
  return {word, Claim(model) + "."};
}

std::string RoundedUp(double fraction) {
  const double step = fraction < 0.01 ? 0.001 : 0.01;
  return judge::Percent(std::ceil(fraction / step - 1e-6) * step);
}

}  // namespace samerig::report
