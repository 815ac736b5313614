#include "coordinator/client/submit/batch_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <set>

#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/console/own_secrets.h"
#include "coordinator/client/submit/commit_place.h"
#include "coordinator/client/submit/variables.h"

namespace samerig::cli {

void DefineSelection(flags::Command& command, suite::Selection* selection) {
  command.Texts("--target", "NAME[:KEY=VALUE,...]",
                "One of the suite's targets, narrowed by labels. Without "
                "--target and --on, all of them.",
                &selection->targets);
  command.Texts("--on", "KEY=VALUE,...",
                "A target made on the spot, as in gpu.vendor=nvidia.",
                &selection->on);
  command.Text("--filter", "REGEX", "Only the benchmarks whose names match.",
               &selection->filter);
  command.Text("--preset", "NAME", "Only the benchmarks of the suite's preset.",
               &selection->preset);
  DefineEnv(command, "A variable for both sides.", &selection->env);
  command.Text("--margin", "PERCENT",
               "The smallest change that matters, as in 5%.",
               &selection->margin);
  command.Text("--require", "PERCENT",
               "The slowdown that must be ruled out for a result to pass. The "
               "default is 20%, or four margins if that is more.",
               &selection->require);
  command.Text("--prepare", "COMMAND",
               "Run this before every launch, and do not measure it.",
               &selection->prepare);
  command.Text("--gate", "REGEX",
               "Only results whose labels match can fail the batch.",
               &selection->gate);
  command.Text(
      "--allow-failure", "REGEX",
      "Benchmarks whose failure is listed but does not fail the batch.",
      &selection->allow_failure);
  command.Option("--max-blocks", "N",
                 "The most blocks, of 4 launches a side, for one job.",
                 [selection](const std::string& text) {
                   if (absl::SimpleAtoi(text, &selection->max_blocks.emplace()))
                     return absl::OkStatus();
                   return absl::InvalidArgumentError(
                       absl::StrCat(Quote(text), " is not a whole number"));
                 });
  command.Text("--budget", "TIME", "Machine time for the batch, as in 30m.",
               &selection->budget);
}

void DefineWork(flags::Command& command, BatchFlags* flags) {
  command.Positionals("SUITE", "A suite's file, or a shipped suite's name.",
                      &flags->suites);
  command.Trailing("COMMAND", "One command to time, in place of a suite.",
                   &flags->command);
  command
      .Pairs("--with",
             "An input that both sides share as ${NAME}: a folder, @REF or "
             "host:/PATH.",
             &flags->with)
      .ValueName("NAME=DIR");
  command.Texts("--built-at", "PATH",
                "A folder that the builds were made in, before they were "
                "copied or moved. Each side finds its own build there.",
                &flags->built_at);
  DefineSelection(command, &flags->selection);
  command.Integer("--priority", "Higher goes first; the default is 0.",
                  &flags->priority, -1000, 1000);
}

void DefineRecipe(flags::Command& command, BuildRecipe* recipe) {
  command.Text("--build", "COMMAND",
               "Builds a commit, or the working tree. It runs here, at the top "
               "of a private checkout.",
               &recipe->command);
  command
      .Text("--build-output", "DIR",
            "The folder of that checkout that is the build.", &recipe->output)
      .Default("all of it");
  command.Switch("--rebuild", "Build from nothing, whatever is cached.",
                 &recipe->afresh);
}

void DefineBatch(flags::Command& command, BatchFlags* flags) {
  command.Texts(
      "--base", "BUILD",
      "The build to compare with: DIR, git:REF for a commit, @REF for a stored "
      "one, or host:/PATH for one installed on the machines. TARGET= before it "
      "gives one target its own. With --build, the default is the merge base "
      "with the default branch.",
      &flags->base);
  command.Texts("--candidate", "BUILD",
                "The build under test, in the same forms. With no base it is "
                "only measured. With --build, the default is the working tree.",
                &flags->candidate);
  DefineRecipe(command, &flags->recipe);
  DefineSideEnv(command, "--base-env",
                "A variable for the base alone, to compare two settings. The "
                "base's build then defaults to the candidate's.",
                &flags->base_env);
  DefineSideEnv(command, "--candidate-env",
                "A variable for the candidate alone.", &flags->candidate_env);
  command.Texts("--variant", "NAME=BUILD",
                "One of up to 16 candidates, all compared with the one base.",
                &flags->variants);
  DefineVariantEnv(
      command,
      "A variable for one variant. With no build of its own, that is "
      "the candidate's build, else the base's.",
      &flags->variant_env);
  DefineWork(command, flags);
  command.Text(
      "--against", "BRANCH",
      "Judge by this branch: by its baselines if it is also --branch, else by "
      "--base or its newest build. History screens first, and pairs run only "
      "where it leaves a doubt.",
      &flags->against);
  command.Switch("--strict", "Exit 4 on any inconclusive or suspect result.",
                 &flags->strict);
  command.Text("--profile", "COMMAND",
               "Add one unmeasured launch a side under this command, or under "
               "perf for the word flamegraph. See `samerig artifacts`.",
               &flags->profile);
  command.Text("--key", "KEY",
               "Submitting again with this key returns the first batch.",
               &flags->key);
  command.Text("--supersede", "GROUP",
               "Cancel your unfinished batches of this group.",
               &flags->supersede);
  command.Text("--name", "NAME", "A name for the batch.", &flags->name);
  command.Text("--commit", "HASH", "The candidate's commit, for history.",
               &flags->commit);
  command.Option("--commit-time", "TIME",
                 "When it was committed, which orders history. By default git "
                 "tells, if it knows the commit.",
                 [flags](const std::string& text) {
                   ASSIGN_OR_RETURN(flags->commit_time_ms,
                                    ParseCommitTime(text));
                   return absl::OkStatus();
                 });
  command.Text("--branch", "BRANCH", "The candidate's branch, for history.",
               &flags->branch);
}

std::vector<std::string> ReproducingCommandLine(
    const std::vector<std::string>& words) {
  static const std::set<std::string> kDropped = {
      "--token-file", "--server",   "--key",        "--supersede",
      "--output",     "--format",   "--name",       "--commit",
      "--branch",     "--priority", "--commit-time"};
  static const RE2 kVariable(R"((?s)((?:--[a-z-]+=)?(?:[\w.+-]+:)?\w+)=.+)");
  std::vector<std::string> kept = {"samerig"};
  bool in_command = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string word = ValidUtf8(words[i]);
    in_command = in_command || word == "--";
    const std::string flag = word.substr(0, word.find('='));
    if (!in_command && (kDropped.contains(flag) || flag == "--json")) {
      if (kDropped.contains(word)) ++i;
      continue;
    }
    if (!in_command && word.starts_with("--build=")) {
      word = flag + "=" + MaskAssignments(word.substr(flag.size() + 1));
    } else if (!in_command && kept.back() == "--build") {
      word = MaskAssignments(word);
    } else if (std::string name; RE2::FullMatch(word, kVariable, &name) &&
                                 IsSecret(name, word.substr(name.size() + 1))) {
      word = absl::StrCat(name, "=", kMasked);
    }
    kept.push_back(word == "submit" && kept.size() == 1 ? "run" : word);
  }
  return kept;
}

}  // namespace samerig::cli
