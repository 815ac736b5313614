#include "agent/measure/side.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "agent/devices/tiles.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::measure {
namespace {

constexpr absl::string_view kSystemPath =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// It becomes part of a path, and that part of a shell command.
bool IsPlainName(const std::string& name) {
  return !name.empty() && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
         });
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

template <typename Map>
auto Sorted(const Map& map) {
  return std::map<std::string, typename Map::mapped_type>(map.begin(),
                                                          map.end());
}

}  // namespace

Side::Side(const Context& context, v1::Side which)
    : context_(context), job_(context.job), which_(which) {}

std::string Side::name() const {
  return which_ == v1::SIDE_BASE ? "base" : "candidate";
}

const v1::SideSpec& Side::spec() const {
  return which_ == v1::SIDE_BASE ? job_.base() : job_.candidate();
}

std::string Side::Fill(absl::string_view text) const {
  return Substitute(text, variables_);
}

v1::Failure Side::Blame(v1::Failure failure, const std::string& tail) const {
  if (failure.benchmark().empty()) failure.set_benchmark(job_.name());
  if (failure.command().empty()) failure.set_command(Show(job_.command()));
  failure.set_side(which_);
  failure.set_output_tail(tail);
  return failure;
}

absl::StatusOr<Trouble> Side::Prepare() {
  RETURN_IF_ERROR(Fetch());
  Describe();
  isolation::Sandbox& sandbox = context_.sandbox;
  const std::string key = SetupKey();
  SetupCache::Pin saved = context_.setup_cache.Find(key);
  if (saved) {
    context_.log.Note(absl::StrCat(name(), ": setup is cached"));
  } else {
    ASSIGN_OR_RETURN(view_, sandbox.MakeView(number(), contents_));
    ASSIGN_OR_RETURN(Trouble trouble, Furnish());
    if (!trouble) {
      ASSIGN_OR_RETURN(trouble, RunSetup());
    }
    if (trouble) return trouble;
  }
  // Every launch then meets the same files, however its setup came about.
  if (!saved && !job_.setup().empty()) {
    ASSIGN_OR_RETURN(saved, context_.setup_cache.Add(key, [&](const Path& to) {
      return sandbox.SaveView(number(), to);
    }));
  }
  if (saved) {
    contents_.saved = *saved;
    context_.pins.push_back(std::move(saved));
    ASSIGN_OR_RETURN(view_, sandbox.MakeView(number(), contents_));
  }
  ready_ = true;
  return std::nullopt;
}

absl::Status Side::Fetch() {
  Host& host = context_.host;
  ASSIGN_OR_RETURN(contents_.build, Locate(spec().build(), host));
  ASSIGN_OR_RETURN(contents_.shared["suite"], Locate(job_.suite_files(), host));
  for (const auto& [name, source] : job_.inputs()) {
    if (!IsPlainName(name)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the input ", Quote(name), " needs a name of letters and digits"));
    }
    ASSIGN_OR_RETURN(contents_.shared[Path("inputs") / name],
                     Locate(source, host));
  }
  return absl::OkStatus();
}

void Side::Describe() {
  const Path root = context_.sandbox.RootOf(number());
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
  for (const auto& [variable, value] : context_.device_env) {
    const auto [own, unset] = env_.emplace(variable, value);
    if (unset) continue;
    const auto narrowed = devices::NarrowSelector(variable, own->second, value);
    if (!narrowed && own->second != value) overridden_.push_back(variable);
    own->second = narrowed.value_or(value);
  }
  env_["SAMERIG_MACHINE"] = context_.options.machine;
}

