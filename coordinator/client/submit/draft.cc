#include "coordinator/client/submit/draft.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/secrets/job_secrets.h"
#include "common/secrets/results.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/own_secrets.h"
#include "coordinator/client/submit/commit_place.h"
#include "coordinator/client/submit/stored_builds.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

bool ComparesSettings(const BatchFlags& flags) {
  return !flags.base_env.empty() || !flags.candidate_env.empty();
}

absl::Status CheckCombination(const BatchFlags& flags,
                              const std::vector<std::string>& words) {
  const auto refuse = absl::InvalidArgumentError;
  for (const std::string& word : words) {
    if (word != ValidUtf8(word))
      return refuse(absl::StrCat(Quote(word), " is not UTF-8 text"));
  }
  if (flags.suites.empty() == flags.command.empty()) {
    return refuse(absl::StrCat("give a suite, or a command after --",
                               flags.suites.empty() ? "" : ", but not both"));
  }
  return absl::OkStatus();
}

absl::Status CheckCommandIsThere(const BatchFlags& flags,
                                 const TypedSides& sides) {
  if (!sides.candidates[0].builds.empty() || flags.command.empty() ||
      !flags.command[0].starts_with("./"))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a command starts in its build, which is empty here, so ",
      Quote(flags.command[0]),
      " would not be found; add --candidate . or --build COMMAND"));
}

absl::StatusOr<suite::Plan> PlanJobs(const BatchFlags& flags) {
  suite::Selection selection = flags.selection;
  for (const auto& [name, source] : flags.with)
    selection.inputs.push_back(name);
  absl::StatusOr<suite::Plan> plan =
      flags.suites.empty() ? suite::PlanCommand(flags.command, selection)
                           : suite::PlanSuites(flags.suites, selection);
  if (!plan.ok()) return absl::InvalidArgumentError(plan.status().message());
  return plan;
}

v1::BatchSpec Describe(const BatchFlags& flags, const suite::Plan& plan,
                       const std::vector<std::string>& words) {
  v1::BatchSpec spec;
  spec.mutable_skipped()->Add(plan.skipped.begin(), plan.skipped.end());
  spec.mutable_targets()->Add(plan.targets.begin(), plan.targets.end());
  spec.mutable_notes()->Add(plan.warnings.begin(), plan.warnings.end());
  spec.set_budget_seconds(plan.budget_seconds);
  spec.set_name(flags.name);
  spec.set_commit(flags.commit);
  spec.set_branch(flags.branch);
  if (flags.commit_time_ms != 0) {
    spec.mutable_place()->set_time_ms(flags.commit_time_ms);
  }
  const suite::Selection& selection = flags.selection;
  if (!flags.suites.empty() && selection.filter.empty() &&
      selection.preset.empty()) {
    std::set<std::string> suites;
    for (const suite::PlannedJob& job : plan.jobs)
      suites.insert(job.spec.suite());
    spec.mutable_whole_suites()->Add(suites.begin(), suites.end());
  }
  spec.set_priority(flags.priority);
  spec.set_key(flags.key);
  spec.set_supersede(flags.supersede);
  spec.set_strict(flags.strict);
  if (!flags.variants.empty() || !flags.variant_env.empty()) {
    spec.set_purpose(v1::BatchSpec::PURPOSE_VARIANTS);
  } else if (ComparesSettings(flags)) {
    spec.set_purpose(v1::BatchSpec::PURPOSE_SETTINGS);
  }
  if (!flags.recipe.command.empty()) {
    spec.set_build_command(MaskAssignments(flags.recipe.command));
    spec.set_build_output(flags.recipe.output);
  }
  for (const std::string& word : ReproducingCommandLine(words))
    spec.add_command_line(word);
  // Mask this process's secrets here, because the lab can mask only those that
  // the jobs carry.
  secrets::RedactBatch(OwnSecrets(), spec);
  return spec;
}

struct Side {
  TypedSide typed;
  BuildsByTarget builds;
  bool is_candidate = false;
};

// The candidates, then the base if there is one. Nothing is built yet.
absl::StatusOr<std::vector<Side>> AssignSides(const TypedSides& typed,
                                              const suite::Plan& plan,
                                              SideBuilder& builder) {
  std::vector<Side> sides;
  sides.reserve(typed.candidates.size() + 1);
  for (const TypedSide& candidate : typed.candidates)
    sides.push_back({candidate, {}, true});
  if (typed.base) sides.push_back({*typed.base, {}, false});
  for (Side& side : sides) {
    const std::string& flag = side.typed.flag;
    ASSIGN_OR_RETURN(side.builds, AssignBuilds(flag, side.typed.builds, plan));
    for (const auto& [target, build] : side.builds)
      RETURN_IF_ERROR(Annotate(builder.Find(build, side.is_candidate), flag));
  }
  return sides;
}

