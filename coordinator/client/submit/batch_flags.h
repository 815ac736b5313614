// The flags of `run` and `submit`, as they were typed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/flags/flags.h"
#include "common/suite/plan.h"
#include "coordinator/client/git/builder.h"

namespace samerig::cli {

struct BatchFlags {
  std::vector<std::string> suites;
  std::vector<std::string> command;
  suite::Selection selection;
  // Each `[TARGET=]BUILD`, where BUILD is DIR, git:REF, @REF or host:/PATH.
  std::vector<std::string> base;
  std::vector<std::string> candidate;
  std::map<std::string, std::string> base_env;
  std::map<std::string, std::string> candidate_env;
  // Each `NAME=[TARGET=]BUILD`, and each `NAME:KEY=VALUE`.
  std::vector<std::string> variants;
  std::vector<std::string> variant_env;
  BuildRecipe recipe;
  std::map<std::string, std::string> with;
  std::vector<std::string> built_at;
  std::string against;
  std::string profile;
  int64_t priority = 0;
  std::string key;
  std::string supersede;
  std::string name;
  std::string commit;
  // 0 if it was not given.
  int64_t commit_time_ms = 0;
  std::string branch;
  bool strict = false;
};

// --target, --on, --filter, --preset, --env, --margin, --gate, --allow-failure,
// --max-blocks and --budget.
void DefineSelection(flags::Command& command, suite::Selection* selection);

// SUITE..., -- COMMAND..., --with, --priority and the selection: what to run,
// for commands that choose the sides themselves.
void DefineWork(flags::Command& command, BatchFlags* flags);

// --build, --build-output and --rebuild.
void DefineRecipe(flags::Command& command, BuildRecipe* recipe);

// All the flags of BatchFlags, including those of DefineWork and DefineRecipe.
void DefineBatch(flags::Command& command, BatchFlags* flags);

// Returns a command line that would run the same batch again, for a report. It
// masks secrets, and drops flags that concern only this caller, such as --key.
std::vector<std::string> ReproducingCommandLine(
    const std::vector<std::string>& words);

}  // namespace samerig::cli