// Empty where there is nothing to cache, or a folder may change unnoticed.
std::string Side::SetupKey() const {
  if (job_.setup().empty()) return "";
  Hasher hasher;
  const auto add = [&](absl::string_view name, absl::string_view value) {
    hasher.Add(absl::StrCat(name.size(), " ", value.size(), " ", name, value));
  };
  std::map<std::string, v1::Source> sources = Sorted(job_.inputs());
  sources["/build"] = spec().build();
  sources["/suite"] = job_.suite_files();
  for (const auto& [name, source] : sources) {
    if (!source.host_path().empty()) return "";
    add(name, source.tree());
  }
  add(context_.sandbox.Compatibility(number()), job_.workdir());
  for (const v1::Command& command : job_.setup()) {
    add("setup", command.SerializeAsString());
  }
  for (const auto& [path, target] : Sorted(job_.links())) add(path, target);
  add("env", "");
  for (const auto& [name, value] : env_) add(name, value);
  return hasher.Finish();
}

absl::StatusOr<Trouble> Side::Furnish() {
  absl::Status status;
  for (const auto& [path, target] : Sorted(job_.links())) {
    status.Update(view_->Link(view_->build() / Fill(path), Fill(target)));
  }
  if (!job_.workdir().empty()) status.Update(view_->MakeFolder(workdir_));
  if (status.ok()) return std::nullopt;
  if (isolation::IsBroken(status)) return status;
  return Blame(MakeFailure(v1::Failure::KIND_SETUP, status.message()));
}

absl::StatusOr<Trouble> Side::RunSetup() {
  for (const v1::Command& command : job_.setup()) {
    context_.log.Note(absl::StrCat(name(), ", setup: ", Show(command)));
    ASSIGN_OR_RETURN(
        const Process process,
        Run(Words(command), env_, {.through_shell = command.argv().empty()}));
    if (!process.failure) continue;
    v1::Failure failure =
        MakeFailure(v1::Failure::KIND_SETUP,
                    absl::StrCat("setup: ", process.failure->detail()));
    failure.set_command(Show(command));
    return Blame(std::move(failure), process.tail);
  }
  return std::nullopt;
}

std::vector<std::string> Side::Words(const v1::Command& command) const {
  if (command.argv().empty()) return {"/bin/sh", "-c", Fill(command.shell())};
  std::vector<std::string> words;
  for (const std::string& word : command.argv()) words.push_back(Fill(word));
  return words;
}

std::string Side::Show(const v1::Command& command) const {
  return command.argv().empty() ? Fill(command.shell())
                                : ShellJoin(Words(command));
}

absl::StatusOr<Process> Side::RunCommand(const Extras& extras) {
  std::vector<std::string> argv = extras.prefix;
  argv.insert(argv.end(), job_.wrapper().begin(), job_.wrapper().end());
  for (std::string& word : argv) word = Fill(word);
  const std::vector<std::string> words = Words(job_.command());
  const bool through_shell =
      !argv.empty() || Path(words[0]).filename().native().ends_with("sh");
  argv.insert(argv.end(), words.begin(), words.end());
  Environment env = extras.env;
  env.insert(env_.begin(), env_.end());
  return Run(
      std::move(argv), std::move(env),
      {.keep_output = extras.keep_output, .through_shell = through_shell});
}

absl::StatusOr<Process> Side::RunTool(std::vector<std::string> argv) {
  return Run(std::move(argv),
             {{"PATH", env_["PATH"]}, {"HOME", view_->home()}, {"LC_ALL", "C"}},
             {.keep_output = true, .quiet = true});
}

absl::StatusOr<Process> Side::Run(std::vector<std::string> argv,
                                  Environment env, ProcessOptions options) {
  options.output_bytes = context_.options.output_bytes;
  options.spill_folder = context_.sandbox.folder();
  options.memory_bytes = context_.memory_bytes;
  // A year stands for no limit, and keeps nanoseconds within 64 bits.
  const absl::Duration year = absl::Hours(24 * 365);
  const absl::Duration timeout =
      job_.timeout_seconds() > 0
          ? std::min(absl::Seconds(job_.timeout_seconds()), year)
          : year;
  return RunProcess(*view_,
                    {std::move(argv), std::move(env), workdir_, timeout},
                    options, context_.log);
}

}  // namespace samerig::measure
