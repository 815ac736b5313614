#include "agent/isolation/view.h"

#include <absl/strings/numbers.h>

#include "common/base/status.h"

namespace samerig::isolation {
namespace {

using launcher::Message;
using launcher::Verb;

}  // namespace

Message View::Request(Verb verb, const Path& path) const {
  Message request;
  request.Add(verb).Add(number_).Add(path);
  return request;
}

absl::Status View::MakeFolder(const Path& path) {
  return launcher_.Call(Request(Verb::kMakeFolder, path)).status();
}

absl::Status View::Link(const Path& path, const Path& target) {
  return launcher_.Call(Request(Verb::kLink, path).Add(target)).status();
}

absl::Status View::Remove(const Path& path) {
  return launcher_.Call(Request(Verb::kRemove, path)).status();
}

absl::StatusOr<Fd> View::Open(const Path& path) {
  ASSIGN_OR_RETURN(Message answer, launcher_.Call(Request(Verb::kOpen, path)));
  return TakeDescriptor(answer);
}

absl::StatusOr<std::vector<std::string>> View::Find(const Path& glob,
                                                    size_t limit) {
  ASSIGN_OR_RETURN(
      Message answer,
      launcher_.Call(Request(Verb::kFind, glob).Add(root_).Add(limit)));
  return answer.TakeList();
}

absl::StatusOr<ReadWatch> View::WatchBuild(const std::vector<Path>& also_at,
                                           int most_folders,
                                           const std::vector<Twin>& twins) {
  ReadWatch watch;
  bool at_once = false;
  if (isolation_setup_.overlays) {
    ASSIGN_OR_RETURN(Message opened,
                     launcher_.Call(Request(Verb::kOpenFolder, build())));
    ASSIGN_OR_RETURN(const Fd folder, TakeDescriptor(opened));
    at_once = watch.AddOverlay(folder, build(), also_at);
  }
  if (at_once && twins.empty()) return watch;
  Message request = Request(Verb::kWatch, build());
  request.Add(most_folders).Add(at_once);
  for (const Twin& twin : twins) {
    request.Add(twin.folder.native())
        .Add(twin.part.empty() ? "" : "/" + twin.part.native());
  }
  ASSIGN_OR_RETURN(Message answer, launcher_.Call(request));
  ASSIGN_OR_RETURN(Fd events, TakeDescriptor(answer));
  const std::vector<std::string> numbers = answer.TakeList();
  const std::vector<std::string> paths = answer.TakeList();
  std::map<int, Path> folders;
  for (size_t i = 0; i < numbers.size(); ++i) {
    int number = 0;
    if (absl::SimpleAtoi(numbers[i], &number)) folders[number] = paths[i];
  }
  watch.AddFolders(std::move(events), std::move(folders),
                   answer.TakeNumber() != 0);
  return watch;
}

absl::StatusOr<int> View::CountIpcObjects() {
  if (!isolation_setup_.namespaces) return 0;
  ASSIGN_OR_RETURN(Message answer,
                   launcher_.Call(Request(Verb::kCountIpc, "")));
  return static_cast<int>(answer.TakeNumber());
}

}  // namespace samerig::isolation
