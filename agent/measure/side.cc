#include "agent/measure/side.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <set>

#include "agent/devices/job_env.h"
#include "agent/measure/remedies.h"
#include "agent/measure/setup_key.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/shell/shell.h"

namespace samerig::measure {
namespace {

constexpr absl::string_view kSystemPath =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// A marker file in a saved view. It says that the setup opened no file of the
// build.
constexpr const char* kUnusedMark = "build-unused";
// The most paths at which one folder is shown. Each costs a mount.
constexpr int kMaxPaths = 64;

// An input's name becomes part of a path, which may end up in a shell command.
bool IsPlainName(const std::string& name) {
  return !name.empty() && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
         });
}

// The paths come from a client, so any that is not a valid absolute path is
// dropped.
void AddPaths(const v1::Source& source, std::set<Path>& paths) {
  for (int i = 0; i < std::min(source.paths_size(), kMaxPaths); ++i) {
    const std::string& text = source.paths(i);
    if (!text.starts_with('/') || text.size() >= PATH_MAX ||
        text.find('\0') != std::string::npos) {
      continue;
    }
    paths.insert((Path(text) / "").lexically_normal().parent_path());
  }
}

bool WantsOwnNetwork(const v1::JobSpec& job) {
  return job.network() == v1::JobSpec::NETWORK_PRIVATE ||
         (job.network() == v1::JobSpec::NETWORK_UNSPECIFIED &&
          job.has_service());
}

}  // namespace

int SideCount(const v1::JobSpec& job) {
  return 2 + job.other_candidates_size();
}

const v1::SideSpec& SpecOf(const v1::JobSpec& job, int index) {
  if (index >= 2) return job.other_candidates(index - 2);
  return index == 0 ? job.base() : job.candidate();
}

absl::StatusOr<isolation::Source> Locate(const v1::Source& source, Host& host) {
  if (!source.host_path().empty()) {
    return isolation::Source{source.host_path(), true};
  }
  if (source.tree().empty()) return isolation::Source();
  const absl::StatusOr<Path> folder = host.Fetch(source);
  // Whatever its code, this is the lab's fault.
  if (!folder.ok()) return absl::UnavailableError(folder.status().message());
  return isolation::Source{std::filesystem::absolute(*folder)};
}

Side::Side(const Context& context, int index)
    : context_(context), job_(context.job), index_(index) {}

std::string Side::name() const {
  if (index_ == 0) return "base";
  return spec().variant().empty() ? "candidate" : "variant " + spec().variant();
}

std::string Side::Fill(absl::string_view text) const {
  return Substitute(text, variables_);
}

v1::Failure Side::Blame(v1::Failure failure, const std::string& tail) const {
  if (failure.benchmark().empty()) failure.set_benchmark(job_.name());
  if (failure.command().empty()) failure.set_command(Show(job_.command()));
  failure.set_side(which());
  failure.set_variant(spec().variant());
  failure.set_output_tail(tail);
  if (failure.kind() != v1::Failure::KIND_ANSWER && view_ != nullptr) {
    AddSandboxRemedy(contents_.build,
                     context_.sandbox.isolation_setup().namespaces, failure);
  }
  return failure;
}

absl::StatusOr<JobFailure> Side::Prepare() {
  if (index_ >= isolation::Sandbox::kViews) {
    return absl::InvalidArgumentError(
        absl::StrCat("a job can have at most ", isolation::Sandbox::kViews - 1,
                     " variants"));
  }
  RETURN_IF_ERROR(Fetch());
  RETURN_IF_ERROR(Describe());
  isolation::Sandbox& sandbox = context_.sandbox;
  const std::string key = SetupKey(job_, spec().build(), contents_,
                                   sandbox.SavedViewKey(index_), env_);
  SetupCache::Pin saved = context_.setup_cache.Find(key);
  if (!saved) {
    saved = context_.setup_cache.Find(KeyWithPort(key, env_["SAMERIG_PORT"]));
  }
  if (saved) {
    context_.log.Note(absl::StrCat(name(), ": setup is cached"));
  } else {
    ASSIGN_OR_RETURN(view_, sandbox.MakeView(index_, contents_));
    ASSIGN_OR_RETURN(JobFailure job_failure, MakeLinksAndWorkdir());
    if (!job_failure && !job_.setup().empty()) {
      ASSIGN_OR_RETURN(job_failure, SetUp(key, saved));
    }
    if (job_failure) return job_failure;
  }
  // The view is made from the saved setup even if the setup has just run, so
  // that launches find the same files whether or not it was cached.
  if (saved) {
    contents_.saved = *saved;
    context_.pins.push_back(std::move(saved));
    ASSIGN_OR_RETURN(view_, sandbox.MakeView(index_, contents_));
  }
  // Only a comparison asks what a launch has left behind.
  if (job_.has_base()) sandbox.MarkView(index_);
  WarnOfIsolationGaps();
  ready_ = true;
  return std::nullopt;
}