void AddPathsOf(const v1::Source& from, v1::Source& to) {
  for (const std::string& path : from.paths()) {
    if (std::ranges::count(to.paths(), path) == 0) to.add_paths(path);
  }
}

absl::Status SetSource(const std::string& flag, const std::string* typed,
                       Draft& draft, v1::Source& source) {
  if (typed == nullptr) return absl::OkStatus();
  const absl::StatusOr<v1::Source> added =
      draft.builder.Add(*typed, draft.sources);
  if (added.ok()) source = *added;
  // A failed build's message already names the side, so do not add the flag.
  return IsFailedBuild(added.status()) ? added.status()
                                       : Annotate(added.status(), flag);
}

absl::Status AddSide(const Side& side, const suite::PlannedJob& planned,
                     const v1::Source& built_at, Draft& draft,
                     v1::JobSpec& job) {
  v1::SideSpec& spec = !side.is_candidate    ? *job.mutable_base()
                       : job.has_candidate() ? *job.add_other_candidates()
                                             : *job.mutable_candidate();
  spec.set_variant(side.typed.variant);
  spec.mutable_env()->insert(side.typed.env.begin(), side.typed.env.end());
  RETURN_IF_ERROR(SetSource(side.typed.flag, BuildFor(side.builds, planned),
                            draft, *spec.mutable_build()));
  AddPathsOf(built_at, *spec.mutable_build());
  return absl::OkStatus();
}

// Finds a batch's stored builds, asking the lab once for each ref and target.
class Resolver {
 public:
  Resolver(LabClient& lab, v1::BatchSpec& spec) : lab_(lab), spec_(spec) {}

