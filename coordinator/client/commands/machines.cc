// samerig machines
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/report/lab_json.h"
#include "coordinator/report/names.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

using Labels = std::map<std::string, std::string>;
using report::CalibrationOf;
using report::Health;
using report::LabelsOf;
using report::Word;

// Why the whole machine takes no work.
std::string WhyUnavailable(const v1::Machine& machine) {
  std::vector<std::string> parts;
  if (machine.state() == v1::Machine::STATE_OFFLINE &&
      machine.last_seen_ms() != 0)
    parts.push_back("last seen " + FormatTime(machine.last_seen_ms()));
  if (!machine.drain_reason().empty()) parts.push_back(machine.drain_reason());
  if (!machine.info().blocked().empty())
    parts.push_back(machine.info().blocked());
  return absl::StrJoin(parts, "; ");
}

std::string Activity(const v1::Machine& machine, const v1::Device& device) {
  if (device.health() != v1::Device::HEALTH_UNSPECIFIED)
    return absl::StrCat(Health(device), ": ", device.reason());
  for (const v1::Machine::Work& work : machine.work()) {
    if (std::ranges::count(work.devices(), device.id()) != 0)
      return absl::StrCat(BatchName(work.batch()), " ", work.name());
  }
  return "";
}

// One row a device.
void AddRows(const v1::Machine& machine, TextTable& table) {
  std::vector<std::string> cells = {
      machine.name(), Word(machine.state()),
      Word(machine.info().fingerprint().isolation())};
  std::string hindrance = WhyUnavailable(machine);
  if (machine.info().devices().empty()) table.Add(cells);
  for (const v1::Device& device : machine.info().devices()) {
    const v1::Calibration* calibration = CalibrationOf(machine, device);
    const std::string activity = Activity(machine, device);
    const bool unavailable =
        !hindrance.empty() || device.health() != v1::Device::HEALTH_UNSPECIFIED;
    cells.insert(
        cells.end(),
        {device.id(), device.model(), device.driver(),
         calibration ? absl::StrFormat("%.2f%%", 100 * calibration->noise())
                     : "",
         absl::StrCat(hindrance,
                      hindrance.empty() || activity.empty() ? "" : "; ",
                      activity)});
    table.Add(std::exchange(cells, {"", "", ""}),
              unavailable ? Tone::kWarning : Tone::kPlain);
    hindrance.clear();
  }
}

void PrintDetails(const v1::Machine& machine) {
  const v1::MachineInfo& info = machine.info();
  const v1::Fingerprint& fingerprint = info.fingerprint();
  TextTable table({"", ""});
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) table.Add({name, value});
  };
  const auto add_labels = [&](const std::string& owner, const Labels& labels) {
    std::string name = owner;
    for (const auto& [key, value] : labels)
      add(std::exchange(name, ""), absl::StrCat(key, "=", value));
  };
  add("agent", info.agent_version());
  add("host", fingerprint.host());
  add("kernel", fingerprint.kernel());
  add("governor", fingerprint.governor());
  add("pool", machine.pool());
  add("jobs", info.job_per_gpu() ? "one a GPU" : "one at a time");
  for (const std::string& gap : fingerprint.isolation_gaps())
    add("isolation gap", gap);
  add_labels("labels", LabelsOf(machine));
  for (const v1::Device& device : info.devices())
    add_labels(device.id(), {device.labels().begin(), device.labels().end()});
  for (const v1::Finding& finding : info.findings()) {
    add("problem", finding.problem());
    add("  remedy", finding.remedy());
  }
  Print("\n");
  Print(table);
}

absl::StatusOr<int> Machines(Context& context, const std::string& name) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::ListMachinesRequest request;
  request.set_name(name);
  ASSIGN_OR_RETURN(const v1::ListMachinesResponse list,
                   lab->Call(&v1::LabService::Stub::ListMachines, request));
  TextTable table({"machine", "state", "isolation", "device", "model", "driver",
                   ">noise", ""});
  for (const v1::Machine& machine : list.machines()) AddRows(machine, table);
  Show(context,
       Json::Object(
           {{"machines", Json::List(list.machines(), report::MachineJson)}}),
       table,
       lab->local() != nullptr
           ? "No machines yet. This one joins at its first `samerig run`."
           : "No machines. Make a token with `samerig token create NAME --role "
             "agent`, and start samerig-agent with it.");
  if (!context.json() && !name.empty()) {
    for (const v1::Machine& machine : list.machines()) PrintDetails(machine);
  }
  return 0;
}

}  // namespace

Action DefineMachines(flags::Command& command) {
  auto name = std::make_shared<std::string>();
  DefineMachineName(command, name.get());
  command.Example("samerig machines");
  command.Example("samerig machines rack1 --json");
  return [name](Context& context) { return Machines(context, *name); };
}

}  // namespace samerig::cli
