#include "agent/launcher/server.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "agent/launcher/files.h"
#include "agent/launcher/landlock.h"
#include "agent/launcher/launch.h"
#include "agent/launcher/mounts.h"
#include "agent/launcher/network.h"
#include "agent/launcher/service.h"
#include "agent/launcher/steps.h"

namespace samerig::launcher {
namespace {

Descriptor OwnMountNamespace() { return {"/proc/self/ns/mnt", O_RDONLY}; }

Descriptor NewMountNamespace() {
  Check(unshare(CLONE_NEWNS), "make a mount namespace");
  return OwnMountNamespace();
}

int CountIpcObjects() {
  shm_info memory{};
  seminfo semaphores{};
  msginfo queues{};
  shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&memory));
  semctl(0, 0, SEM_INFO, &semaphores);
  msgctl(0, MSG_INFO, reinterpret_cast<msqid_ds*>(&queues));
  return memory.used_ids + semaphores.semusz + queues.msgpool;
}

// Waits in poll, since a blocking read would also wake up, needlessly, when the
// agent reads the last answer.
std::optional<Message> AwaitRequest() {
  pollfd request = {kSocket, POLLIN, 0};
  poll(&request, 1, -1);
  return Message::Receive(kSocket);
}

}  // namespace

void SendError(const Error& error) {
  Message().Add(error.number).Add(error.what).Send(kSocket);
}

Server::Server(Settings settings) : settings_(std::move(settings)) {
  // Launches are born in the cgroups, since moving a process is slow.
  for (const std::string& file : settings_.cgroup_files) WriteTo(file, "0");
  if (!settings_.groups.empty()) {
    Check(setgroups(settings_.groups.size(), settings_.groups.data()),
          "take the groups of the job's user");
  }
  if (!settings_.namespaces) {
    Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    return;
  }
  EnterOwnRoot(settings_.stage);
  root_.Open();
  views_[kHostView].mounts = OwnMountNamespace();
  views_[kNoView].mounts = NewMountNamespace();
  Restrict("/", MS_RDONLY);
  try {
    SealHost(settings_.scratch);
  } catch (const Error& error) {
    unsealed_ = error.what + ": " + std::strerror(error.number);
  }
}

void Server::Serve() {
  Message().Add(0).Add(unsealed_).Send(kSocket);
  while (std::optional<Message> request = AwaitRequest()) {
    const auto verb = static_cast<Verb>(request->TakeNumber());
    if (verb == Verb::kKill) continue;
    try {
      Message reply;
      Answer(verb, *request, reply.Add(0));
      if (reply_descriptor_.get() >= 0)
        reply.descriptors() = {reply_descriptor_.get()};
      reply.Send(kSocket);
    } catch (const Error& error) {
      SendError(error);
    }
    reply_descriptor_ = Descriptor();
    for (const int descriptor : request->descriptors()) close(descriptor);
  }
}

void Server::Answer(Verb verb, Message& request, Message& reply) {
  switch (verb) {
    case Verb::kBeginJob:
      return BeginJob(request);
    case Verb::kKeep:
      return Keep(request);
    case Verb::kMakeView:
      return MakeView(request, reply);
    case Verb::kHideWithLandlock: {
      const std::vector<std::string> hidden = request.TakeList();
      return DenyReading(hidden, request.TakeList());
    }
    case Verb::kCountIpc:
      EnterView(request.TakeNumber());
      reply.Add(CountIpcObjects());
      return;
    case Verb::kDropView:
      return DropView(request.TakeNumber());
    case Verb::kLaunch:
      EnterView(request.TakeNumber());
      return RunLaunch(request, reply);
    case Verb::kStartService: {
      const int64_t view = request.TakeNumber();
      EnterView(view);
      return StartService(view, ReadLaunch(request), settings_.job);
    }
    case Verb::kSignalService: {
      const int64_t view = request.TakeNumber();
      const ServiceState state = SignalService(view, request.TakeNumber());
      reply.Add(state.ended).Add(state.crashed);
      reply.Add(state.start_errno).Add(state.wait_status);
      reply.Add(state.processes).Add(state.cpu_ns).Add(state.peak_kib);
      return;
    }
    default:
      EnterView(request.TakeNumber());
      return ActOnFiles(verb, request, reply);
  }
}

void Server::BeginJob(Message& request) {
  EndServices();
  // Room for 8192 processors.
  std::array<cpu_set_t, 8> cpus{};
  for (const std::string& cpu : request.TakeList()) {
    CPU_SET_S(std::stoul(cpu), sizeof(cpus), cpus.data());
  }
  Check(sched_setaffinity(0, sizeof(cpus), cpus.data()),
        "move to the job's cores");
  if (!settings_.namespaces) return;
  EnterSpareView();
  std::erase_if(views_, [](const auto& view) { return view.first >= 0; });
  root_.Clear();
  for (std::string& overlay : request.TakeList()) {
    ForgetNames(overlay);
    unused_overlays_.insert(std::move(overlay));
  }
}

