// A machine made of a written sysfs tree and fake vendor libraries.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/devices/machine.h"
#include "tests/support/testing.h"

namespace samerig::devices {

using Files = std::map<std::string, std::string>;

// A process that belongs to no job, and lives as long as this object.
class Bystander {
 public:
  explicit Bystander(const std::string& name = "sleep");
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander();

  std::string pid() const { return std::to_string(pid_); }
  bool Alive() const;

 private:
  pid_t pid_ = 0;
};

// Describes the Intel variables that a job gets from `lease` if it sets `own`
// itself. The form is "HIERARCHY MASK MASK_IF_DENIED", followed by each of the
// job's variables that was overridden.
std::string SelectionOf(const Lease& lease, const Files& own);

class MachineRig : public testing::Test {
 protected:
  MachineRig();
  ~MachineRig() override;

  // Sets an environment variable until the test ends.
  void SetEnv(const std::string& name, const std::string& value);
  // Paths are relative to `root_`, which is both the machine's system root and
  // the folder that the fake libraries read.
  void Put(const Path& file, const std::string& text) const;
  void Put(const Path& folder, const Files& files) const;
  std::string Get(const Path& file) const;
  void Remove(const Path& path) const;

  // Adds a T4 named GPU-`name`, as the folder nvidia/`index`.
  void AddNvidia(int index, const std::string& name, const std::string& pci,
                 int minor) const;
  // Adds sys/class/drm/card`number` and its device nodes.
  void AddDrmCard(int number, const std::string& pci,
                  const std::string& driver) const;
  // Adds a DRM card that Level Zero lists, as the folder intel/`number`.
  void AddIntel(int number, const std::string& pci,
                const std::string& driver) const;

  // Makes the fake /proc show that `process` has dev/dri/`node` open.
  void AddClient(const Bystander& process, const std::string& node,
                 const std::string& fdinfo) const;

  // Opens the machine anew and refreshes it.
  void Start();
  v1::Device Device(const std::string& id) const;
  std::vector<std::string> GpuIds() const;
  // Every finding, as "problem => remedy" lines.
  std::string Findings() const;
  std::unique_ptr<Lease> Acquire(const std::vector<std::string>& ids) const;
  // The paths of `nodes` relative to dev/, joined by spaces.
  std::string Names(const std::vector<Path>& nodes) const;

  TempFolder root_;
  Options options_;
  std::unique_ptr<Machine> machine_;

 private:
  std::vector<std::string> variables_;
};

}  // namespace samerig::devices
