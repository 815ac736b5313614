#include "common/suite/benchmark.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/judge/planning.h"
#include "common/suite/limits.h"

namespace samerig::suite {
namespace {

v1::Command ReadCommand(const Node& node, const char* key, ValueReader& read) {
  v1::Command command;
  if (node.kind == Node::Kind::kList) {
    for (const std::string& word : read.Texts(node, key))
      command.add_argv(word);
  } else {
    command.set_shell(read.Text(node, key));
  }
  if (absl::StripAsciiWhitespace(command.argv().empty() ? command.shell()
                                                        : command.argv(0))
          .empty()) {
    read.Fail(node, key,
              "there is no program to run; give a line for the shell, or a "
              "list of words");
  }
  return command;
}

// A list of words that starts with a program's name is one command, as in
// `command`. Any other list has one command an entry.
void ReadSetup(const Node& node, ValueReader& read, v1::JobSpec& spec) {
  const auto is_text = [](const Node* item) {
    return item->kind == Node::Kind::kText;
  };
  const bool one_command =
      !node.items.empty() && std::ranges::all_of(node.items, is_text) &&
      node.items[0]->text.find_first_of(" \t\n") == std::string::npos;
  for (const Node* step : one_command ? std::vector{&node} : node.OneOrMany()) {
    *spec.add_setup() = ReadCommand(*step, "setup", read);
  }
}

void ReadWrapper(const Node& node, ValueReader& read, v1::JobSpec& spec) {
  std::vector<std::string> words = read.Texts(node, "wrapper");
  if (node.kind == Node::Kind::kText) {
    const absl::string_view line = absl::StripAsciiWhitespace(words[0]);
    if (line.empty()) return;
    words = {"sh", "-c", absl::StrCat(line, " \"$@\""), "sh"};
  }
  spec.mutable_wrapper()->Assign(words.begin(), words.end());
}

void ReadService(const Node& map, ValueReader& read, v1::Service& service) {
  static const std::string kKeys[] = {"command", "ready", "restart",
                                      "description"};
  if (!read.Check(map.CheckKeys(kKeys, "a service"))) return;
  if (const Node* node = map.Find("command")) {
    *service.mutable_command() = ReadCommand(*node, "command", read);
  } else {
    read.Check(
        map.Error("the service has no `command`; add the line that starts it"));
  }
  if (const Node* node = map.Find("ready"))
    *service.mutable_ready() = ReadCommand(*node, "ready", read);
  if (const Node* node = map.Find("restart"))
    service.set_restart(read.Flag(*node, "restart"));
}

void ReadProcess(const InheritedKeys& keys, ValueReader& read,
                 v1::JobSpec& spec) {
  if (const Node* node = keys.Find("command")) {
    *spec.mutable_command() = ReadCommand(*node, "command", read);
  } else {
    read.Check(keys.own().Error(
        absl::StrCat("benchmark ", Quote(spec.name()),
                     " has no `command`; add the line to run")));
  }
  if (const Node* node = keys.Find("setup")) ReadSetup(*node, read, spec);
  if (const Node* node = keys.Find("wrapper")) ReadWrapper(*node, read, spec);
  if (const Node* node = keys.FindSet("prepare"))
    *spec.mutable_prepare() = ReadCommand(*node, "prepare", read);
  if (const Node* node = keys.FindSet("service"))
    ReadService(*node, read, *spec.mutable_service());
}

void ReadSandbox(const InheritedKeys& keys, ValueReader& read,
                 v1::JobSpec& spec) {
  if (const Node* node = keys.Find("isolation")) {
    static const std::string kLevels[] = {"basic", "namespaces", "full"};
    spec.set_isolation(static_cast<v1::Isolation>(
        v1::ISOLATION_BASIC + read.Choice(*node, "isolation", kLevels)));
  }
  if (const Node* node = keys.Find("network")) {
    static const std::string kWords[] = {"host", "private"};
    spec.set_network(read.Choice(*node, "network", kWords) == 0
                         ? v1::JobSpec::NETWORK_HOST
                         : v1::JobSpec::NETWORK_PRIVATE);
  }
  const Node* writable = keys.Find("writable");
  if (writable == nullptr) return;
  for (const Node* item : writable->OneOrMany()) {
    const std::string text = read.Text(*item, "writable");
    Path path = Path(text).lexically_normal();
    if (!path.is_absolute()) {
      read.Fail(*item, "writable",
                absl::StrCat(Quote(text),
                             " is not an absolute path; name a path of the "
                             "machine, such as /data/cache. The build and "
                             "$HOME are always writable"));
    }
    if (!path.has_relative_path()) {
      read.Fail(*item, "writable",
                "the whole machine cannot be writable; name the folders that "
                "the benchmark writes to");
    }
    if (!path.has_filename()) path = path.parent_path();
    spec.add_writable(path.string());
  }
}

void ReadPaths(const InheritedKeys& keys, ValueReader& read,
               v1::JobSpec& spec) {
  if (const Node* node = keys.Find("workdir")) {
    spec.set_workdir(read.Text(*node, "workdir"));
    read.CheckInside(*node, "workdir", spec.workdir());
  }
  if (const Node* node = keys.Find("output")) {
    spec.set_output(read.Text(*node, "output"));
    read.CheckInside(*node, "output", spec.output(), spec.workdir());
  }
  if (const Node* node = keys.Find("artifacts")) {
    for (const std::string& glob : read.Texts(*node, "artifacts")) {
      read.CheckInside(*node, "artifacts", glob, spec.workdir());
      spec.add_artifacts(glob);
    }
  }
  if (const Node* node = keys.Find("links")) {
    for (const auto& [key, value] : read.Entries(*node, "links")) {
      const std::string path = read.Text(*key, "links");
      read.CheckInside(*key, "links", path);
      (*spec.mutable_links())[path] = read.Text(*value, path);
    }
  }
}

void ReadLimits(const InheritedKeys& keys, ValueReader& read,
                v1::JobSpec& spec) {
  const auto whole = [&](const char* key, int fallback, int least, int most) {
    const Node* node = keys.Find(key);
    return node == nullptr ? fallback : read.Whole(*node, key, least, most);
  };
  const auto parsed = [&](const char* key, double fallback, auto* parse) {
    const Node* node = keys.Find(key);
    return node == nullptr ? fallback : read.Parsed(*node, key, parse);
  };
  spec.set_devices(whole("devices", 1, 1, kMaxDevices));
  spec.set_cores(whole("cores", 0, 1, kMaxCores));
  spec.set_warmup(whole("warmup", 1, 0, kMaxLaunches));
  spec.set_launches(whole("launches", 5, 1, kMaxLaunches));
  spec.set_max_blocks(whole("max_blocks", judge::kDefaultBlocks,
                            judge::kMinBlocks, judge::kMaxBlocks));
  spec.set_margin(parsed("margin", 0.02, ParseMargin));
  spec.set_require(parsed("require", 0, ParseRequire));
  spec.set_timeout_seconds(parsed("timeout", 600, ParseSeconds));
  spec.set_budget_seconds(parsed("budget", 0, ParseSeconds));
  const auto size = [&](const char* key, const char* too_little) {
    const Node* node = keys.Find(key);
    if (node == nullptr) return uint64_t{0};
    const uint64_t bytes = read.Parsed(*node, key, ParseBytes);
    if (bytes < (1 << 20)) {
      read.Fail(*node, key,
                absl::StrCat(FormatBytes(bytes), " is too little to ",
                             too_little, "; give a unit, as in 512MiB"));
    }
    return bytes;
  };
  spec.set_memory_bytes(size("memory", "start a program"));
  spec.set_disk_bytes(size("disk", "hold a job's folders"));
}

void ReadAllowFailure(const Node& node, ValueReader& read, v1::JobSpec& spec) {
  const std::string reason = read.Text(node, "allow_failure");
  const std::string word = absl::AsciiStrToLower(reason);
  if (word == "false" || word == "no") return;
  if (word == "true" || word == "yes") {
    read.Fail(node, "allow_failure",
              "give the reason that reports should show, as in `allow_failure: "
              "hangs on driver 1.3`");
  }
  spec.set_allow_failure(reason);
}

}  // namespace

std::string TargetFilter::WhyNot(const std::string& target) const {
  if (const auto found = skip.find(target); found != skip.end())
    return found->second;
  for (const std::vector<std::string>& names : only) {
    if (std::ranges::find(names, target) == names.end())
      return "runs only on " + absl::StrJoin(names, ", ");
  }
  return "";
}

void TargetFilter::Read(const Node* only_node, const Node* skip_node,
                        const std::vector<std::string>& targets,
                        ValueReader& read) {
  const auto target_at = [&](const Node& node, const char* key) {
    std::string name = read.Text(node, key);
    if (read.status().ok() &&
        std::ranges::find(targets, name) == targets.end()) {
      read.Fail(
          node, key,
          absl::StrCat(Quote(name), " is not among the suite's `targets`; ",
                       Suggest(name, targets)));
    }
    return name;
  };
  if (only_node != nullptr) {
    std::vector<std::string>& names = only.emplace_back();
    for (const Node* item : only_node->OneOrMany())
      names.push_back(target_at(*item, "only"));
    if (names.empty())
      read.Fail(*only_node, "only",
                "no target is named; name one, or remove the key");
  }
  if (skip_node == nullptr) return;
  for (const auto& [key, value] :
       read.Entries(*skip_node, "skip (a target's name, and the reason)")) {
    skip.emplace(target_at(*key, "skip"), read.Name(*value, "skip"));
  }
}

InheritedKeys::InheritedKeys(std::vector<const Node*> maps)
    : maps_(std::move(maps)) {
  for (const Node* map : maps_) {
    for (const auto& [key, value] : map->entries) strongest_[key->text] = value;
  }
}

const Node* InheritedKeys::Find(absl::string_view key) const {
  const auto found = strongest_.find(Std(key));
  return found == strongest_.end() ? nullptr : found->second;
}

const Node* InheritedKeys::FindSet(absl::string_view key) const {
  const Node* node = Find(key);
  return node == nullptr || node->kind == Node::Kind::kNull ? nullptr : node;
}

absl::Status CheckRequire(const v1::JobSpec& spec) {
  double margin = spec.margin();
  std::string whose = "the margin";
  for (const v1::MetricSpec& metric : spec.metrics()) {
    if (metric.margin() <= margin) continue;
    if (!spec.gate().empty() &&
        std::ranges::count(spec.gate(), metric.name()) == 0)
      continue;
    margin = metric.margin();
    whose = absl::StrCat("metric ", Quote(metric.name()), "'s margin");
  }
  if (spec.require() == 0 || spec.require() > margin) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%g%% is not above %s of %g%%, and a change within the margin counts as "
      "none; raise `require`, or lower `margin`",
      spec.require() * 100, whose, margin * 100));
}

