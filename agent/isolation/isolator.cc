#include "agent/isolation/isolator.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/isolation/folders.h"
#include "agent/isolation/hidden.h"
#include "agent/launcher/limits.h"
#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/secrets/private_paths.h"

namespace samerig::isolation {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWithoutNamespaces =
    ", so no side sees its build at the submitted paths, the sides share /tmp, "
    "/var/tmp, /run/lock, /dev/shm and the network, and jobs can write to the "
    "host and see its processes, its devices and their user's files";

// Room for 8192 processors.
using CpuSet = std::array<cpu_set_t, 8>;

// A trial uses the caller's current core, which is sure to be allowed.
Limits LimitsForTrial() { return {.cpus = {sched_getcpu()}}; }

// Ubuntu lets a user make the namespace, and then refuses each use of it.
const char* AppArmorNote() {
  const std::string restricts =
      ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
          .value_or("");
  return geteuid() != 0 && absl::StartsWith(restricts, "1")
             ? "; AppArmor restricts user namespaces"
             : "";
}

// Resolves `paths`, and drops each that lies within another.
std::vector<Path> Outermost(const std::vector<Path>& paths) {
  std::vector<Path> real;
  for (const Path& path : paths) {
    std::error_code error;
    if (path.empty()) continue;
    const Path found = fs::weakly_canonical(fs::absolute(path, error), error);
    // A token may come from /dev/stdin, which must not be hidden.
    if (!error && !fs::is_other(found, error)) real.push_back(found);
  }
  std::sort(real.begin(), real.end());
  std::vector<Path> outermost;
  for (const Path& path : real) {
    if (outermost.empty() || !IsWithin(path, outermost.back())) {
      outermost.push_back(path);
    }
  }
  return outermost;
}

// Without namespaces, only its mode keeps a token from the job's user.
void NoteOpenFiles(const std::vector<Path>& hidden,
                   std::vector<std::string>& gaps) {
  for (const Path& path : hidden) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
        (info.st_mode & S_IROTH) == 0)
      continue;
    gaps.push_back(
        absl::StrCat("the agent's token is open to all users, and so to jobs; "
                     "restart it after: chmod 600 ",
                     ShellQuote(ValidUtf8(path.native()))));
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Isolator>> Isolator::Open(
    const Settings& settings) {
  RETURN_IF_ERROR(MakeFolders(settings.work_folder, 0700));
  std::error_code error;
  const Path work = fs::canonical(settings.work_folder, error);
  std::unique_ptr<Isolator> self(new Isolator());
  self->prefix_ = absl::StrCat("samerig-", Digest(work.native()).substr(0, 12));
  std::vector<Path> hidden = settings.hidden;
  hidden.push_back(work);
  IsolationSetup& isolation_setup = self->isolation_setup_;
  isolation_setup = {.launcher = fs::absolute(settings.launcher, error),
                     .stage = work / "stage",
                     .scratch = work / "jobs",
                     .hidden = Outermost(hidden)};
  ClearLeftovers(isolation_setup.scratch);
  RETURN_IF_ERROR(MakeFolders(isolation_setup.scratch));
  RETURN_IF_ERROR(MakeFolders(isolation_setup.stage));

  self->low_limits_ = launcher::DescribeLowLimits();
  RETURN_IF_ERROR(self->ChooseUser(settings));
  // Publish the hidden paths, so that this user's other agents hide them from
  // their jobs too.
  absl::Status listed;
  for (const Path& path : isolation_setup.hidden)
    listed.Update(secrets::KeepFromJobs(path));
  if (!listed.ok() && !self->user()) {
    self->gaps_.push_back(absl::StrCat(
        "jobs can read the tokens and labs of this user's other programs: ",
        listed.message()));
  }
  if (settings.max_level >= v1::ISOLATION_NAMESPACES) self->ChooseMounts();
  if (settings.max_level >= v1::ISOLATION_FULL) {
    self->ChooseCgroups();
  } else {
    const bool basic = settings.max_level < v1::ISOLATION_NAMESPACES;
    self->gaps_.push_back(
        absl::StrCat("no cgroup limits", basic ? " or namespaces" : "",
                     basic ? kWithoutNamespaces : "",
                     ": the agent was started with a lower --isolation"));
  }
  if (!isolation_setup.namespaces) {
    RETURN_IF_ERROR(self->MakeScratchReachable());
    RETURN_IF_ERROR(Annotate(self->Try({}), "cannot run jobs"));
    if (self->user()) NoteOpenFiles(isolation_setup.hidden, self->gaps_);
    if (geteuid() != 0) self->ChooseLandlock(settings);
  }
  return self;
}

Isolator::~Isolator() {
  idle_.clear();
  RemoveAll(isolation_setup_.scratch).IgnoreError();
}

absl::Status Isolator::ChooseUser(const Settings& settings) {
  if (geteuid() != 0) {
    gaps_.emplace_back(
        "jobs run as the agent's own user: only a root agent can change user");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(User user, FindJobUser(settings.job_user));
  if (user.uid == 0) {
    gaps_.emplace_back("jobs run as root: --job-user says so");
  } else if (const absl::Status given =
                 MakeOwnedFolder(isolation_setup_.scratch / "trial", user);
             !given.ok()) {
    gaps_.push_back(absl::StrCat("jobs run as root: ", given.message()));
  } else {
    isolation_setup_.user = std::move(user);
  }
  return absl::OkStatus();
}

void Isolator::ChooseMounts() {
  const Contents with_build = {.build = {isolation_setup_.stage}};
  isolation_setup_.namespaces = isolation_setup_.overlays = true;
  if (const absl::Status with_overlays = Try(with_build); !with_overlays.ok()) {
    isolation_setup_.overlays = false;
    if (const absl::Status without = Try(with_build); !without.ok()) {
      isolation_setup_.namespaces = false;
      gaps_.push_back(absl::StrCat("no pid or mount namespaces",
                                   kWithoutNamespaces, ": ", without.message(),
                                   AppArmorNote()));
      return;
    }
    gaps_.push_back(absl::StrCat(
        "builds are copied for each job: ", with_overlays.message(),
        "; keep the agent's data on ext4 or XFS"));
  }
  const absl::StatusOr<std::unique_ptr<Sandbox>> sandbox =
      Begin(LimitsForTrial(), {});
  if (sandbox.ok() && !(*sandbox)->unsealed().empty()) {
    gaps_.push_back(
        absl::StrCat("jobs can write to the host: ", (*sandbox)->unsealed(),
                     "; this needs Linux 5.12"));
  }
  const absl::Status network =
      sandbox.ok() ? (*sandbox)->MakeView(0, {.own_network = true}).status()
                   : sandbox.status();
  isolation_setup_.networks = network.ok();
  if (!network.ok()) {
    gaps_.push_back(absl::StrCat("no `network: private`: ", network.message()));
  }
}

void Isolator::ChooseLandlock(const Settings& settings) {
  const auto trial = Launcher::Start(isolation_setup_,
                                     absl::StrCat(prefix_, "-", RandomHex(4)),
                                     LimitsForTrial());
  const absl::Status landlocked =
      trial.ok() ? (*trial)->HideWithLandlock({}, {}) : trial.status();
  isolation_setup_.landlock = landlocked.ok();
  if (!landlocked.ok()) {
    gaps_.push_back(absl::StrCat(
        "jobs can read this user's tokens and labs: ", landlocked.message(),
        "; without namespaces, hiding them needs Linux 5.19 with Landlock"));
  } else if (!std::ranges::all_of(
                 Outermost(settings.hidden),
                 [](const Path& path) { return LandlockCanHide(path); })) {
    gaps_.emplace_back(
        "jobs can read the agent's token or data: without namespaces, nothing "
        "in a temporary folder is hidden; keep them elsewhere");
  }
}

void Isolator::ChooseCgroups() {
  isolation_setup_.cgroups =
      ClaimCgroups(FindOwnCgroups(ReadFile("/proc/self/mountinfo").value_or(""),
                                  ReadFile("/proc/self/cgroup").value_or("")),
                   prefix_, gaps_);
  if (isolation_setup_.cgroups.empty()) return;
  if (const absl::Status status = Try({}); !status.ok()) {
    gaps_.push_back(absl::StrCat("no cgroup limits: ", status.message()));
    isolation_setup_.cgroups.clear();
  }
}

// Sets up a job as `isolation_setup_` now says. If that works, its launcher
// stays for the first real job.
absl::Status Isolator::Try(const Contents& contents) {
  idle_.clear();
  const absl::Status status = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto sandbox, Begin(LimitsForTrial(), {}));
    return sandbox->MakeView(0, contents).status();
  }();
  if (!status.ok()) idle_.clear();
  return status;
}

