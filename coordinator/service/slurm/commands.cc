#include "coordinator/service/slurm/commands.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/substitute.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/labels/labels.h"

namespace samerig::slurm {
namespace {

using Phase = schedule::Allocation::Phase;

// Slurm signals the agent too, and the shell stays to clean up after it.
constexpr char kScript[] = R"(#!/bin/bash
set -e
export HOME=~
/usr/bin/printenv PATH >/dev/null ||
  export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
folder=$$(mktemp -d $0/samerig-XXXXXXXX)
trap 'chmod -R u+rwX "$$folder" || true; rm -rf "$$folder" || true' EXIT
trap : TERM INT
(umask 077 && echo $1 >"$$folder/join.token")
chmod 711 "$$folder"
$2
$3 --data "$$folder/agent" --token-file "$$folder/join.token" \
  --name $4-"$$SLURM_JOB_ID" --allocation "$$SLURM_JOB_ID"
)";

Phase PhaseOf(const std::string& state) {
  constexpr const char* kAborted[] = {"BOOT_FAIL", "CANCELLED", "DEADLINE",
                                      "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY",
                                      "PREEMPTED", "REVOKED",   "TIMEOUT"};
  if (state == "COMPLETED") return Phase::kCompleted;
  if (absl::c_linear_search(kAborted, state)) return Phase::kAborted;
  // A node that is being configured may be powering up.
  const bool waits = state == "PENDING" || state == "CONFIGURING" ||
                     state == "RESV_DEL_HOLD" ||
                     absl::StartsWith(state, "REQUEUE");
  return waits ? Phase::kPending : Phase::kRunning;
}

schedule::Allocation::Hold HoldOf(const std::string& state,
                                  const std::string& reason) {
  using Hold = schedule::Allocation::Hold;
  if (PhaseOf(state) != Phase::kPending) return Hold::kNone;
  if (absl::StartsWith(reason, "JobHeld")) return Hold::kByPerson;
  // As in "user env retrieval failed requeued held".
  const bool failed = absl::EndsWith(reason, "held") ||
                      reason == "JobHoldMaxRequeue" ||
                      absl::EndsWith(state, "_HOLD");
  return failed ? Hold::kAfterFailure : Hold::kNone;
}

std::vector<std::string> AgentCommand(const PoolConfig& pool) {
  const schedule::PoolSpec& spec = pool.spec;
  // The agent leaves before Slurm would end it.
  const absl::Duration lifetime =
      spec.time_limit - std::min(absl::Minutes(1), spec.time_limit / 20);
  const auto seconds = [](absl::Duration time) {
    return absl::StrCat(absl::ToInt64Seconds(time), "s");
  };
  std::vector<std::string> words = {pool.agent,
                                    "--pool",
                                    spec.name,
                                    "--label",
                                    "pool=" + spec.name,
                                    "--lifetime",
                                    seconds(lifetime),
                                    "--idle-exit",
                                    seconds(pool.idle_exit)};
  for (const auto& [key, value] : spec.labels) {
    // The agent detects the hardware labels itself.
    if (labels::IsGpuKey(key) || absl::StartsWith(key, "cpu.")) continue;
    words.insert(words.end(), {"--label", absl::StrCat(key, "=", value)});
  }
  words.insert(words.end(), pool.agent_args.begin(), pool.agent_args.end());
  return words;
}

}  // namespace

std::vector<std::string> SbatchCommand(const PoolConfig& pool,
                                       const std::string& job_name) {
  const int64_t minutes =
      absl::ToInt64Minutes(absl::Ceil(pool.spec.time_limit, absl::Minutes(1)));
  // --export=NIL, because the coordinator's environment may hold its database's
  // password. NONE would make Slurm fetch a login environment instead, and hold
  // the job if that fails.
  std::vector<std::string> words = {
      "sbatch",       "--parsable",
      "--nodes=1",    "--exclusive",
      "--mem=0",      "--no-requeue",
      "--export=NIL", "--output=/dev/null",
      "--chdir=/",    absl::StrCat("--time=", minutes)};
  if (!pool.partition.empty()) words.push_back("--partition=" + pool.partition);
  if (pool.spec.gpus > 0) {
    words.push_back(absl::StrCat("--gres=gpu:", pool.spec.gpus));
  }
  words.insert(words.end(), pool.sbatch_args.begin(), pool.sbatch_args.end());
  words.push_back("--job-name=" + job_name);
  return words;
}

std::string BatchScript(const PoolConfig& pool, const std::string& token) {
  return absl::Substitute(
      kScript,
      pool.scratch.empty() ? "\"${TMPDIR:-/tmp}\"" : ShellQuote(pool.scratch),
      ShellQuote(token), absl::StrJoin(pool.setup, "\n"),
      ShellJoin(AgentCommand(pool)), pool.spec.name);
}

absl::StatusOr<std::string> ParseSbatch(const std::string& output) {
  std::string id;
  if (RE2::PartialMatch(output, R"((?m)^(\d+)(?:;\S+)?$)", &id)) return id;
  return absl::UnknownError(
      absl::StrCat("sbatch printed ", Quote(output), ", and no job id"));
}

std::vector<std::string> SqueueCommand(const std::string& job_name) {
  return {"squeue",
          "--me",
          "--all",
          "--states=all",
          "--noheader",
          "--format=%i|%T|%r",
          "--name=" + job_name};
}

absl::StatusOr<std::vector<schedule::Allocation>> ParseSqueue(
    const std::string& output) {
  static const LazyRE2 kLine = {R"((\d+)\|([A-Z_]+)\|(.*))"};
  std::vector<schedule::Allocation> listing;
  const std::vector<std::string> lines =
      absl::StrSplit(output, '\n', absl::SkipWhitespace());
  for (const std::string& line : lines) {
    std::string id;
    std::string state;
    std::string reason;
    // Fail rather than skip the line, since an unlisted allocation counts as
    // ended.
    if (!RE2::FullMatch(line, *kLine, &id, &state, &reason)) {
      return absl::UnknownError(
          absl::StrCat("squeue printed ", Quote(line), ", which is no job"));
    }
    listing.push_back({id, PhaseOf(state),
                       reason == "None" || reason.empty()
                           ? state
                           : absl::StrCat(state, ": ", Printable(reason)),
                       HoldOf(state, reason)});
  }
  return listing;
}

}  // namespace samerig::slurm