absl::StatusOr<JobFailure> Side::SetUp(const std::string& key,
                                       SetupCache::Pin& saved) {
  // File systems keep a coarser time than the clock.
  const auto start =
      std::filesystem::file_time_type::clock::now() - std::chrono::seconds(2);
  absl::StatusOr<isolation::ReadWatch> watch = view_->WatchBuild(
      contents_.build.also_at, context_.options.watched_folders);
  ASSIGN_OR_RETURN(JobFailure job_failure, RunSetup());
  if (job_failure) return job_failure;
  std::set<Path> opened;
  const bool unused =
      watch.ok() && watch->Collect(opened) && !contents_.build.on_host &&
      absl::c_none_of(opened, [&](const Path& file) {
        std::error_code ignored;
        return exists(symlink_status(
            stored_build() / file.lexically_relative(view_->build()), ignored));
      });
  const auto save = [&](const Path& to) -> absl::StatusOr<std::string> {
    RETURN_IF_ERROR(context_.sandbox.SaveView(index_, to));
    if (unused) RETURN_IF_ERROR(WriteFile(to / kUnusedMark, ""));
    const std::string& port = env_["SAMERIG_PORT"];
    return !key.empty() &&
                   (SetupNamesPort(job_) || MentionsPort(to, port, start))
               ? KeyWithPort(key, port)
               : key;
  };
  ASSIGN_OR_RETURN(saved, context_.setup_cache.Add(save));
  return std::nullopt;
}

bool Side::SetupUsedBuild() const {
  std::error_code ignored;
  return !contents_.saved.empty() &&
         !exists(contents_.saved / kUnusedMark, ignored);
}

bool Side::SeesBuildAt(const Path& submitted) const {
  return absl::c_linear_search(contents_.build.also_at, submitted) &&
         !absl::c_linear_search(context_.sandbox.RefusedPaths(index_),
                                submitted.native());
}

void Side::WarnOfIsolationGaps() {
  const isolation::Sandbox& sandbox = context_.sandbox;
  if (!sandbox.isolation_setup().namespaces && job_.has_base()) {
    warnings_.emplace_back(
        "this agent has no namespaces, so the sides share /tmp and the rest of "
        "the host, and neither sees its build at the paths that it was "
        "submitted from; `samerig doctor` there says why");
  }
  if (WantsOwnNetwork(job_) && !contents_.own_network) {
    warnings_.emplace_back(
        "this agent cannot give each side a private network, so they share "
        "the host's; have them listen on $SAMERIG_PORT");
  }
  if (!sandbox.unsealed().empty()) {
    warnings_.emplace_back(
        "this agent cannot make the host read-only, so the sides may share "
        "what they write there; `samerig doctor` there says why");
  }
  for (const std::string& path : sandbox.RefusedPaths(index_)) {
    warnings_.push_back(absl::StrCat(
        "the sandbox cannot show a submitted folder at ", Printable(path),
        ", so jobs find the machine's own files there"));
  }
}

absl::StatusOr<bool> Side::LeftState() {
  if (job_.has_service()) return true;
  const Path output = job_.output().empty()
                          ? Path()
                          : (workdir_ / Fill(job_.output())).lexically_normal();
  return context_.sandbox.HasChanged(index_, output);
}

absl::StatusOr<JobFailure> Side::Refresh() {
  ASSIGN_OR_RETURN(JobFailure unstopped, StopService());
  if (unstopped) return unstopped;
  ready_ = false;
  ASSIGN_OR_RETURN(view_, context_.sandbox.RemakeView(index_, contents_));
  // What setup left has its links and its workdir already.
  if (contents_.saved.empty()) {
    ASSIGN_OR_RETURN(JobFailure job_failure, MakeLinksAndWorkdir());
    if (job_failure) return job_failure;
  }
  context_.sandbox.MarkView(index_);
  ready_ = true;
  return std::nullopt;
}

absl::Status Side::DiscardIfOverfilled() {
  if (!context_.sandbox.IsOverfilled(index_)) return absl::OkStatus();
  service_.reset();
  view_ = nullptr;
  ready_ = false;
  contents_.saved.clear();
  warnings_.clear();
  return context_.sandbox.DiscardView(index_);
}

