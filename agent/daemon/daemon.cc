#include "agent/daemon/daemon.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include <thread>

#include "agent/cache/disk_spool.h"
#include "agent/daemon/session.h"
#include "agent/daemon/workers.h"
#include "agent/isolation/view.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/systemd.h"
#include "common/rpc/connection.h"
#include "common/rpc/protocol.h"

namespace samerig::agentd {
namespace {

// How long a stopping agent waits to hand its jobs back. What is left is sent
// by its next start, or moved when the lease ends.
constexpr absl::Duration kShutdownWait = absl::Seconds(3);

v1::Hello MakeHello(const Options& options) {
  v1::Hello hello;
  hello.set_machine(options.name);
  hello.set_protocol(rpc::kAgentProtocol);
  hello.set_instance(RandomHex(8));
  hello.set_pool(options.pool);
  hello.set_allocation(options.allocation);
  return hello;
}

cache::Options CacheOptions(const Options& options, measure::Runner& runner) {
  v1::Fingerprint fingerprint;
  runner.Describe(fingerprint);
  cache::Options cache = {
      .max_bytes = options.cache_bytes,
      .min_free_bytes = options.min_free_bytes,
      .open_to_jobs = fingerprint.isolation() < v1::ISOLATION_NAMESPACES,
      .shrink_others = std::bind_front(&measure::Runner::ShrinkUntil, &runner)};
  if (const auto user = runner.job_user()) cache.owner = {user->uid, user->gid};
  return cache;
}

// Returns why the agent should stop.
std::string AwaitEnd(const Options& options, absl::Duration end,
                     SharedAgent& agent, Signals& signals) {
  while (true) {
    absl::Duration wait = end - ReadClock().steady;
    if (wait <= absl::ZeroDuration()) return "its lifetime is over";
    if (options.idle_exit > absl::ZeroDuration()) {
      wait = std::min(wait, options.idle_exit - agent.IdleTime());
      if (wait <= absl::ZeroDuration()) return "there is no work";
    }
    if (signals.Wait(std::min(wait, absl::Hours(1))) == Signals::Event::kStop) {
      return signals.failure().ok() ? "it was asked to" : "the lab refused it";
    }
  }
}

}  // namespace

absl::Status Serve(const Options& options) {
  const bool has_lifetime = options.lifetime > absl::ZeroDuration();
  const absl::Duration end = has_lifetime
                                 ? ReadClock().steady + options.lifetime
                                 : absl::InfiniteDuration();
  Signals signals(static_cast<int>(options.exit_with_fd));
  isolation::NoticeStops();
  ASSIGN_OR_RETURN(const rpc::Token token,
                   rpc::ReadTokenFile(options.token_file));
  ASSIGN_OR_RETURN(const Fd claim, ClaimDataFolder(options.data));
  ASSIGN_OR_RETURN(const Identity identity,
                   LoadIdentity(options.data, token.authority, options.name));

  ASSIGN_OR_RETURN(const auto machine, devices::Machine::Open(options.devices));
  ASSIGN_OR_RETURN(const auto runner,
                   measure::Runner::Open(options.measure, *machine));
  ASSIGN_OR_RETURN(const auto cache,
                   cache::TreeCache::Open(Path(options.data) / "cache",
                                          CacheOptions(options, *runner)));
  cache::DiskSpool spool(Path(options.data) / "spool");
  ASSIGN_OR_RETURN(auto recovered, spool.Recover());
  ASSIGN_OR_RETURN(const auto own,
                   rpc::Connection::Open(token, {.server = options.server,
                                                 .secret = identity.secret}));

  MachineWatch watch(options, *machine, *runner, *cache);
  Workers workers({*machine, *runner, *cache, watch, *own});
  SharedAgent agent(MakeHello(options), spool, workers, std::move(recovered));
  workers.ReportTo(agent);
  machine->Refresh();
  watch.CheckDisk();
  agent.Update([&](core::Agent& core) {
    watch.Publish(core);
    if (has_lifetime) core.SetEnd(end);
  });

  std::jthread watcher(
      [&](const std::stop_token& stop) { watch.Run(agent, stop); });
  std::jthread session([&](const std::stop_token& stop) {
    const absl::Status refusal = KeepSession(
        {options.name, identity, token, options.server, *own}, agent, stop);
    if (!refusal.ok()) signals.Fail(refusal);
  });
  TellSystemdReady();
  LogInfo("stopping: %s", AwaitEnd(options, end, agent, signals));

  agent.Update([](core::Agent& core) { core.Leave(); });
  watcher.request_stop();
  workers.Join();
  agent.AwaitIdle(kShutdownWait);
  own->Close();
  session.request_stop();
  session.join();
  return signals.failure();
}

absl::Status PrintMachine(Options options) {
  // Use a scratch work folder, so as not to disturb a running agent.
  const Path scratch = std::filesystem::temp_directory_path() /
                       ("samerig-describe-" + RandomHex(6));
  const absl::Cleanup tidy = [&] { RemoveAll(scratch).IgnoreError(); };
  options.measure.work_folder = scratch;
  ASSIGN_OR_RETURN(const auto machine, devices::Machine::Open(options.devices));
  ASSIGN_OR_RETURN(const auto runner,
                   measure::Runner::Open(options.measure, *machine));
  machine->Refresh();
  return WriteAll(
      STDOUT_FILENO,
      DescribeMachine(options, *machine, *runner).SerializeAsString());
}

}  // namespace samerig::agentd
