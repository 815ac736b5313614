// JUnit XML. A regression is a `failure`; what did not run, or is not safe to
// pass, is an `error`.
#include <absl/strings/str_cat.h>

#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/names.h"
#include "coordinator/report/next_steps.h"

namespace samerig::report {
namespace {

// Printable replaces every character that XML 1.0 forbids.
void Set(pugi::xml_node node, const char* attribute, absl::string_view text) {
  node.append_attribute(attribute) = Printable(text).c_str();
}

void StartCounts(pugi::xml_node node) {
  for (const char* count : {"tests", "failures", "errors", "skipped"})
    node.append_attribute(count) = 0;
}

// Increments the attribute `count` on the test's suite and on the root.
void IncrementCount(pugi::xml_node test, const char* count) {
  for (const pugi::xml_node node : {test.parent(), test.parent().parent()}) {
    node.attribute(count) = node.attribute(count).as_uint() + 1;
  }
}

void Mark(pugi::xml_node test, const std::string& element,
          absl::string_view type, absl::string_view message,
          absl::string_view body = "") {
  pugi::xml_node mark = test.append_child(element.c_str());
  if (!type.empty()) Set(mark, "type", type);
  Set(mark, "message", message);
  if (!body.empty()) mark.text() = Printable(body, true).c_str();
  IncrementCount(test,
                 element == "skipped" ? "skipped" : (element + "s").c_str());
}

class JunitWriter {
 public:
  explicit JunitWriter(const Model& model)
      : model_(model), root_(document_.append_child("testsuites")) {
    Set(root_, "name", "samerig " + BatchName(model.batch.id()));
    StartCounts(root_);
  }

  std::string Write() {
    for (const Row& row : model_.rows) {
      if (row.result->gates()) AddResult(row);
    }
    for (const Summary& summary : model_.summaries) {
      if (!summary.regressed()) continue;
      Mark(Case("groups." + summary.target, GroupName(summary)), "failure",
           "regressed", summary.mean ? MeanText(summary) : "worse as a whole");
    }
    for (const FailureRow& row : model_.failures) AddFailure(row);
    for (const v1::Job& job : model_.report.jobs()) {
      if (job.state() == v1::JOB_STATE_DONE) continue;
      Mark(Case(job.spec(), job.spec().name()), "error", Word(job.state()),
           "the job did not finish");
    }
    for (const std::string& reason : model_.batch.reasons()) {
      Mark(Case("samerig", "batch"), "error", Word(model_.batch.outcome()),
           reason);
    }
    for (const v1::Skip& skip : model_.skipped) {
      Mark(Case("skipped." + skip.target(), skip.benchmark()), "skipped", "",
           skip.reason());
    }
    // The headline goes in an XML comment, so that no tool counts it as a test.
    document_.prepend_child(pugi::node_comment)
        .set_value(HeadlineOf(model_).Text().c_str());

    std::ostringstream text;
    text << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    document_.save(text, "  ",
                   pugi::format_indent | pugi::format_no_declaration);
    return text.str();
  }

 private:
  pugi::xml_node Case(const v1::JobSpec& spec, const std::string& name) {
    return Case(absl::StrCat(spec.suite(), ".", spec.target()), name);
  }

  pugi::xml_node Case(const std::string& suite_name, const std::string& name) {
    pugi::xml_node& suite = suites_[suite_name];
    if (!suite) {
      suite = root_.append_child("testsuite");
      Set(suite, "name", suite_name);
      StartCounts(suite);
    }
    // GitLab counts only the first case of a name.
    const int seen = ++names_[{suite_name, name}];
    const pugi::xml_node test = suite.append_child("testcase");
    Set(test, "classname", suite_name);
    Set(test, "name", seen == 1 ? name : absl::StrCat(name, " (", seen, ")"));
    IncrementCount(test, "tests");
    return test;
  }

  void AddResult(const Row& row) {
    const v1::Result& result = *row.result;
    pugi::xml_node test =
        Case(row.job->spec(),
             absl::StrCat(LabelText(result), " [", result.metric(), "]"));
    const std::string line =
        absl::StrCat(VerdictText(result), ": ", OneLine(result),
                     RuledOutText(result).empty() ? "" : "; rules out ",
                     RuledOutText(result));
    if (const std::optional<NextSteps> steps = NextStepsOf(model_, row)) {
      Mark(test, "failure", "regressed", line, line + "\n" + steps->Text());
    } else if (row.severity == judge::Severity::kBlocking) {
      Mark(test, "error", Word(result.verdict()), line, result.reason());
    } else {
      test.append_child("system-out").text() = Printable(line).c_str();
    }
  }

  void AddFailure(const FailureRow& row) {
    const v1::Failure& failure = *row.failure;
    const pugi::xml_node test = Case(row.job->spec(), row.benchmark());
    const std::string message =
        absl::StrCat(KindText(failure), ": ", failure.detail());
    if (!judge::FailsBatch(failure)) {
      Mark(test, "skipped", "",
           absl::StrCat(message, " (allowed: ", failure.allowed(), ")"));
      return;
    }
    Mark(test, "error", Word(failure.kind()), message,
         absl::StrCat(
             failure.command().empty() ? "" : "$ " + failure.command() + "\n",
             failure.output_tail()));
  }

  const Model& model_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  std::map<std::string, pugi::xml_node> suites_;
  std::map<std::pair<std::string, std::string>, int> names_;
};

}  // namespace

std::string RenderJunit(const Model& model, const Style& /*style*/) {
  return JunitWriter(model).Write();
}

}  // namespace samerig::report
