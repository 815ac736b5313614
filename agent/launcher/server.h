#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/launcher/launch.h"
#include "agent/launcher/mount_points.h"
#include "agent/launcher/overlay.h"
#include "agent/launcher/system.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {

// The arguments of Verb::kStart.
struct Settings {
  bool namespaces = false;
  std::string stage;
  Identity job;
  std::vector<gid_t> groups;
  std::vector<std::string> cgroup_files;
  std::string scratch;
};

void SendError(const Error& error);

// The parent of every launch. With namespaces it is pid 1, so the kernel ends
// the job's processes when it ends.
class Server {
 public:
  explicit Server(Settings settings);

  // Answers requests until the agent closes the socket, or dies.
  void Serve();

 private:
  // A view's namespaces. Where one is absent, the launcher's own is used.
  struct View {
    Descriptor mounts{-1};
    Descriptor ipc{-1};
    Descriptor network{-1};
    LiveOverlays overlays;
  };

  void Answer(Verb verb, Message& request, Message& reply);
  void BeginJob(Message& request);
  void EnterSpareView();
  void Keep(Message& request);
  void MakeView(Message& request, Message& reply);
  void DropView(int64_t view);
  void EnterView(int64_t view);
  Launch ReadLaunch(Message& request) const;
  void RunLaunch(Message& request, Message& reply);
  void ActOnFiles(Verb verb, Message& request, Message& reply);

  Settings settings_;
  Root root_;
  // Why jobs can write to the host, if they can.
  std::string unsealed_;
  // Keys of `views_` beside the agent's view numbers. kNoView has none of a
  // job's mounts.
  static constexpr int64_t kNoView = -1;
  // A copy of kNoView, made ahead of time for the next kMakeView.
  static constexpr int64_t kSpareView = -2;
  // The host, as writable as it is for the agent.
  static constexpr int64_t kHostView = -3;
  std::map<int64_t, View> views_;
  int64_t current_ = kNoView;
  std::set<std::string> unused_overlays_;
  // The descriptor to send with the current answer. It is closed afterwards.
  Descriptor reply_descriptor_;
};

}  // namespace samerig::launcher