  // The candidates come first, since a base may depend on their commit.
  absl::Status Run() {
    for (v1::JobSpec& job : *spec_.mutable_jobs()) {
      RETURN_IF_ERROR(FindCandidatesAndInputs(job));
    }
    if (!spec_.has_place() &&
        spec_.purpose() == v1::BatchSpec::PURPOSE_UNSPECIFIED) {
      if (auto place = GitPlace(spec_.commit()))
        *spec_.mutable_place() = *place;
    }
    refs_.clear();
    // The jobs that still need a base, by target.
    std::map<std::string, std::vector<v1::JobSpec*>> without_base;
    for (v1::JobSpec& job : *spec_.mutable_jobs()) {
      const bool held =
          !job.against().empty() && job.against() == spec_.branch();
      if (job.has_base()) {
        RETURN_IF_ERROR(
            Resolve(*job.mutable_base()->mutable_build(), job.target(), spec_));
        if (held)
          notes_.emplace_back(
              "--base serves only for results that the branch has no baseline "
              "for");
      } else if (!job.against().empty() && !held) {
        without_base[job.target()].push_back(&job);
      }
    }
    for (const auto& [target, jobs] : without_base)
      RETURN_IF_ERROR(SetBranchBases(lab_, spec_.commit(), jobs, notes_));
    for (const std::string& note : notes_) {
      if (std::ranges::count(spec_.notes(), note) == 0) spec_.add_notes(note);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status FindCandidatesAndInputs(v1::JobSpec& job) {
    const std::string& target = job.target();
    RETURN_IF_ERROR(Resolve(*job.mutable_candidate()->mutable_build(), target));
    for (v1::SideSpec& other : *job.mutable_other_candidates())
      RETURN_IF_ERROR(Resolve(*other.mutable_build(), target));
    for (auto& [name, input] : *job.mutable_inputs())
      RETURN_IF_ERROR(Resolve(input, target));
    if (spec_.commit().empty() && job.candidate().variant().empty())
      spec_.set_commit(job.candidate().build().commit());
    return absl::OkStatus();
  }

  absl::Status Resolve(v1::Source& source, const std::string& target,
                       const v1::BatchSpec& candidate = {}) {
    if (!source.tree().empty() || !source.description().starts_with('@'))
      return absl::OkStatus();
    const std::pair key(source.description().substr(1), target);
    if (!refs_.contains(key)) {
      ASSIGN_OR_RETURN(refs_[key],
                       ResolveRef(lab_, key.first, target, notes_, candidate));
    }
    AddPathsOf(std::exchange(source, refs_[key]), source);
    return absl::OkStatus();
  }

  LabClient& lab_;
  v1::BatchSpec& spec_;
  std::map<std::pair<std::string, std::string>, v1::Source> refs_;
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> SplitProfile(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && absl::ascii_isspace(letter)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote == 0) return words;
  return absl::InvalidArgumentError(
      absl::StrCat("--profile: ", Quote(text), " has an unclosed quote"));
}

absl::StatusOr<Draft> DraftBatch(const BatchFlags& flags,
                                 const std::vector<std::string>& words) {
  RETURN_IF_ERROR(CheckCombination(flags, words));
  ASSIGN_OR_RETURN(const TypedSides typed, ChooseSides(flags));
  RETURN_IF_ERROR(CheckCommandIsThere(flags, typed));
  ASSIGN_OR_RETURN(suite::Plan plan, PlanJobs(flags));
  ASSIGN_OR_RETURN(const auto profile, SplitProfile(flags.profile));
  v1::Source built_at;
  RETURN_IF_ERROR(AddBuiltAt(flags.built_at, built_at));
  Draft draft = {.spec = Describe(flags, plan, words),
                 .builder = SideBuilder(flags.recipe)};
  ASSIGN_OR_RETURN(const auto sides, AssignSides(typed, plan, draft.builder));
  RETURN_IF_ERROR(draft.builder.CheckRecipeIsUsed());
  std::vector<v1::Source> suite_files;
  for (const auto& shipped : plan.files) {
    ASSIGN_OR_RETURN(suite_files.emplace_back(), draft.sources.Add(shipped));
  }
  for (const suite::PlannedJob& planned : plan.jobs) {
    v1::JobSpec& job = *draft.spec.add_jobs() = planned.spec;
    for (const Side& side : sides)
      RETURN_IF_ERROR(AddSide(side, planned, built_at, draft, job));
    if (!flags.commit.empty() && !typed.has_variants())
      job.mutable_candidate()->mutable_build()->set_commit(flags.commit);
    for (const std::string& name : planned.inputs) {
      RETURN_IF_ERROR(SetSource("--with " + name, &flags.with.at(name), draft,
                                (*job.mutable_inputs())[name]));
    }
    if (planned.files < suite_files.size())
      *job.mutable_suite_files() = suite_files[planned.files];
    job.mutable_profile()->Add(profile.begin(), profile.end());
    job.set_against(flags.against);
    secrets::RedactCommandsName(job);
  }
  for (const std::string& note : draft.builder.Notes())
    draft.spec.add_notes(note);
  return draft;
}

absl::StatusOr<v1::BatchSpec> UploadDraft(LabClient& lab, Draft draft) {
  v1::BatchSpec& spec = draft.spec;
  RETURN_IF_ERROR(Resolver(lab, spec).Run());
  // If the build cache has the stored base, changed files can be uploaded as
  // deltas against it.
  std::set<std::string> commits;
  for (const v1::JobSpec& job : spec.jobs())
    commits.insert(job.base().build().commit());
  std::optional<MadeBuild> kept;
  for (const std::string& commit : commits) {
    if (!kept) kept = draft.builder.FindKept(commit);
  }
  Sources base;
  const bool at_hand = kept && base.Add(kept->folder, "the base").ok();
  RETURN_IF_ERROR(
      draft.sources.UploadAll(lab, at_hand ? &base.last() : nullptr));
  return std::move(spec);
}

absl::StatusOr<v1::SubmitResponse> Submit(LabClient& lab, v1::BatchSpec spec) {
  const bool keyed = !spec.key().empty();
  if (!keyed) spec.set_key(RandomHex(16));
  v1::SubmitRequest request;
  *request.mutable_spec() = std::move(spec);
  ASSIGN_OR_RETURN(v1::SubmitResponse response,
                   lab.Call(&v1::BatchService::Stub::Submit, request));
  if (!keyed) response.set_repeated(false);
  const v1::Batch& batch = response.batch();
  Note(response.repeated()
           ? absl::StrCat("The key ", Quote(request.spec().key()), " is ",
                          BatchName(batch.id()),
                          "'s, so nothing new is queued.")
           : absl::StrCat("Submitted ", BatchName(batch.id()), ": ",
                          Count(batch.jobs(), "job"), "."));
  for (const std::string& warning : response.warnings())
    Note("warning: " + warning);
  return response;
}

}  // namespace samerig::cli
