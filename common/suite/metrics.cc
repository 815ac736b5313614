#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/built_in_metrics.h"
#include "common/base/text.h"
#include "common/parsers/output.h"
#include "common/stats/units.h"
#include "common/suite/benchmark.h"
#include "common/suite/limits.h"

namespace samerig::suite {
namespace {

using Names = std::vector<std::string>;

bool Has(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

Names BuiltIns() { return {kBuiltInMetrics.begin(), kBuiltInMetrics.end()}; }

// No shell sees a label, so a variable that nothing will fill is a mistake.
std::string ReadLabel(const Node& node, const v1::JobSpec& spec,
                      ValueReader& read) {
  std::string label = read.Name(node, "label");
  Names known = read.GroupsOf(spec.rows());
  std::erase(known, "");
  known.insert(known.end(), {"name", "row", "metric"});
  for (const std::string& name : VariablesIn(label)) {
    if (Has(known, name)) continue;
    read.Fail(
        node, "label",
        absl::StrFormat("${%s} is not a matrix name or a group of `rows`; %s",
                        name, Suggest(name, known)));
  }
  return label;
}

void ReadRegex(const Node& map, ValueReader& read, v1::MetricSpec& metric) {
  if (const Node* node = map.Find("regex")) {
    metric.set_regex(read.Pattern(*node, "regex"));
    const Names groups = read.GroupsOf(metric.regex());
    if (groups.empty() || groups == Names{"unit"}) {
      read.Fail(*node, "regex",
                absl::StrCat(Quote(metric.regex()),
                             " captures no value; put the number in a group, "
                             "as in 'time: (\\S+)'"));
    }
  }
  if (const Node* node = map.Find("match")) {
    static const std::string kWords[] = {"only", "first", "last",  "min",
                                         "max",  "sum",   "median"};
    metric.set_match(static_cast<v1::MetricSpec::Match>(
        read.Choice(*node, "match", kWords)));
  }
}

v1::MetricSpec ReadMetric(const Node& map, const v1::JobSpec& spec,
                          ValueReader& read) {
  static const std::string kKeys[] = {
      "name",   "regex",           "unit",  "better",     "match",      "label",
      "margin", "absolute_margin", "exact", "resolution", "description"};
  v1::MetricSpec metric;
  if (!read.Check(map.CheckKeys(kKeys, "a metric"))) return metric;
  if (const Node* node = map.Find("name")) {
    metric.set_name(read.Name(*node, "name"));
  } else {
    read.Check(map.Error("a metric has no `name`; add one"));
  }
  ReadRegex(map, read, metric);
  if (const Node* node = map.Find("unit"))
    metric.set_unit(stats::NormalUnit(read.Text(*node, "unit")));
  if (const Node* node = map.Find("better")) {
    static const std::string kWords[] = {"lower", "higher"};
    metric.set_better(read.Choice(*node, "better", kWords) == 0
                          ? v1::BETTER_LOWER
                          : v1::BETTER_HIGHER);
  }
  if (const Node* node = map.Find("label"))
    metric.set_label(ReadLabel(*node, spec, read));
  if (const Node* node = map.Find("margin"))
    metric.set_margin(read.Parsed(*node, "margin", ParseMargin));
  if (const Node* node = map.Find("absolute_margin"))
    metric.set_absolute_margin(read.Amount(*node, "absolute_margin"));
  if (const Node* node = map.Find("resolution"))
    metric.set_resolution(read.Amount(*node, "resolution"));
  if (const Node* node = map.Find("exact"))
    metric.set_exact(read.Flag(*node, "exact"));
  if (metric.regex().empty() && spec.parser().empty() &&
      !Has(BuiltIns(), metric.name())) {
    read.Check(
        map.Error(absl::StrCat("metric ", Quote(metric.name()),
                               " has no `regex` to read it, and the benchmark "
                               "no `parser`; add one of them")));
  }
  return metric;
}

void ReadMetricList(const Node& list, ValueReader& read, v1::JobSpec& spec) {
  if (!read.Check(list.Expect(Node::Kind::kList, "metrics"))) return;
  if (list.items.size() > kMaxMetrics) {
    read.Fail(
        list, "metrics",
        absl::StrFormat(
            "%d is past the limit of %d; split the benchmark, or use a parser",
            list.items.size(), kMaxMetrics));
    return;
  }
  std::map<std::pair<std::string, std::string>, int> lines;
  for (const Node* item : list.items) {
    const v1::MetricSpec metric = ReadMetric(*item, spec, read);
    const auto [first, fresh] = lines.emplace(
        std::pair(metric.name(), metric.regex().empty() ? "" : metric.label()),
        item->line);
    if (!fresh) {
      read.Check(item->Error(absl::StrFormat(
          "duplicate metric %s, first given on line %d; rename one",
          Quote(metric.name()), first->second)));
    }
    *spec.add_metrics() = metric;
  }
}

void ReadGate(const Node& list, ValueReader& read, v1::JobSpec& spec) {
  Names known = BuiltIns();
  Names undirected;
  for (const v1::MetricSpec& metric : spec.metrics()) {
    known.push_back(metric.name());
    if (!metric.regex().empty() && metric.better() == v1::BETTER_UNSPECIFIED)
      undirected.push_back(metric.name());
  }
  if (list.OneOrMany().size() > kMaxMetrics) {
    read.Fail(list, "gate",
              absl::StrFormat("at most %d metrics may be named; remove some",
                              kMaxMetrics));
    return;
  }
  for (const Node* item : list.OneOrMany()) {
    const std::string name = read.Text(*item, "gate");
    // A parser's metrics are known only once it has run.
    if (spec.parser().empty() && !Has(known, name)) {
      read.Fail(*item, "gate",
                absl::StrCat("there is no metric ", Quote(name), "; ",
                             Suggest(name, known)));
    } else if (Has(undirected, name)) {
      read.Fail(*item, "gate",
                absl::StrCat(Quote(name),
                             " has no direction; give it `better: lower` or "
                             "`better: higher`"));
    }
    if (std::ranges::find(spec.gate(), name) == spec.gate().end())
      spec.add_gate(name);
  }
}

// `node` is a map, or just the regex as text.
void ReadAnswer(const Node& node, ValueReader& read, v1::Answer& answer) {
  static const std::string kKeys[] = {"regex", "tolerance", "description"};
  const bool is_map = node.kind != Node::Kind::kText;
  if (is_map && !read.Check(node.CheckKeys(kKeys, "an answer"))) return;
  if (const Node* regex = is_map ? node.Find("regex") : &node)
    answer.set_regex(read.Pattern(*regex, "answer"));
  if (answer.regex().empty()) {
    read.Fail(node, "answer",
              "there is no `regex` to read it; add one, as in 'checksum: "
              "(\\S+)'");
  }
  if (const Node* tolerance = node.Find("tolerance"))
    answer.set_tolerance(read.Parsed(*tolerance, "tolerance", ParseTolerance));
}

}  // namespace

void ReadMetrics(const InheritedKeys& keys, ValueReader& read,
                 v1::JobSpec& spec) {
  if (const Node* node = keys.FindSet("parser")) {
    spec.set_parser(read.Text(*node, "parser"));
    read.Check(*node, "parser", parsers::CheckParser(spec.parser()));
  }
  if (!spec.parser().empty()) {
    if (const Node* node = keys.Find("rows"))
      spec.set_rows(read.Pattern(*node, "rows"));
    if (const Node* node = keys.Find("keep")) {
      for (const std::string& name : read.Texts(*node, "keep"))
        spec.add_keep(name);
    }
  }
  for (const char* key : {"rows", "keep"}) {
    if (const Node* node = keys.own().Find(key);
        node != nullptr && spec.parser().empty()) {
      read.Fail(
          *node, key,
          "this chooses among a parser's results; add `parser`, or remove it");
    }
  }
  if (const Node* node = keys.Find("label"))
    spec.set_label(ReadLabel(*node, spec, read));
  if (const Node* node = keys.Find("metrics"))
    ReadMetricList(*node, read, spec);
  if (const Node* node = keys.Find("gate")) ReadGate(*node, read, spec);
  if (const Node* node = keys.FindSet("answer"))
    ReadAnswer(*node, read, *spec.mutable_answer());
}

}  // namespace samerig::suite
