#include "coordinator/report/lab_json.h"

#include <algorithm>

#include "common/base/ids.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/names.h"

namespace samerig::report {
namespace {

Json DeviceJson(const v1::Machine& machine, const v1::Device& device) {
  const v1::Calibration* calibration = CalibrationOf(machine, device);
  return Json::Object(
      {{"id", device.id()},
       {"model", device.model()},
       {"driver", device.driver()},
       {"labels", Json::Map(device.labels())},
       {"pci_address", device.pci_address()},
       {"numa_node", Json::If(device.has_numa_node(), device.numa_node())},
       {"health", Health(device)},
       {"reason", device.reason()},
       {"noise", calibration ? Json(calibration->noise()) : Json()},
       {"calibrated", Json::Time(calibration ? calibration->time_ms() : 0)}});
}

Json WorkJson(const v1::Machine::Work& work) {
  return Json::Object({{"batch", BatchName(work.batch())},
                       {"job", work.name()},
                       {"devices", Json::List(work.devices())}});
}

}  // namespace

std::map<std::string, std::string> LabelsOf(const v1::Machine& machine) {
  std::map<std::string, std::string> labels(machine.admin_labels().begin(),
                                            machine.admin_labels().end());
  labels.insert(machine.info().labels().begin(), machine.info().labels().end());
  return labels;
}

std::string Health(const v1::Device& device) {
  return device.health() == v1::Device::HEALTH_UNSPECIFIED
             ? "ok"
             : Word(device.health());
}

const v1::Calibration* CalibrationOf(const v1::Machine& machine,
                                     const v1::Device& device) {
  const auto found = std::ranges::find(machine.calibrations(), device.id(),
                                       &v1::Calibration::device);
  return found == machine.calibrations().end() ? nullptr : &*found;
}

Json MachineJson(const v1::Machine& machine) {
  const v1::MachineInfo& info = machine.info();
  return Json::Object(
      {{"name", machine.name()},
       {"state", Word(machine.state())},
       {"labels", Json::Map(LabelsOf(machine))},
       {"devices", Json::List(info.devices(),
                              [&](const v1::Device& device) {
                                return DeviceJson(machine, device);
                              })},
       {"work", Json::List(machine.work(), WorkJson)},
       {"drain_reason",
        Json::If(machine.has_drain_reason(), machine.drain_reason())},
       {"blocked", Json::If(!info.blocked().empty(), info.blocked())},
       {"last_seen", Json::Time(machine.last_seen_ms())},
       {"pool", Json::If(!machine.pool().empty(), machine.pool())},
       {"version", info.agent_version()},
       {"job_per_gpu", info.job_per_gpu()},
       {"fingerprint", FingerprintJson(info.fingerprint())},
       {"findings", Json::List(info.findings(), FindingJson)}});
}

Json WaitingJson(const v1::Waiting& waiting) {
  return Json::Object(
      {{"batch", BatchName(waiting.batch())},
       {"target", waiting.target()},
       {"count", waiting.count()},
       {"jobs", Json::List(waiting.jobs())},
       {"summary", waiting.summary()},
       {"unschedulable", waiting.unschedulable()},
       {"machines",
        Json::List(waiting.machines(), [](const v1::Waiting::PassedOver& over) {
          return Json::Object(
              {{"machine", over.machine()}, {"reason", over.reason()}});
        })}});
}

}  // namespace samerig::report
