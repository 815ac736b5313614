#include "coordinator/service/slurm/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <set>

#include "common/base/install.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/labels/labels.h"

namespace samerig::slurm {
namespace {

// The name is restricted because it becomes part of the names of machines and
// tokens.
absl::Status SetName(const std::string& name, PoolConfig& pool) {
  pool.spec.name = name;
  if (RE2::FullMatch(name, "[[:alnum:]][[:alnum:]_-]{0,63}")) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(name),
      " cannot name a pool; use 1 to 64 letters, digits, _ and -"));
}

void AddTime(flags::Command& keys, const std::string& name,
             absl::Duration least, absl::Duration* value) {
  keys.Option(name, "TIME", "", [=](const std::string& text) -> absl::Status {
    constexpr absl::Duration kMost = absl::Hours(24 * 365);
    ASSIGN_OR_RETURN(*value, ParseDuration(text));
    if (*value >= least && *value <= kMost) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("it must be from ",
                                                   HumanDuration(least), " to ",
                                                   HumanDuration(kMost)));
  });
}

absl::Status CheckLabels(const schedule::PoolSpec& spec) {
  for (const auto& [key, value] : spec.labels) {
    RETURN_IF_ERROR(labels::ValidateLabel(key, value));
    if (key == "machine" || key == "pool") {
      return absl::InvalidArgumentError(absl::StrCat(
          "the label `", key, "` is set from the pool's name; leave it out"));
    }
    if (labels::IsGpuKey(key) && spec.gpus == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the pool has the label ", key, " and no GPUs; add `gpus: 1`"));
    }
  }
  if (spec.gpus == 0 || spec.labels.contains("gpu.vendor")) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "no job could match the pool's GPUs; describe them, as in `labels: "
      "{gpu.vendor: nvidia}`");
}

absl::StatusOr<PoolConfig> ReadPool(const yaml::Node& entry) {
  PoolConfig pool;
  pool.agent = InstallPrefix() / "bin/samerig-agent";
  schedule::PoolSpec& spec = pool.spec;
  int64_t max_nodes = 0;
  int64_t gpus = 0;
  std::string isolation = "basic";
  flags::Command keys("pool", "");
  keys.Option("--name", "NAME", "",
              [&](const std::string& name) { return SetName(name, pool); })
      .Required();
  keys.Integer("--max-nodes", "", &max_nodes, 1, 10'000).Required();
  keys.Integer("--gpus", "", &gpus, 0, 64);
  keys.Pairs("--labels", "", &spec.labels);
  keys.Choice("--isolation", "LEVEL", "", {"basic", "namespaces", "full"},
              &isolation);
  keys.Text("--partition", "NAME", "", &pool.partition);
  keys.Texts("--sbatch-args", "WORD", "", &pool.sbatch_args);
  keys.Texts("--setup", "LINE", "", &pool.setup);
  keys.Text("--agent", "FILE", "", &pool.agent);
  keys.Texts("--agent-args", "WORD", "", &pool.agent_args);
  keys.Text("--scratch", "DIR", "", &pool.scratch);
  AddTime(keys, "--time-limit", absl::Minutes(1), &spec.time_limit);
  AddTime(keys, "--queue-timeout", absl::Minutes(1), &spec.queue_timeout);
  AddTime(keys, "--back-off", absl::Seconds(1), &spec.back_off);
  AddTime(keys, "--idle-exit", absl::Seconds(1), &pool.idle_exit);
  AddTime(keys, "--poll", absl::Milliseconds(100), &pool.poll);
  RETURN_IF_ERROR(flags::ApplyConfig(entry, keys));
  spec.max_nodes = max_nodes;
  spec.gpus = gpus;
  v1::Isolation_Parse("ISOLATION_" + absl::AsciiStrToUpper(isolation),
                      &spec.isolation);
  RETURN_IF_ERROR(Annotate(CheckLabels(spec), entry.Where()));
  return pool;
}

}  // namespace

absl::StatusOr<std::vector<PoolConfig>> ReadPools(const yaml::Node& section) {
  if (section.kind != yaml::Node::Kind::kList) {
    return section.Error("`pools` is a list; start each entry with `- name:`");
  }
  std::vector<PoolConfig> pools;
  std::set<std::string> names;
  for (const yaml::Node* entry : section.items) {
    ASSIGN_OR_RETURN(pools.emplace_back(), ReadPool(*entry));
    if (!names.insert(pools.back().spec.name).second) {
      return entry->Error(absl::StrCat("two pools are named ",
                                       pools.back().spec.name, "; rename one"));
    }
  }
  return pools;
}

}  // namespace samerig::slurm