// Without namespaces a job sees its folder's real path, so it must be able to
// reach it, and a shell must take it as one word.
absl::Status Isolator::MakeScratchReachable() {
  Path& scratch = isolation_setup_.scratch;
  if (!user() && ShellQuote(scratch.native()) == scratch.native()) {
    return absl::OkStatus();
  }
  std::error_code error;
  const Path open = fs::weakly_canonical("/var/tmp", error) / prefix_;
  struct stat info{};
  if (lstat(open.c_str(), &info) == 0 && info.st_uid == geteuid()) {
    ClearLeftovers(open);
  }
  if (mkdir(open.c_str(), 0700) != 0 ||
      (user() && chmod(open.c_str(), 0711) != 0)) {
    return ErrnoError(absl::StrCat("cannot make ", open.native(), " for jobs"));
  }
  scratch = open;
  return absl::OkStatus();
}

v1::Isolation Isolator::level() const {
  if (!isolation_setup_.namespaces) return v1::ISOLATION_BASIC;
  const CgroupFolders& cgroups = isolation_setup_.cgroups;
  return user() && cgroups.contains("cpuset") && cgroups.contains("memory") &&
                 cgroups.contains("pids")
             ? v1::ISOLATION_FULL
             : v1::ISOLATION_NAMESPACES;
}

