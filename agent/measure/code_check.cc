#include "agent/measure/code_check.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include "agent/isolation/folders.h"
#include "agent/measure/python_installs.h"
#include "common/base/same_bytes.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/content.h"

namespace samerig::measure {
namespace {

bool SameBuild(const v1::JobSpec& job, int one, int other) {
  const v1::Source& a = SpecOf(job, one).build();
  const v1::Source& b = SpecOf(job, other).build();
  return files::ContentOf(a) == files::ContentOf(b) &&
         a.host_path() == b.host_path();
}

// The sides with another build that `side` is compared with.
std::vector<int> RivalsOf(const v1::JobSpec& job, int side) {
  std::vector<int> rivals;
  for (int other = 0; job.has_base() && other < SideCount(job); ++other) {
    if (!SameBuild(job, side, other)) rivals.push_back(other);
  }
  return rivals;
}

bool SettingsDiffer(const v1::JobSpec& job) {
  const auto env_of = [&](int side) {
    const auto& env = SpecOf(job, side).env();
    return Environment(env.begin(), env.end());
  };
  for (int side = 1; side < SideCount(job); ++side) {
    if (env_of(side) != env_of(0)) return true;
  }
  return false;
}

bool IsLibrary(const Path& path) {
  static const RE2 kLibrary(R"(\.so(\.[^/]*)?$)", RE2::Latin1);
  return RE2::PartialMatch(path.native(), kLibrary);
}

// What an interpreter or a driver loads, as the loader does a library.
bool IsCode(const Path& path) {
  static const RE2 kCode(
      R"(\.(pyc?|jar|class|[cm]?js|node|wasm|rb|p[lm]|lua|php|jl|R|sh|dll|)"
      R"(beam|ptx|cubin|fatbin|hsaco|spv|cl)$)",
      RE2::Latin1);
  return IsLibrary(path) || RE2::PartialMatch(path.native(), kCode);
}

bool IsInstalled(const Path& path) {
  static const RE2 kInstalled("(/usr(/local)?)?/(s?bin|lib[^/]*)/.*",
                              RE2::Latin1);
  return RE2::FullMatch(path.native(), kInstalled);
}

// Python opens a/__pycache__/b.cpython-311.pyc in place of a/b.py.
Path SourceOf(const Path& path) {
  if (path.parent_path().filename() != "__pycache__") return path;
  const std::string name = path.filename();
  return path.parent_path().parent_path() /
         (name.substr(0, name.find('.')) + ".py");
}

// The folder in which `path` is found as `beneath`, or empty.
Path FolderAbove(const Path& path, const Path& beneath) {
  const std::string end = "/" + beneath.native();
  const std::string& text = path.native();
  return text.ends_with(end) ? text.substr(0, text.size() - end.size()) : "";
}

// Two paths are one file when a link leads into the build by a submitted path.
bool AreOneFile(isolation::View& view, const Path& one, const Path& other) {
  const absl::StatusOr<Fd> a = view.Open(one);
  const absl::StatusOr<Fd> b = view.Open(other);
  struct stat of_a{};
  struct stat of_b{};
  return a.ok() && b.ok() && fstat(a->get(), &of_a) == 0 &&
         fstat(b->get(), &of_b) == 0 && of_a.st_dev == of_b.st_dev &&
         of_a.st_ino == of_b.st_ino;
}

// The job's commands and the values of its variables, to be searched for paths.
std::string TextOfCommands(const v1::JobSpec& job, const Side& side) {
  std::string text = absl::StrJoin(job.wrapper(), "\n");
  for (const v1::Command* command :
       {&job.command(), &job.prepare(), &job.service().command()}) {
    absl::StrAppend(&text, "\n", command->shell(), "\n",
                    absl::StrJoin(command->argv(), "\n"));
  }
  for (const auto& [name, value] : side.env()) {
    if (name != "HOME" && name != "TMPDIR") absl::StrAppend(&text, "\n", value);
  }
  return text;
}

// Where a package of one of the builds was installed outside them all, if the
// side opened none of its own modules of that package. Else empty.
Path InstallInPlaceOfOwn(const v1::JobSpec& job, const Side& side,
                         const UsedFiles& loaded) {
  const auto in_a_build = [&](const Path& path) {
    return isolation::IsWithin(path, side.view().root()) ||
           absl::c_any_of(side.submitted_paths(), [&](const Path& build) {
             return isolation::IsWithin(path, build);
           });
  };
  for (const InstalledCopy& copy : InstalledCopies(TextOfCommands(job, side))) {
    if (!in_a_build(copy.source) || in_a_build(copy.packages)) continue;
    const bool own_ran = absl::c_any_of(loaded.inside, [&](const Path& path) {
      const Path own = side.view().build() / SourceOf(path);
      return absl::c_any_of(copy.modules, [&](const Path& module) {
        return !FolderAbove(own, module).empty();
      });
    });
    if (!own_ran) return copy.packages;
  }
  return {};
}

JobFailure CheckPreload(const Side& side, const Process& process,
                        const UsedFiles& loaded) {
  std::string evidence = Printable(process.ignored_preload);
  if (const auto entry = IgnoredPreload(side, loaded);
      entry && evidence.empty()) {
    evidence = absl::StrCat(Quote(*entry),
                            " was never loaded; is the program static?");
  }
  if (evidence.empty()) return std::nullopt;
  return side.Blame(
      MakeFailure(v1::Failure::KIND_SETUP,
                  absl::StrCat("LD_PRELOAD was ignored: ", evidence)),
      process.tail);
}

}  // namespace

CodeCheck::CodeCheck(const Context& context)
    : context_(context),
      job_(context.job),
      builds_differ_(!RivalsOf(job_, 0).empty()) {}

absl::Status CodeCheck::Before(Side& side, Environment& env) {
  observer_.reset();
  if (Saw(side)) return absl::OkStatus();
  builds_[side.index()] = side.stored_build();
  observer_.emplace(side, env);
  if (!builds_differ_) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<isolation::Twin> twins, TwinsOf(side));
  return observer_->Watch(std::move(twins), context_.options.watched_folders);
}

