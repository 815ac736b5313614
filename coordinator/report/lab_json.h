// Machines and the queue, as the command line and the dashboard give them.
#pragma once

#include <map>
#include <string>

#include "common/json/json.h"
#include "samerig/v1/batch.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::report {

// The machine's labels, with the admin's overriding the agent's, as in
// placement.
std::map<std::string, std::string> LabelsOf(const v1::Machine& machine);
// "ok", "busy" or "quarantined".
std::string Health(const v1::Device& device);
// Null if there is none.
const v1::Calibration* CalibrationOf(const v1::Machine& machine,
                                     const v1::Device& device);

Json MachineJson(const v1::Machine& machine);
Json WaitingJson(const v1::Waiting& waiting);

}  // namespace samerig::report