absl::Status Side::Fetch() {
  Host& host = context_.host;
  const isolation::IsolationSetup& isolation_setup =
      context_.sandbox.isolation_setup();
  contents_.writable.assign(job_.writable().begin(), job_.writable().end());
  contents_.own_network = WantsOwnNetwork(job_) && isolation_setup.networks;
  ASSIGN_OR_RETURN(contents_.build, Locate(spec().build(), host));
  std::set<Path> paths;
  for (int index = 0; index < SideCount(job_); ++index) {
    AddPaths(SpecOf(job_, index).build(), paths);
  }
  submitted_.assign(paths.begin(), paths.end());
  if (isolation_setup.namespaces) contents_.build.also_at = submitted_;

  ASSIGN_OR_RETURN(contents_.shared["suite"], Locate(job_.suite_files(), host));
  for (const auto& [name, source] : job_.inputs()) {
    if (!IsPlainName(name)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the input ", Quote(name), " needs a name of letters and digits"));
    }
    isolation::Source& input = contents_.shared[Path("inputs") / name];
    ASSIGN_OR_RETURN(input, Locate(source, host));
    paths.clear();
    if (isolation_setup.namespaces) AddPaths(source, paths);
    input.also_at.assign(paths.begin(), paths.end());
  }
  return absl::OkStatus();
}

absl::Status Side::Describe() {
  const Path root = context_.sandbox.RootOf(index_);
  ASSIGN_OR_RETURN(const int port, context_.sandbox.TakePort(index_));
  variables_["SAMERIG_PORT"] = absl::StrCat(port);
  for (const auto& [name, source] : contents_.shared) {
    variables_[name.filename()] = root / name;
  }
  const Path build = root / "build";
  variables_["build"] = build;
  workdir_ = job_.workdir().empty() ? build : build / Fill(job_.workdir());
  env_ = {{"PATH", absl::StrCat(build.native(), "/bin:", kSystemPath)},
          {"LD_LIBRARY_PATH", build / "lib"},
          {"HOME", root / "home"},
          {"TMPDIR", root / "tmp"},
          {"LANG", "C"},
          {"LC_ALL", "C"}};
  for (const auto* env : {&job_.env(), &spec().env()}) {
    for (const auto& [name, value] : *env) env_[name] = Fill(value);
  }
  overridden_ =
      devices::AddDeviceEnv(context_.device_env, context_.flat_tiles, env_);
  env_["SAMERIG_MACHINE"] = context_.options.machine;
  env_["SAMERIG_PORT"] = absl::StrCat(port);
  return absl::OkStatus();
}

absl::StatusOr<JobFailure> Side::MakeLinksAndWorkdir() {
  absl::Status status;
  for (const auto& [path, target] : std::map<std::string, std::string>(
           job_.links().begin(), job_.links().end())) {
    status.Update(view_->Link(view_->build() / Fill(path), Fill(target)));
  }
  if (!job_.workdir().empty()) status.Update(view_->MakeFolder(workdir_));
  if (status.ok()) return std::nullopt;
  if (isolation::IsBroken(status)) return status;
  return Blame(MakeFailure(v1::Failure::KIND_SETUP, status.message()));
}

absl::StatusOr<JobFailure> Side::RunSetup() {
  for (const v1::Command& command : job_.setup()) {
    context_.log.Note(absl::StrCat(name(), ", setup: ", Show(command)));
    ASSIGN_OR_RETURN(
        const Process process,
        Run(Words(command), env_, {.through_shell = command.argv().empty()}));
    if (!process.failure) continue;
    if (process.ending.paused && process.ending.timed_out) {
      return absl::UnavailableError("the agent was paused during `setup`");
    }
    v1::Failure failure =
        MakeFailure(v1::Failure::KIND_SETUP,
                    absl::StrCat("setup: ", process.failure->detail()));
    failure.set_command(Show(command));
    return Blame(std::move(failure), process.tail);
  }
  return std::nullopt;
}

std::vector<std::string> Side::Words(const v1::Command& command) const {
  return command.argv().empty() ? ShellWords(Fill(command.shell()))
                                : ListWords(FillList(command));
}

std::vector<std::string> Side::FillList(const v1::Command& command) const {
  std::vector<std::string> words;
  for (const std::string& word : command.argv()) words.push_back(Fill(word));
  return words;
}

std::string Side::Show(const v1::Command& command) const {
  return command.argv().empty() ? Fill(command.shell())
                                : ShellJoin(FillList(command));
}

}  // namespace samerig::measure