absl::StatusOr<JobFailure> CodeCheck::After(Side& side,
                                            const Process& process) {
  std::optional<LaunchObserver> observer = std::move(observer_);
  observer_.reset();
  const bool whole = !process.failure && !process.ending.paused;
  if (!observer || !side.view().usable()) {
    return whole ? CheckPreload(side, process, {}) : std::nullopt;
  }
  ASSIGN_OR_RETURN(UsedFiles loaded, observer->End());
  ASSIGN_OR_RETURN(JobFailure job_failure, FindWrongCode(side, loaded));
  if (job_failure || !whole) return job_failure;
  if (builds_differ_ && !loaded.saw_all_opens) {
    warnings_.insert(
        "not every file that the sides opened could be seen, so the check that "
        "each ran its own code was partial; if the builds have very many "
        "folders, list those that are not needed in .samerigignore");
  }
  job_failure = CheckPreload(side, process, loaded);
  seen_.emplace(side.index(), Seen{&side, std::move(loaded)});
  return job_failure;
}

absl::StatusOr<const BuildIndex*> CodeCheck::IndexOf(int side) {
  if (!builds_.contains(side)) {
    ASSIGN_OR_RETURN(const isolation::Source build,
                     Locate(SpecOf(job_, side).build(), context_.host));
    builds_[side] = build.path;
  }
  std::shared_ptr<const BuildIndex>& index = indexes_[side];
  if (!index) {
    index = SpecOf(job_, side).build().host_path().empty()
                ? context_.indexes.Of(builds_[side])
                : std::make_shared<const BuildIndex>(builds_[side]);
  }
  return index.get();
}

absl::StatusOr<bool> CodeCheck::DiffersBetweenBuilds(int side,
                                                     const Path& path) {
  ASSIGN_OR_RETURN(const BuildIndex* own, IndexOf(side));
  for (const int rival : RivalsOf(job_, side)) {
    ASSIGN_OR_RETURN(const BuildIndex* theirs, IndexOf(rival));
    if (!own->SameAt(*theirs, path)) return true;
  }
  return false;
}