void Server::EnterSpareView() {
  if (views_.contains(kSpareView)) return EnterView(kSpareView);
  EnterView(kNoView);
  Check(unshare(CLONE_NEWIPC), "make an IPC namespace");
  views_[kSpareView] = {.mounts = NewMountNamespace(),
                        .ipc = {"/proc/self/ns/ipc", O_RDONLY}};
  current_ = kSpareView;
}

void Server::Keep(Message& request) {
  // The spare view was copied before these mounts, and would lack them.
  DropView(kSpareView);
  Mounter mounter(root_, settings_.job, unused_overlays_);
  mounter.Run(request);
  reply_descriptor_ = Descriptor(mounter.last_path(), O_PATH);
}

void Server::MakeView(Message& request, Message& reply) {
  const int64_t number = request.TakeNumber();
  const bool own_network = request.TakeNumber() != 0;
  std::deque<Descriptor> writable;
  for (const std::string& path : request.TakeList()) {
    EnterView(kHostView);
    writable.push_back(CopyMounts(path, settings_.job));
  }
  EnterSpareView();
  current_ = number;
  View& view = views_[number] = std::move(views_.extract(kSpareView).mapped());
  if (own_network) view.network = MakeNetwork();
  Mounter mounter(root_, settings_.job, unused_overlays_, std::move(writable));
  mounter.Run(request);
  view.overlays = mounter.TakeLiveOverlays();
  reply.AddList(mounter.refused());
}

void Server::DropView(int64_t view) {
  EnterView(kNoView);
  views_.erase(view);
}

void Server::EnterView(int64_t view) {
  if (!settings_.namespaces || view == current_) return;
  const View& next = views_[view];
  Check(setns(next.mounts.get(), CLONE_NEWNS), "enter a mount namespace");
  if (next.ipc.get() >= 0) {
    Check(setns(next.ipc.get(), CLONE_NEWIPC), "enter an IPC namespace");
  }
  current_ = view;
}

Launch Server::ReadLaunch(Message& request) const {
  const std::vector<int>& pipes = request.descriptors();
  if (pipes.size() != 2) throw Error{EMFILE, "cannot receive the output pipes"};
  const auto view = views_.find(current_);
  const int network = view == views_.end() ? -1 : view->second.network.get();
  return {.folder = request.Take(),
          .timeout_ms = request.TakeNumber(),
          .argv = request.TakeList(),
          .env = request.TakeList(),
          .out = pipes[0],
          .err = pipes[1],
          .network = network};
}

void Server::RunLaunch(Message& request, Message& reply) {
  const Ending ending =
      Run(ReadLaunch(request), settings_.job, views_[current_].overlays);
  reply.Add(ending.start_errno).Add(ending.wait_status).Add(ending.timed_out);
  reply.Add(ending.left_running).Add(ending.left_working).Add(ending.paused);
  reply.Add(ending.wall_ns).Add(ending.usage.cpu_us).Add(ending.usage.peak_kib);
}

void Server::ActOnFiles(Verb verb, Message& request, Message& reply) {
  const ActingAs acting(settings_.job);
  const std::string path = request.Take();
  switch (verb) {
    case Verb::kMakeFolder:
      return MakeFolder(path);
    case Verb::kLink:
      return Link(path, request.Take());
    case Verb::kRemove:
      return Remove(path);
    case Verb::kOpen:
      reply_descriptor_ = OpenPlainFile(path);
      return;
    case Verb::kOpenFolder:
      reply_descriptor_ = Descriptor(path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
      return;
    case Verb::kFind: {
      const std::string within = request.Take();
      reply.AddList(FindFiles(path, within, request.TakeNumber()));
      return;
    }
    case Verb::kWatch: {
      const size_t limit = request.TakeNumber();
      const bool only_twins = request.TakeNumber() != 0;
      std::vector<Twin> twins;
      while (!request.AtEnd())
        twins.push_back({request.Take(), request.Take()});
      Watches watches = WatchOpens(path, limit, only_twins, twins);
      reply.AddList(watches.numbers)
          .AddList(watches.folders)
          .Add(watches.whole);
      reply_descriptor_ = std::move(watches.events);
      return;
    }
    default:
      throw Error{EPROTO, "the launcher is not of the agent's version"};
  }
}

}  // namespace samerig::launcher