LauncherSlot Isolator::TakeSlot(const Limits& limits) {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {absl::StrCat(slots_++)};
  auto best =
      std::find_if(idle_.begin(), idle_.end(), [&](const LauncherSlot& slot) {
        return slot.launcher && slot.launcher->CanServe(limits);
      });
  if (best == idle_.end()) (best = idle_.begin())->launcher.reset();
  LauncherSlot slot = std::move(*best);
  idle_.erase(best);
  return slot;
}

absl::StatusOr<std::unique_ptr<Sandbox>> Isolator::Begin(const Limits& limits,
                                                         std::stop_token stop) {
  LauncherSlot slot = TakeSlot(limits);
  // Memory that earlier jobs left charged to the cgroup can make a lower limit
  // fail. A new launcher gets a new cgroup.
  if (slot.launcher && !slot.launcher->BeginJob(limits).ok()) {
    slot.launcher.reset();
  }
  if (!slot.launcher) {
    slot.layers.clear();
    slot.builds.clear();
    RETURN_IF_ERROR(
        MakeOwnedFolder(isolation_setup_.scratch / slot.name, std::nullopt));
    // A new name, since a stuck process can keep an old cgroup in being.
    ASSIGN_OR_RETURN(
        slot.launcher,
        Launcher::Start(isolation_setup_,
                        absl::StrCat(prefix_, "-", RandomHex(4)), limits));
    RETURN_IF_ERROR(slot.launcher->BeginJob(limits));
  }
  const auto release = [this](LauncherSlot returned) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(returned));
  };
  return std::make_unique<Sandbox>(isolation_setup_, limits, std::move(slot),
                                   release, std::move(stop));
}

void MoveAgentTo(const std::vector<int>& cpus) {
  CpuSet wanted{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(wanted), wanted.data());
  CpuSet now{};
  sched_getaffinity(0, sizeof(now), now.data());
  if (CPU_EQUAL_S(sizeof(now), now.data(), wanted.data())) return;
  std::error_code error;
  for (const auto& task : fs::directory_iterator("/proc/self/task", error)) {
    pid_t thread = 0;
    if (absl::SimpleAtoi(task.path().filename().native(), &thread)) {
      sched_setaffinity(thread, sizeof(wanted), wanted.data());
    }
  }
}

}  // namespace samerig::isolation