absl::StatusOr<std::vector<isolation::Twin>> CodeCheck::TwinsOf(
    const Side& side) {
  ASSIGN_OR_RETURN(const BuildIndex* index, IndexOf(side.index()));
  const std::set<Path> sources = SourceFolders(*index);
  std::string text = TextOfCommands(job_, side);
  const std::string environments =
      sources.empty() ? text : text + EnvironmentsNamedIn(*index);
  text += EditableInstallMetadata(environments);
  std::vector<Path> origins = side.submitted_paths();
  for (int other = 0; other < SideCount(job_); ++other) {
    const std::string& path = SpecOf(job_, other).build().host_path();
    if (!path.empty()) origins.emplace_back(path);
  }
  const auto in_sandbox = [&](const Path& path) {
    return isolation::IsWithin(path, side.view().root());
  };
  std::ranges::remove_copy_if(index->GuessOrigins(text),
                              std::back_inserter(origins), in_sandbox);
  std::vector<isolation::Twin> twins;
  for (const Path& origin : origins) {
    if (!side.SeesBuildAt(origin)) twins.push_back({origin});
  }
  if (sources.empty()) return twins;
  std::set<Path> folders = PackageFolders(environments);
  const auto set = side.env().find("PYTHONPATH");
  folders.merge(PythonPathsIn(
      set == side.env().end() ? text : text + "\nPYTHONPATH=" + set->second));
  for (const Path& packages : folders) {
    if (in_sandbox(packages)) continue;
    for (const Path& source : sources)
      twins.push_back({packages, source, /*holds_packages=*/true});
  }
  return twins;
}

// What the loader took from outside, though the build has one of that name.
absl::StatusOr<std::vector<CodeCheck::OutsideCopy>>
CodeCheck::LoadedFromOutside(const Side& side, UsedFiles& loaded) {
  ASSIGN_OR_RETURN(const BuildIndex* index, IndexOf(side.index()));
  std::vector<OutsideCopy> copies;
  for (const Path used : std::set(loaded.outside)) {
    const bool library = IsLibrary(used);
    if (!used.is_absolute() || (!library && IsInstalled(used))) continue;
    const std::vector<Path> namesakes = index->Named(used.filename());
    const auto same = absl::c_find_if(namesakes, [&](const Path& own) {
      return AreOneFile(side.view(), used, side.view().build() / own);
    });
    if (same != namesakes.end()) {
      loaded.inside.insert(*same);
      continue;
    }
    // The system's own tools load its libraries, whatever the benchmark does.
    const bool own_ran_too = HoldsName(loaded.inside, used.filename());
    for (const Path& own : namesakes) {
      const bool twin = !IsInstalled(used) && !FolderAbove(used, own).empty();
      if (library ? twin || !own_ran_too
                  : !own_ran_too && index->IsExecutable(own)) {
        copies.insert(twin ? copies.begin() : copies.end(), {used, own});
      }
    }
  }
  return copies;
}

// What was opened in a twin of the build, and not in the build.
absl::StatusOr<std::vector<CodeCheck::OutsideCopy>> CodeCheck::OpenedOutside(
    const Side& side, const UsedFiles& loaded) {
  std::vector<OutsideCopy> copies;
  if (loaded.in_twins.empty()) return copies;
  ASSIGN_OR_RETURN(const BuildIndex* index, IndexOf(side.index()));
  ASSIGN_OR_RETURN(const bool ran_its_change, UsedADifference(side, loaded));
  std::set<Path> inside;
  for (const Path path : loaded.inside) inside.insert(SourceOf(path));
  for (const auto& [path, twin] : loaded.in_twins) {
    const Path own = SourceOf(path);
    if (!index->Holds(own) || inside.contains(own)) continue;
    // Any process of the machine may have opened it, so data counts only where
    // the comparison would otherwise be of nothing.
    const bool code = IsCode(own) || index->IsExecutable(own);
    if (!code && ran_its_change) continue;
    OutsideCopy copy = {twin.folder / own.lexically_relative(twin.part), own};
    if (twin.holds_packages) {
      // The side's `setup` may have installed its own code there.
      isolation::View& view = side.view();
      if (SameBytes(view.Open(copy.used), view.Open(view.build() / own)))
        continue;
      copy.python_path = twin.part;
    }
    copies.insert(code ? copies.begin() : copies.end(), std::move(copy));
  }
  return copies;
}

