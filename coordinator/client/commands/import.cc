// samerig import
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/importer/scripts_files.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

namespace fs = std::filesystem;

struct ImportFlags {
  std::vector<std::string> paths;
  std::vector<std::string> runs;
  std::string branch;
  std::string target;
  std::string device_model;
};

struct Tally {
  void Refuse(const Path& file, const absl::Status& cause) {
    const std::string message(cause.message());
    Note(message.find(file.string()) == std::string::npos
             ? absl::StrCat(file.string(), ": ", message)
             : message);
    refused.Add(Json::Object({{"file", file.string()}, {"detail", message}}));
    ++bad_files;
  }

  std::string InWords() const {
    std::string text = absl::StrCat("Imported ", Count(results, "result"),
                                    " of ", Count(runs, "new run"), " from ",
                                    Count(files, "file"), ".");
    const auto add = [&](const char* what, size_t count, const char* noun) {
      if (count != 0)
        absl::StrAppend(&text, " ", what, Count(count, noun), ".");
    };
    add("Already there: ", known, "run");
    add("Moved to this branch, target or device model: ", moved, "run");
    add("Left out: ", left_out, "result");
    add("Not read: ", bad_files, "file");
    return text;
  }

  size_t files = 0;
  size_t bad_files = 0;
  size_t runs = 0;
  size_t known = 0;
  size_t moved = 0;
  size_t results = 0;
  size_t left_out = 0;
  Json refused = Json::List();
  // The name of every run that was read, whether or not --run chose it.
  std::set<std::string> names;
};

// Skips other .js files, because a dashboard's folder also holds its scripts.
bool HoldsResults(const Path& file) {
  const std::string name = absl::AsciiStrToLower(file.filename().string());
  return name.ends_with(".json") ||
         (name.starts_with("data") && name.ends_with(".js"));
}

absl::StatusOr<std::vector<Path>> FilesAt(const Path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) {
    return absl::NotFoundError("there is no such file or folder");
  }
  if (!fs::is_directory(path, error)) return std::vector{path};
  std::vector<Path> files;
  for (fs::recursive_directory_iterator each(path, error), end;
       !error && each != end; each.increment(error)) {
    if (each->path().filename().string().starts_with('.')) {
      each.disable_recursion_pending();
    } else if (std::error_code dangling;
               each->is_regular_file(dangling) && HoldsResults(each->path())) {
      files.push_back(each->path());
    }
  }
  if (error) return absl::InvalidArgumentError(error.message());
  if (files.empty()) return absl::NotFoundError("it holds no .json or data.js");
  std::sort(files.begin(), files.end());
  return files;
}

absl::Status ImportRun(Context& context, const ImportFlags& flags,
                       v1::ImportedRun run, Tally& tally) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  tally.names.insert(run.name());
  if (!flags.runs.empty() && std::ranges::count(flags.runs, run.name()) == 0)
    return absl::OkStatus();
  v1::ImportRunRequest request;
  request.set_branch(ValidUtf8(flags.branch));
  request.set_target(ValidUtf8(flags.target));
  request.set_device_model(ValidUtf8(flags.device_model));
  *request.mutable_run() = std::move(run);
  ASSIGN_OR_RETURN(const auto stored,
                   lab->Call(&v1::HistoryService::Stub::ImportRun, request));
  ++(stored.moved() ? tally.moved : stored.known() ? tally.known : tally.runs);
  tally.results += stored.added();
  return absl::OkStatus();
}

