#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/launcher/system.h"
#include "agent/launcher/wire.h"

namespace samerig::launcher {

// Verb::kStart.
struct Settings {
  bool namespaces = false;
  std::string stage;
  Identity job;
  std::vector<gid_t> groups;
  std::vector<std::string> cgroup_files;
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
  void Answer(Verb verb, Message& request, Message& reply);
  void BeginJob(Message& request);
  void EnterSpareView();
  void MakeView(Message& request);
  void DropView(int64_t view);
  void EnterView(int64_t view);
  void Launch(Message& request, Message& reply) const;
  void ActOnFiles(Verb verb, Message& request, Message& reply);

  Settings settings_;
  // Mount namespaces, by number. That of kNoView has none of a job's mounts.
  static constexpr int64_t kNoView = -1;
  // A copy of that, which the next kMakeView takes.
  static constexpr int64_t kSpareView = -2;
  std::map<int64_t, Descriptor> views_;
  int64_t current_ = kNoView;
  // Open until the answer that carries it is sent.
  Descriptor lent_;
};

}  // namespace samerig::launcher