absl::StatusOr<JobFailure> CodeCheck::FindWrongCode(const Side& side,
                                                    UsedFiles& loaded) {
  ASSIGN_OR_RETURN(std::vector<OutsideCopy> copies,
                   LoadedFromOutside(side, loaded));
  const size_t from_loader = copies.size();
  ASSIGN_OR_RETURN(const std::vector<OutsideCopy> opened,
                   OpenedOutside(side, loaded));
  copies.insert(copies.end(), opened.begin(), opened.end());
  for (size_t i = 0; i < copies.size(); ++i) {
    const OutsideCopy& copy = copies[i];
    ASSIGN_OR_RETURN(const bool differs,
                     DiffersBetweenBuilds(side.index(), copy.own));
    const std::string what = absl::StrCat(
        "the ", side.name(), " loaded ", Printable(copy.used.native()),
        ", not its own ", Printable(copy.own.native()));
    if (differs) {
      return side.Blame(
          MakeFailure(v1::Failure::KIND_SETUP,
                      absl::StrCat(what, ", which differs between the builds; ",
                                   Remedy(side, copy))));
    }
    if (i < from_loader && IsLibrary(copy.used)) {
      warnings_.insert(absl::StrCat(what, "; ", Remedy(side, copy)));
    }
  }
  return std::nullopt;
}

std::string CodeCheck::Remedy(const Side& side, const OutsideCopy& copy) const {
  if (const std::optional<Path>& source = copy.python_path) {
    return absl::StrCat(
        "give each build a Python environment of its own, or set "
        "PYTHONPATH=${build}",
        source->empty() ? "" : "/", Printable(source->native()));
  }
  const std::string folder =
      Printable((Path("${build}") / copy.own).parent_path().native());
  std::string relative =
      IsLibrary(copy.own)
          ? absl::StrCat("set LD_LIBRARY_PATH=", folder,
                         " or link with an RPATH relative to $ORIGIN")
          : "have it found relative to ${build}, as through PYTHONPATH or PATH";
  const Path origin = FolderAbove(copy.used, copy.own);
  if (IsInstalled(copy.used)) return relative;
  if (!context_.sandbox.isolation_setup().namespaces) {
    return absl::StrCat(
        relative,
        ", or use an agent with `isolation: namespaces`, where each side finds "
        "its own build at the submitted paths and at --built-at");
  }
  const bool refused = absl::c_linear_search(side.submitted_paths(), origin);
  return absl::StrCat(
      refused ? "build it in another folder"
              : absl::StrCat("pass --built-at ",
                             origin.empty()
                                 ? "with the folder that it was built in"
                                 : Printable(ShellQuote(origin.native()))),
      ", or ", relative);
}

absl::StatusOr<bool> CodeCheck::UsedADifference(const Side& side,
                                                const UsedFiles& loaded) {
  ASSIGN_OR_RETURN(const BuildIndex* index, IndexOf(side.index()));
  for (const Path path : loaded.inside) {
    const Path file = index->Holds(SourceOf(path)) ? SourceOf(path) : path;
    if (sources_are_outside_ && index->RecordsEnvironmentPath(file)) continue;
    ASSIGN_OR_RETURN(const bool differs,
                     DiffersBetweenBuilds(side.index(), file));
    if (differs) return true;
  }
  return false;
}

