// samerig artifacts
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/transfer/transfer.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/submit/waiting.h"

namespace samerig::cli {
namespace {

constexpr size_t kLongestName = 120;

struct ArtifactFlags {
  uint64_t batch = 0;
  std::string benchmark;
  std::string folder;
  bool list = false;
};

// Turns `name` into a single path component that cannot escape its parent or
// look like an option.
std::string FolderName(const std::string& name) {
  std::string safe = name.substr(0, kLongestName);
  for (char& letter : safe) {
    if (!absl::ascii_isalnum(letter) && letter != '-' && letter != '.')
      letter = '_';
  }
  return safe.empty() || safe[0] == '.' || safe[0] == '-' ? "_" + safe : safe;
}

bool IsNamed(const v1::Job& job, const std::string& name) {
  return name.empty() || job.spec().name() == name ||
         std::ranges::count(job.outcome().results(), name,
                            &v1::Result::benchmark) != 0;
}

absl::StatusOr<v1::Tree> Fetch(LabClient& lab, const v1::Job& job,
                               const Path& folder, bool list_only) {
  const std::string& digest = job.outcome().artifacts();
  absl::StatusOr<v1::Tree> tree;
  RETURN_IF_ERROR(lab.Retry([&](bool&) {
    tree = list_only ? transfer::DownloadListing(lab.connection(), digest)
                     : transfer::DownloadTree(lab.connection(), digest, folder);
    return Annotate(tree.status(), job.spec().name());
  }));
  return tree;
}

absl::StatusOr<int> Artifacts(Context& context, const ArtifactFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(const v1::Report report, FetchReport(*lab, flags.batch));
  const std::string batch = BatchName(flags.batch);
  const Path root = flags.folder.empty() ? batch + "-artifacts" : flags.folder;
  std::set<Path> used;
  bool named = flags.benchmark.empty();
  Json files = Json::List();
  TextTable table({"file", ">size"});
  for (const v1::Job& job : report.jobs()) {
    const v1::JobSpec& spec = job.spec();
    Path folder = root / FolderName(spec.target()) / FolderName(spec.name());
    while (!used.insert(folder).second) folder += absl::StrCat("-", job.id());
    if (!IsNamed(job, flags.benchmark)) continue;
    named = true;
    if (job.outcome().artifacts().empty()) continue;
    ASSIGN_OR_RETURN(const v1::Tree tree, Fetch(*lab, job, folder, flags.list));
    for (const v1::Tree::Entry& entry : tree.entries()) {
      if (entry.kind() != v1::Tree::Entry::KIND_FILE) continue;
      const std::string path = folder / entry.path();
      table.Add({path, FormatBytes(entry.size())});
      files.Add(Json::Object({{"job", spec.name()},
                              {"target", spec.target()},
                              {"path", path},
                              {"bytes", entry.size()}}));
    }
  }
  if (!named) {
    return absl::NotFoundError(
        absl::StrCat(batch, " has no benchmark ", Quote(flags.benchmark),
                     "; `samerig status ", batch, "` lists its jobs"));
  }
  return Show(context,
              Json::Object({{"batch", batch}, {"artifacts", std::move(files)}}),
              table,
              "No artifacts. They come from --profile, and from a suite's "
              "`artifacts` key.");
}

}  // namespace

Action DefineArtifacts(flags::Command& command) {
  auto flags = std::make_shared<ArtifactFlags>();
  DefineBatchName(command, &flags->batch).Required();
  command.Positional("BENCHMARK", "A job's name or a result's label.",
                     &flags->benchmark);
  command.Text("-o,--output", "DIR",
               "Where to put them, as DIR/TARGET/JOB/...; BATCH-artifacts by "
               "default.",
               &flags->folder);
  command.Switch("--list", "Only list them.", &flags->list);
  command.Example("samerig artifacts b17 gemm/1024 --output profiles");
  return [flags](Context& context) { return Artifacts(context, *flags); };
}

}  // namespace samerig::cli
