#include "coordinator/client/submit/sources.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <cstdlib>
#include <cstring>
#include <set>

#include "common/base/digest.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/files/tree.h"
#include "common/rpc/token.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/own_secrets.h"
#include "coordinator/client/git/git.h"

namespace samerig::cli {
namespace {

constexpr std::string_view kHostPrefix = "host:";

Path DigestFolder() {
  const absl::StatusOr<Path> home = Home();
  return home.ok() ? *home / "digests" : Path();
}

// Adds both the folder's real path and the path that the shell shows, which may
// go through links, because a toolchain may embed either in a build.
void AddPaths(const Path& typed, v1::Source& source) {
  namespace fs = std::filesystem;
  std::error_code error;
  const Path real = fs::weakly_canonical(fs::absolute(typed, error), error);
  const char* shown_cwd = std::getenv("PWD");  // NOLINT(concurrency-mt-unsafe)
  const Path shown =
      (Path(shown_cwd != nullptr ? shown_cwd : "") / typed).lexically_normal();
  for (const Path& path : {real, shown}) {
    const std::string text = (path / "").parent_path();
    if (path.is_absolute() && text == ValidUtf8(text) &&
        (fs::weakly_canonical(path, error) / "") == (real / "") &&
        !absl::c_linear_search(source.paths(), text)) {
      source.add_paths(text);
    }
  }
}

// Returns the TARGET of `[TARGET=]BUILD`, or "". The longest match wins,
// because a target made with --on has an `=` in its own name.
absl::StatusOr<std::string> TargetOf(const std::string& text,
                                     const std::set<std::string>& targets) {
  std::string longest;
  for (const std::string& target : targets) {
    if (text.starts_with(target + "=")) longest = target;
  }
  if (!longest.empty()) return longest;
  const size_t equals = text.find('=');
  if (std::error_code error; equals == std::string::npos ||
                             text.find_first_of("/@") < equals ||
                             std::filesystem::exists(text, error)) {
    return "";
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text.substr(0, equals)),
                   " is not a target of this batch, which has ",
                   absl::StrJoin(targets, ", ")));
}

absl::StatusOr<files::LocalTree> Merge(
    std::span<const files::LocalTree> parts) {
  std::map<std::string, const v1::Tree::Entry*> entries;
  for (const files::LocalTree& part : parts) {
    for (const v1::Tree::Entry& entry : part.tree.entries()) {
      const auto [place, added] = entries.emplace(entry.path(), &entry);
      const v1::Tree::Entry& first = *place->second;
      if (first.kind() == entry.kind() && first.digest() == entry.digest() &&
          first.executable() == entry.executable() &&
          first.link_target() == entry.link_target())
        continue;
      return absl::InvalidArgumentError(
          absl::StrCat("two of the suite's files would both be ",
                       Quote(entry.path()), "; rename one"));
    }
  }
  files::LocalTree merged;
  for (const auto& [path, entry] : entries) *merged.tree.add_entries() = *entry;
  RETURN_IF_ERROR(files::ValidateTree(merged.tree));
  merged.digest = Digest(merged.tree.SerializeAsString());
  merged.content = files::ContentDigest(merged.tree);
  return merged;
}

// Every viewer can read a stored build, and `--candidate .` easily takes along
// a token file, or a whole data folder with its admin.token.
absl::Status CheckHoldsNoToken(const files::LocalTree& tree) {
  constexpr size_t kLongestToken = 16 << 10;
  for (const v1::Tree::Entry& entry : tree.tree.entries()) {
    if (entry.kind() != v1::Tree::Entry::KIND_FILE ||
        entry.size() > kLongestToken ||
        strcasestr(entry.path().c_str(), "token") == nullptr)
      continue;
    const Path path = tree.root / entry.path();
    if (!rpc::ReadTokenFile(path).ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(path.native()),
        " is a lab's token, and every viewer could read it once "
        "sent; move it out of ",
        Printable(tree.root.native()), ", or list it in .samerigignore there"));
  }
  return absl::OkStatus();
}

// A .env that is kept out of git is where a developer's own secrets live.
absl::Status CheckHoldsNoPrivateEnv(const files::LocalTree& tree) {
  for (const v1::Tree::Entry& entry : tree.tree.entries()) {
    if (entry.kind() != v1::Tree::Entry::KIND_FILE ||
        (entry.path() != ".env" && !entry.path().starts_with(".env.")))
      continue;
    const Path path = tree.root / entry.path();
    const std::string text = ReadFile(path).value_or("");
    if (MaskAssignments(text) == text ||
        !GitIn(tree.root, {"check-ignore", "--quiet", entry.path()}).ok())
      continue;
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(path.native()),
        " holds a secret, and every viewer could read it once sent; list it in "
        ".samerigignore there, and pass what the job needs with --env NAME"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<BuildsByTarget> AssignBuilds(const std::string& flag,
                                            std::span<const std::string> typed,
                                            const suite::Plan& plan) {
  std::set<std::string> targets(plan.targets.begin(), plan.targets.end());
  for (const suite::PlannedJob& job : plan.jobs) {
    if (!job.suite_target.empty()) targets.insert(job.suite_target);
  }
  BuildsByTarget builds;
  for (const std::string& text : typed) {
    const absl::StatusOr<std::string> target = TargetOf(text, targets);
    RETURN_IF_ERROR(Annotate(target.status(), flag));
    const size_t start = target->empty() ? 0 : target->size() + 1;
    if (!builds.emplace(*target, text.substr(start)).second) {
      return absl::InvalidArgumentError(absl::StrCat(
          flag, " is given twice", target->empty() ? "" : " for ", *target,
          "; to give each target its own build, write TARGET=DIR"));
    }
  }
  for (const suite::PlannedJob& job : plan.jobs) {
    if (builds.empty() || BuildFor(builds, job) != nullptr) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        flag, " has no build for the target ", job.spec.target(), "; add ",
        flag, " ", job.spec.target(), "=DIR, or choose targets with --target"));
  }
  return builds;
}