// Two virtual environments run the same code, however much the sources that
// both point to have changed.
absl::Status CodeCheck::FindSharedSources() {
  if (!seen_.contains(0) || !seen_.contains(1) || SettingsDiffer(job_)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const BuildIndex* base, IndexOf(0));
  ASSIGN_OR_RETURN(const BuildIndex* candidate, IndexOf(1));
  const std::vector<Path>& of_base = base->EditableInstalls();
  for (const Path& folder : candidate->EditableInstalls()) {
    const auto holds = [&](const Path& submitted) {
      return isolation::IsWithin(folder, submitted);
    };
    if (!absl::c_linear_search(of_base, folder) ||
        absl::c_any_of(seen_.at(1).side->submitted_paths(), holds)) {
      continue;
    }
    warnings_.insert(absl::StrCat(
        "both builds have an editable install of ", Printable(folder.native()),
        ", which is in neither, so a change there is not compared; submit "
        "copies of that folder as the sides, or use --build"));
    // A project that merely holds an environment has sources of its own.
    sources_are_outside_ = candidate->IsEnvironment();
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> CodeCheck::NoneUsedItsBuild() {
  for (const auto& [number, seen] : seen_) {
    ASSIGN_OR_RETURN(const BuildIndex* index, IndexOf(number));
    if (!index->whole() ||
        absl::c_any_of(seen.loaded.inside, [&](const Path& path) {
          return index->Holds(path) || index->Holds(SourceOf(path));
        })) {
      return false;
    }
  }
  return true;
}

absl::StatusOr<bool> CodeCheck::RanTheSameCode() {
  // Without namespaces, even the same input is at two paths.
  const auto shared = [&](const Seen& seen) {
    std::set<Path> files;
    const Path root = context_.sandbox.RootOf(seen.side->index());
    for (const Path path : seen.loaded.outside) {
      files.insert(isolation::IsWithin(path, root)
                       ? path.lexically_relative(root)
                       : path);
    }
    return files;
  };
  for (const auto& [number, seen] : seen_) {
    if (!seen.loaded.saw_all_opens || !seen.side->ready() ||
        seen.side->SetupUsedBuild() ||
        shared(seen) != shared(seen_.begin()->second)) {
      return false;
    }
    ASSIGN_OR_RETURN(const bool used, UsedADifference(*seen.side, seen.loaded));
    if (used) return false;
    // To follow a link is to open no file of the build.
    ASSIGN_OR_RETURN(const BuildIndex* own, IndexOf(number));
    for (const int rival : RivalsOf(job_, number)) {
      ASSIGN_OR_RETURN(const BuildIndex* theirs, IndexOf(rival));
      if (!own->SameLinksOut(*theirs)) return false;
    }
  }
  return true;
}

absl::Status CodeCheck::Finish(v1::AttemptOutcome& outcome) {
  RETURN_IF_ERROR(FindSharedSources());
  for (const std::string& warning : warnings_) outcome.add_warnings(warning);
  for (const auto& [number, seen] : seen_) {
    if (number > 1) continue;
    const std::vector<std::string> list = ListUsedFiles(seen.loaded);
    (number == 0 ? outcome.mutable_base_loaded()
                 : outcome.mutable_candidate_loaded())
        ->Assign(list.begin(), list.end());
  }
  if (sources_are_outside_) {
    ASSIGN_OR_RETURN(const bool same, RanTheSameCode());
    outcome.set_builds_unused(same || !builds_differ_);
    return absl::OkStatus();
  }
  if (!builds_differ_ || !seen_.contains(1)) return absl::OkStatus();
  // A candidate that was only screened must not cost a fetch of the base.
  ASSIGN_OR_RETURN(const bool unused, NoneUsedItsBuild());
  if (!unused && seen_.size() < 2) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool same, RanTheSameCode());
  if (!same || SettingsDiffer(job_)) return absl::OkStatus();
  const Seen& candidate = seen_.at(1);
  const Path install =
      InstallInPlaceOfOwn(job_, *candidate.side, candidate.loaded);
  outcome.set_builds_unused(unused || !install.empty());
  if (!install.empty()) {
    outcome.add_warnings(absl::StrCat(
        "both sides import the one copy of your package that is installed in ",
        Printable(install.native()),
        "; give each build an environment of its own, or set PYTHONPATH "
        "relative to ${build}"));
    return absl::OkStatus();
  }
  outcome.add_warnings(
      "the builds differ, but nothing that ran does: both sides used the same "
      "programs, libraries and files; if the change should be under test here, "
      "check the command, and give --built-at the folder that it was built in");
  return absl::OkStatus();
}

}  // namespace samerig::measure
