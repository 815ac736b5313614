// samerig doctor
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "common/base/install.h"
#include "common/base/quantity.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/names.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

void AddFinding(v1::Machine& machine, std::string problem, std::string remedy) {
  v1::Finding& finding = *machine.mutable_info()->add_findings();
  finding.set_problem(std::move(problem));
  finding.set_remedy(std::move(remedy));
}

size_t CountLocalAgents() {
  size_t count = 0;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc", ignored)) {
    count += ReadFile(entry.path() / "comm").value_or("") == "samerig-agent\n";
  }
  return count;
}

// Examines this machine by running `samerig-agent --describe`, which needs no
// lab.
absl::StatusOr<v1::Machine> ThisMachine() {
  const std::string agent = InstallPrefix() / "bin/samerig-agent";
  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  const absl::StatusOr<pid_t> pid =
      Spawn({.argv = {agent, "--describe", "--log-level", "error"},
             .descriptors = {kNullDevice, output.get(), 2}});
  v1::Machine machine;
  if (!pid.ok() || AwaitChild(*pid, [] {}).value_or(1) != 0 ||
      !machine.mutable_info()->ParseFromString(
          ReadMemoryFile(output).value_or(""))) {
    return absl::InternalError(absl::StrCat(
        agent,
        " could not examine this machine; install it, or name a machine of "
        "your lab: samerig doctor MACHINE"));
  }
  machine.set_name(machine.info().fingerprint().host());
  if (const size_t agents = CountLocalAgents(); agents > 1) {
    AddFinding(machine,
               absl::StrCat(agents,
                            " agents share this host, and their jobs slow "
                            "each other"),
               "pgrep -a samerig-agent  # then stop all but one");
  }
  return machine;
}

void AddNeighbours(const v1::ListMachinesResponse& all, v1::Machine& machine) {
  std::vector<std::string> names;
  std::vector<std::string> commands;
  for (const v1::Machine& other : all.machines()) {
    if (other.name() != machine.name() &&
        other.info().host_id() == machine.info().host_id() &&
        other.state() != v1::Machine::STATE_OFFLINE &&
        other.state() != v1::Machine::STATE_DRAINED) {
      names.push_back(other.name());
      commands.push_back("samerig drain " + ShellQuote(other.name()));
    }
  }
  if (names.empty()) return;
  AddFinding(
      machine,
      absl::StrCat("it shares its host with ", absl::StrJoin(names, ", "),
                   ", and their jobs slow each other"),
      absl::StrJoin(commands, "; "));
}

absl::StatusOr<v1::Machine> NamedMachine(Context& context,
                                         const std::string& name) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  // Ask by name first, so that the lab itself explains an unknown name.
  v1::ListMachinesRequest request;
  request.set_name(ValidUtf8(name));
  ASSIGN_OR_RETURN(const v1::ListMachinesResponse one,
                   lab->Call(&v1::LabService::Stub::ListMachines, request));
  if (one.machines().empty()) {
    return absl::NotFoundError(absl::StrCat("no machine is named ", Quote(name),
                                            "; see `samerig machines`"));
  }
  ASSIGN_OR_RETURN(const v1::ListMachinesResponse all,
                   lab->Call(&v1::LabService::Stub::ListMachines,
                             v1::ListMachinesRequest()));
  v1::Machine machine = one.machines(0);
  AddNeighbours(all, machine);
  if (machine.state() == v1::Machine::STATE_OFFLINE &&
      lab->local() == nullptr) {
    AddFinding(
        machine,
        absl::StrCat("its agent is offline, so these findings date from ",
                     FormatTime(machine.last_seen_ms())),
        "sudo systemctl restart samerig-agent");
  }
  return machine;
}

std::string RemedyForGap(const std::string& gap) {
  if (const size_t command = gap.find("chmod "); command != std::string::npos) {
    return "sudo " + gap.substr(command);
  }
  for (const char* flag : {"--isolation", "--job-user"}) {
    if (absl::StrContains(gap, flag)) {
      return absl::StrCat("samerig-agent ...  # without ", flag);
    }
  }
  if (absl::StrContains(gap, "AppArmor")) {
    return "sudo cp /usr/share/samerig/apparmor/samerig-launcher "
           "/etc/apparmor.d && sudo systemctl reload apparmor  # the copy must "
           "name the path of your samerig-launcher";
  }
  if (absl::StrContains(gap, "temporary folder is hidden")) {
    return "samerig-agent --data DIR --token-file FILE ...  # outside /tmp";
  }
  if (absl::StrContains(gap, "ext4")) {
    return "samerig-agent --data DIR ...  # with DIR on ext4 or XFS";
  }
  if (absl::StrContains(gap, "needs Linux")) {
    return "uname -r  # then upgrade the kernel";
  }
  if (absl::StrContains(gap, "network: private")) {
    return "sudo sysctl user.max_net_namespaces=1000";
  }
  return "sudo systemd-run -p Delegate=yes samerig-agent ...";
}

void AddAgentFindings(v1::Machine& machine) {
  const v1::MachineInfo& info = machine.info();
  if (!info.blocked().empty()) {
    AddFinding(machine, "it takes no work: " + info.blocked(),
               "df -h  # then free space; the agent resumes by itself");
  }
  for (const std::string& gap : info.fingerprint().isolation_gaps()) {
    AddFinding(machine, "isolation: " + gap, RemedyForGap(gap));
  }
}

void PrintFindings(const v1::Machine& machine, const std::string& isolation) {
  const v1::MachineInfo& info = machine.info();
  const size_t count = info.findings_size();
  Print(absl::StrCat(
      Printable(machine.name()), ": ",
      Count(std::max(info.devices_size(), 1) - 1, "GPU"), ", ",
      isolation.empty() ? "unknown" : isolation, " isolation, ",
      count == 0 ? "nothing that hurts measurements" : Count(count, "finding"),
      "\n"));
  for (const v1::Finding& finding : info.findings()) {
    Print(absl::StrCat(
        "\n",
        report::Paint(Printable(finding.problem()), Tone::kWarning, UseColor()),
        "\n", report::Indent(finding.remedy(), "    ")));
  }
}

absl::StatusOr<int> Doctor(Context& context, const std::string& name,
                           bool strict) {
  ASSIGN_OR_RETURN(v1::Machine machine,
                   name.empty() ? ThisMachine() : NamedMachine(context, name));
  AddAgentFindings(machine);
  const std::string isolation =
      report::Word(machine.info().fingerprint().isolation());
  if (context.json()) {
    PrintJson(Json::Object({{"machine", machine.name()},
                            {"isolation", isolation},
                            {"findings", Json::List(machine.info().findings(),
                                                    report::FindingJson)}}));
  } else {
    PrintFindings(machine, isolation);
  }
  return strict && !machine.info().findings().empty() ? 1 : 0;
}

}  // namespace

Action DefineDoctor(flags::Command& command) {
  auto name = std::make_shared<std::string>();
  command.details =
      "With no MACHINE it examines this one, and needs no lab. Each finding "
      "comes with the command that mends it. Nothing is changed.";
  DefineMachineName(command, name.get());
  auto strict = std::make_shared<bool>();
  command.Switch("--strict", "Exit 1 if there is any finding.", strict.get());
  command.Example("samerig doctor");
  command.Example("samerig doctor rack1 --json");
  return [name, strict](Context& context) {
    return Doctor(context, *name, *strict);
  };
}

}  // namespace samerig::cli