const std::string* BuildFor(const BuildsByTarget& builds,
                            const suite::PlannedJob& job) {
  for (const std::string& target : {job.spec.target(), job.suite_target, {}}) {
    if (const auto found = builds.find(target); found != builds.end())
      return &found->second;
  }
  return nullptr;
}

absl::Status AddBuiltAt(std::span<const std::string> typed, v1::Source& build) {
  for (const std::string& path : typed) {
    if (path.empty() || path != ValidUtf8(path)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--built-at: ", Quote(path),
          " is not a path; give the folder that the build was made in"));
    }
    AddPaths(path, build);
  }
  return absl::OkStatus();
}

absl::Status Upload(LabClient& lab, const files::LocalTree& tree,
                    const std::string& description,
                    transfer::SimilarBuilds similar_builds) {
  if (lab.local() == nullptr) {
    RETURN_IF_ERROR(CheckHoldsNoToken(tree));
    RETURN_IF_ERROR(CheckHoldsNoPrivateEnv(tree));
  }
  transfer::UploadTotals sent;
  RETURN_IF_ERROR(lab.Retry([&](bool&) {
    ASSIGN_OR_RETURN(
        sent, transfer::UploadTree(
                  lab.connection(), tree, {},
                  [&](const transfer::UploadTotals& now) {
                    ShowProgress(absl::StrCat("Sending ", description, ": ",
                                              FormatBytes(now.bytes_done),
                                              " of ", FormatBytes(now.bytes)));
                  },
                  similar_builds));
    return absl::OkStatus();
  }));
  ShowProgress("");
  if (sent.files != 0 && lab.local() == nullptr) {
    Note(absl::StrCat("Sent ", Count(sent.files, "file"), " (",
                      FormatBytes(sent.bytes), ") of ", description, "."));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Source> Sources::Add(const std::string& typed,
                                        const std::string& description) {
  if (const auto known = by_text_.find(typed); known != by_text_.end())
    return known->second;
  v1::Source source;
  source.set_description(ValidUtf8(description.empty() ? typed : description));
  if (typed.empty() || typed == "@") {
    return absl::InvalidArgumentError(
        "the value is empty; give DIR, @REF or host:/PATH");
  }
  if (typed.starts_with(kHostPrefix)) {
    source.set_host_path(ValidUtf8(typed.substr(kHostPrefix.size())));
    if (!source.host_path().starts_with('/')) {
      return absl::InvalidArgumentError(absl::StrCat(
          Quote(typed), " needs an absolute path, as in host:/opt/sdk"));
    }
  } else if (!typed.starts_with('@')) {
    ShowProgress("Reading " + source.description());
    ASSIGN_OR_RETURN(files::LocalTree tree,
                     files::ScanBuild(typed, DigestFolder()));
    ShowProgress("");
    source.set_tree(tree.digest);
    source.set_content(tree.content);
    AddPaths(typed, source);
    // Insert at the front, so that a base, which is added after its candidates,
    // is uploaded before them. Agents fetch in that order too, so they need the
    // same deltas that the client sends.
    scanned_.insert(scanned_.begin(), {source.description(), std::move(tree)});
  }
  return by_text_[typed] = source;
}

absl::StatusOr<v1::Source> Sources::Add(
    std::span<const suite::ShippedFile> shipped) {
  // An included suite's `files` are relative to that suite's own folder, so
  // scan each such folder separately.
  std::map<Path, std::vector<std::string>> names_by_root;
  for (const suite::ShippedFile& file : shipped) {
    std::error_code error;
    Path root =
        (std::filesystem::absolute(file.path, error) / "").lexically_normal();
    for (const Path& part : Path(file.name)) {
      if (part != "." && !part.empty()) root = (root / "..").lexically_normal();
    }
    names_by_root[root].push_back(file.name);
  }
  std::vector<files::LocalTree> trees;
  for (const auto& [root, names] : names_by_root) {
    ASSIGN_OR_RETURN(trees.emplace_back(),
                     files::ScanFiles(root, names, DigestFolder()));
  }
  v1::Source source;
  if (trees.empty()) return source;
  // The merged tree has no folder to read from. It is uploaded last, when the
  // lab already has all of its files.
  if (trees.size() > 1) {
    ASSIGN_OR_RETURN(trees.emplace_back(), Merge(trees));
  }
  source.set_tree(trees.back().digest);
  source.set_content(trees.back().content);
  for (files::LocalTree& tree : trees)
    scanned_.push_back({"the suite's files", std::move(tree)});
  return source;
}

absl::Status Sources::UploadAll(LabClient& lab,
                                const files::LocalTree* also) const {
  for (const Scanned& scanned : scanned_) {
    std::vector<const files::LocalTree*> similar_builds;
    for (const Scanned& other : scanned_) {
      if (&other != &scanned) similar_builds.push_back(&other.tree);
    }
    if (also != nullptr) similar_builds.push_back(also);
    RETURN_IF_ERROR(
        Upload(lab, scanned.tree, scanned.description, similar_builds));
  }
  return absl::OkStatus();
}

}  // namespace samerig::cli
