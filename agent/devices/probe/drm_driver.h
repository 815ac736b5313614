#pragma once

#include <string>
#include <vector>

#include "agent/devices/probe/driver.h"

namespace samerig::devices {

// For cards that a runtime names and the kernel watches. Reading through sysfs
// keeps the GPU closed, and needs no Sysman, which starts differently on i915
// and xe. A card's id is its PCI address, where it has one.
class DrmDriver : public Driver {
 public:
  explicit DrmDriver(Path root) : root_(std::move(root)) {}

  // Adds nodes and clock settings to what List says of the card.
  absl::StatusOr<std::vector<wire::Gpu>> Inspect(
      const std::string& id) override;
  wire::Reading Read(const std::string& id, bool with_processes) override;
  absl::Status Set(const std::string& file, const std::string& value) override;

 protected:
  const Path& root() const { return root_; }
  // sys/class/drm/cardN, or empty.
  Path CardFolder(const std::string& pci_address) const;

 private:
  void ReadClients(const std::string& pci_address, const Path& card,
                   wire::Reading& reading) const;

  const Path root_;
  // The cards that were found in sysfs by an earlier Read.
  std::vector<std::string> seen_;
};

}  // namespace samerig::devices