const std::vector<std::string>& BenchmarkKeys() {
  static const std::vector<std::string> keys = {
      "name",       "command",       "matrix",    "metrics",  "parser",
      "gate",       "margin",        "setup",     "env",      "needs",
      "only",       "skip",          "devices",   "tags",     "group",
      "label",      "rows",          "keep",      "wrapper",  "workdir",
      "links",      "output",        "artifacts", "warmup",   "launches",
      "max_blocks", "budget",        "timeout",   "memory",   "disk",
      "isolation",  "allow_failure", "require",   "writable", "network",
      "cores",      "service",       "prepare",   "answer",   "description"};
  return keys;
}

Benchmark ReadBenchmark(const InheritedKeys& keys,
                        const std::vector<std::string>& targets,
                        ValueReader& read) {
  Benchmark benchmark{.node = keys.own().Find("name")};
  if (benchmark.node == nullptr) {
    read.Check(keys.own().Error("a benchmark has no `name`; add one"));
    return benchmark;
  }
  v1::JobSpec& spec = benchmark.spec;
  spec.set_name(read.Name(*benchmark.node, "name"));
  read.Define("name", spec.name());
  ReadProcess(keys, read, spec);
  ReadPaths(keys, read, spec);
  ReadLimits(keys, read, spec);
  ReadSandbox(keys, read, spec);
  ReadMetrics(keys, read, spec);
  if (const Node* node = keys.Find("require"))
    read.Check(*node, "require", CheckRequire(spec));
  if (const Node* node = keys.Find("allow_failure"))
    ReadAllowFailure(*node, read, spec);
  if (const Node* node = keys.Find("group"))
    spec.set_group(read.Text(*node, "group"));
  if (const Node* node = keys.Find("tags")) {
    for (const std::string& tag : read.Texts(*node, "tags")) {
      if (!tag.empty()) spec.add_tags(tag);
    }
  }
  for (const Node* map : keys.maps()) {
    Settings& settings =
        map == &keys.own() ? benchmark.own : benchmark.defaults;
    if (const Node* node = map->Find("env")) read.MergeEnv(*node, settings.env);
    if (const Node* node = map->Find("needs"))
      read.MergeNeeds(*node, settings.needs);
  }
  benchmark.target_filter.Read(keys.Find("only"), keys.Find("skip"), targets,
                               read);
  return benchmark;
}

}  // namespace samerig::suite
