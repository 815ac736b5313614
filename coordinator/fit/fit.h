// Decides whether one machine can run one job. Placement and the explanation
// shown to users both call these functions, so they agree.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "samerig/v1/machine.pb.h"

namespace samerig::schedule {

inline constexpr char kCpuDevice[] = "cpu";

// What a job asks of a machine. Jobs with equal demands are placed alike.
struct Demand {
  static Demand Of(const v1::JobSpec& job);

  // Equal for equal demands.
  std::string Key() const;
  // "2 GPUs with gpu.vendor=nvidia".
  std::string Describe() const;
  // Whether the job needs a whole machine or several GPUs. On a machine that
  // runs one job on each GPU, it may have to wait for several jobs to end.
  bool spans_devices() const { return !gpu || devices > 1; }

  std::vector<v1::Need> needs;
  bool gpu = false;
  size_t devices = 1;
  v1::Isolation isolation = v1::ISOLATION_UNSPECIFIED;
  // If not empty, the only device models that the job may use. A batch runs all
  // jobs of one target on the same model.
  std::vector<std::string> models;
  // The machine and devices on which the job met a fault, and which it avoids.
  // With no devices listed, it avoids the whole machine.
  std::string faulty_machine;
  std::vector<std::string> faulty_devices;
  // The Slurm pools whose time limit is too short for the job.
  std::vector<std::string> pools_too_short;
};

// A machine, or the machines that a pool could start.
struct Host {
  std::string name;
  v1::MachineInfo info;
  // These override the labels of the machine and of its devices.
  std::map<std::string, std::string> admin_labels;
  // The pool that it belongs to or stands for, if any.
  std::string pool;
  // The host represents machines that a pool could start, so it is never given
  // a job. Its devices that have no model match any model.
  bool prospective = false;
  // If not empty, why it takes no work for now: "is offline".
  std::string closed;
  // For a pool, what it is doing: "has 2 of 4 nodes".
  std::string status;
};

// Each device in use, and what uses it: "b3 gemm/256".
using Occupancy = std::map<std::string, std::string>;

// How soon a host could run a job, from best to worst.
enum class Fit {
  kNow,
  // Once other jobs have ended.
  kBusy,
  // Once the machine or a device is back in service.
  kUnavailable,
  kNever,
};

// The indexes of the host's devices that could ever serve `demand`. With none,
// `why` (if given) says what is amiss.
std::vector<int> MatchDevices(const Demand& demand, const Host& host,
                              std::string* why = nullptr);

struct DeviceFit {
  Fit fit = Fit::kNever;
  // With kNow, indexes of devices of one model.
  std::vector<int> devices;
};

// Returns how soon `host` could run the job and, if it can now, on which
// devices. `matched` is from MatchDevices(), and is not empty. Unless the fit
// is kNow, `why` (if given) says what is in the way.
DeviceFit FindDeviceFit(const Demand& demand, const Host& host,
                        const std::vector<int>& matched,
                        const Occupancy& occupancy, std::string* why = nullptr);

}  // namespace samerig::schedule
