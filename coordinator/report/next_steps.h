// Suggests what to look at and what to run after a regression.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "coordinator/report/model.h"

namespace samerig::report {

// The commands are for a shell. They use what the lab holds, so they work from
// any machine, and hold no path or secret of the submitter's.
struct NextSteps {
  Row row = {};
  // In full, or empty where it is not known.
  std::string base_commit;
  std::string candidate_commit;
  // "gemm on cuda: 0123456789ab to the working tree".
  std::string title;
  // Empty if the lab has no dashboard.
  std::string link;
  std::string reproduce;
  std::string profile;
  // Empty where no commit can have made the difference.
  std::string bisect;

  // The commands that are not empty, as pairs such as {"bisect", COMMAND}.
  std::vector<std::pair<std::string, std::string>> Commands() const;
  // A line each for the title, the link and the commands.
  std::string Text() const;
  Json ToJson() const;
};

// Escaped for a field of a link to the dashboard.
std::string ForQuery(const std::string& text);

// An <a> element, or "" with no link.
std::string LinkHtml(const NextSteps& steps);

// Nothing unless the row regressed.
std::optional<NextSteps> NextStepsOf(const Model& model, const Row& row);

// For the `most` worst benchmarks, each once, and how many more there are.
struct NextStepsList {
  std::vector<NextSteps> shown;
  size_t more = 0;
};
NextStepsList NextStepsOfWorst(const Model& model, size_t most);

// The regression of its branch that `result` shows, or null.
const v1::Regression* RegressionOf(const v1::Report& report, const v1::Job& job,
                                   const v1::Result& result);

// Runs the whole batch again, from any machine.
std::string CommandToReproduce(const Model& model);

// --build and --build-output as the batch was given them.
std::vector<std::string> BuildFlags(const v1::BatchSpec& spec);

}  // namespace samerig::report