// A bad file is only recorded in `tally`. This fails only if the lab does.
absl::Status ImportFile(Context& context, const ImportFlags& flags,
                        const Path& path, Tally& tally) {
  absl::Status connected;
  const absl::StatusOr<importer::LeftOut> left_out =
      importer::ReadScriptsFile(path, [&](v1::ImportedRun run) {
        connected = context.Connect().status();
        if (!connected.ok()) return connected;
        ShowProgress("Importing " + path.string());
        return ImportRun(context, flags, std::move(run), tally);
      });
  RETURN_IF_ERROR(connected);
  if (absl::IsInvalidArgument(left_out.status())) {
    tally.Refuse(path, left_out.status());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Annotate(left_out.status(), path.string()));
  if (left_out->count > 0) {
    Note(absl::StrCat(path.string(), ": left out ",
                      Count(left_out->count, "result"), ": ", left_out->first,
                      left_out->count > 1 ? ", ..." : ""));
    tally.left_out += left_out->count;
  }
  ++tally.files;
  return absl::OkStatus();
}

std::string Listed(const std::set<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    if (quoted.size() < kMostListed) quoted.push_back(Quote(name));
  }
  return absl::StrJoin(quoted, ", ") +
         (names.size() > kMostListed ? ", ..." : "");
}

// Warns if runs of several names now share one history, since the intel/llvm
// scripts keep the runs of all devices and pull requests in one folder. Returns
// whether each --run was found.
bool CheckNames(const ImportFlags& flags, const Tally& tally) {
  if (flags.runs.empty() && tally.names.size() > 1 && !flags.branch.empty() &&
      !flags.target.empty() && !flags.device_model.empty()) {
    Note(absl::StrCat("warning: runs of ", tally.names.size(),
                      " names now share one history: ", Listed(tally.names),
                      ". If their devices or branches differ, move each by "
                      "importing it again with --run NAME and its own flags."));
  }
  bool found = true;
  for (const std::string& name : flags.runs) {
    if (tally.names.contains(name)) continue;
    Note(absl::StrCat("No run is named ", Quote(name), "; the files have ",
                      tally.names.empty() ? "none" : Listed(tally.names), "."));
    found = false;
  }
  return found;
}

absl::StatusOr<int> Import(Context& context, const ImportFlags& flags) {
  Tally tally;
  for (const std::string& typed : flags.paths) {
    const auto files = FilesAt(typed);
    if (!files.ok()) {
      tally.Refuse(typed, files.status());
      continue;
    }
    for (const Path& file : *files) {
      RETURN_IF_ERROR(ImportFile(context, flags, file, tally));
    }
  }
  ShowProgress("");
  const bool found = CheckNames(flags, tally);
  Done(context,
       Json::Object({{"files", tally.files},
                     {"runs", tally.runs},
                     {"results", tally.results},
                     {"known_runs", tally.known},
                     {"moved_runs", tally.moved},
                     {"left_out", tally.left_out},
                     {"failures", std::move(tally.refused)}}),
       tally.InWords());
  return found && tally.bad_files == 0 ? 0 : flags::kBadUsage;
}

}  // namespace

Action DefineImport(flags::Command& command) {
  auto flags = std::make_shared<ImportFlags>();
  command.details =
      "Reads result files and dashboard data (data.json, data.js). The files "
      "name no branch, target or device model, so each that is not given is "
      "the run's name. Give all three to have new runs continue these series; "
      "importing again with other values moves the runs, and adds nothing.\n"
      "A bad file is named and the rest still load; the exit code is then 2.";
  command.Positionals("PATH", "Files, or folders to search.", &flags->paths)
      .Required();
  command.Texts("--run", "NAME", "Only the runs of this name.", &flags->runs);
  command.Text("--branch", "BRANCH", "The branch that the runs measured.",
               &flags->branch);
  command.Text("--target", "NAME", "Their target, as a suite names it.",
               &flags->target);
  command.Text("--device-model", "MODEL",
               "Their device, as `samerig machines` shows its model.",
               &flags->device_model);
  command.Example("samerig import results/");
  command.Example(
      "samerig import results/ --run Baseline_BMG_L0v2 --branch main --target "
      "level_zero_v2 --device-model 'Intel(R) Arc(TM) B580 Graphics'");
  return [flags](Context& context) { return Import(context, *flags); };
}

}  // namespace samerig::cli
