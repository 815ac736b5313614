// What an agent and its launcher say to each other, over a stream socket. Both
// come from one build, so the format has no version.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace samerig::launcher {

// The launcher's end of the socket.
inline constexpr int kSocket = 3;
// Where a view's folder appears, with namespaces.
inline constexpr const char* kViewRoot = "/samerig";

// The first word of a request. Each comment below reads "arguments -> answer",
// where [x] is a list and x? is a boolean. Every request but kKill is answered
// with an errno value. An error message follows if that is not 0, and otherwise
// the answer does.
enum class Verb {
  // The first request: namespaces?, an empty folder, uid and gid (-1 to keep
  // them), [groups], [cgroup files to join by], the folder of the views' files
  // -> with namespaces, why the host is not read-only, or "".
  kStart,
  // [cpus], [overlays]. It drops the views and services of the job before, and
  // has those kept overlays forget what that job looked up.
  kBeginJob,
  // (MountStep, path) to the end -> a descriptor of the last path. The mounts
  // are in all later views, until the agent removes the folders under them.
  kKeep,
  // view, own network?, [writable paths], then (MountStep, path) to the end
  // -> [paths that kShow refused]. It replaces a view of that number.
  kMakeView,
  // Without namespaces: [hidden paths], [paths beneath them that stay open]. It
  // holds for the rest of the launcher's life.
  kHideWithLandlock,
  // view. It unmounts what the view mounted.
  kDropView,
  // The remaining verbs take a view's number as their first argument, and act
  // in that view with the rights of the job.

  // path.
  kMakeFolder,
  // path, target.
  kLink,
  // path.
  kRemove,
  // path -> a descriptor of a plain file.
  kOpen,
  // path -> a descriptor that only names the folder.
  kOpenFolder,
  // glob, folder, limit -> [plain files that match or lie in a matching folder,
  // and are really beneath `folder`].
  kFind,
  // folder, limit, only the twins?, each twin's folder and part -> an inotify
  // descriptor for opened files, [watches], [folders], are these all?
  kWatch,
  // -> the number of System V shared memory segments, semaphores and queues.
  kCountIpc,
  // folder, timeout in ms, [argv], [env], with stdout and stderr as descriptors
  // -> errno of exec, wait status, timed out?, processes left, any at work?,
  // paused?, wall ns, CPU us, peak KiB.
  kLaunch,
  // As kLaunch, but it answers at once, and the program outlasts launches.
  kStartService,
  // signal, for every process of the view's service -> ended?, crashed?, errno
  // of exec, wait status, living processes, CPU ns, peak KiB.
  kSignalService,
  // Ends the launch in progress, if there is one.
  kKill,
};

// One step in building a view. Each is followed by a path in the request.
enum class MountStep {
  // Each queues the folder at the path as a source for a later step.
  // kHostSource opens it with the job's rights.
  kSource,
  kHostSource,
  // Each mounts the first source at the path.
  kBind,
  kBindReadOnly,
  // Like kBind, but it makes a mount point that the job can reach, even if the
  // host has no such path. It refuses to cover a path that jobs need.
  kShow,
  // Mounts each entry of the first source in the folder at the path.
  kShowEntries,
  // Mounts an overlay of all queued sources: the upper folder, the work folder,
  // and then the lower folders, topmost first.
  kOverlay,
  // Has an overlay follow the changes to its lower folder while the view lives.
  kKeepLive,
  // Mounts the next of kMakeView's writable paths. The step's path must be that
  // same path.
  kWritable,
  // An empty tmpfs.
  kMemory,
  // Covers a file or folder, if it exists.
  kHide,
  // Leaves device files visible, but impossible to open.
  kBarDevice,
};

// Words, taken in the order that they were added, and up to two descriptors.
class Message {
 public:
  Message& Add(std::string word);
  Message& Add(int64_t number) { return Add(std::to_string(number)); }
  Message& Add(Verb verb) { return Add(static_cast<int64_t>(verb)); }
  Message& Add(MountStep step) { return Add(static_cast<int64_t>(step)); }
  template <typename List>
  Message& AddList(const List& list) {
    Add(static_cast<int64_t>(list.size()));
    for (const auto& item : list) Add(item);
    return *this;
  }

  bool AtEnd() const { return next_ == words_.size(); }
  // Past the end they give "", 0 and an empty list.
  std::string Take();
  int64_t TakeNumber();
  std::vector<std::string> TakeList();

  // Not owned: whoever receives them closes them.
  std::vector<int>& descriptors() { return descriptors_; }

  // Both block, and fail once the other end is gone.
  bool Send(int socket) const;
  static std::optional<Message> Receive(int socket);

 private:
  std::vector<std::string> words_;
  size_t next_ = 0;
  std::vector<int> descriptors_;
};

}  // namespace samerig::launcher
