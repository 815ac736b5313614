#pragma once

#include <string>
#include <vector>

#include "agent/devices/probe/driver.h"

namespace samerig::devices {

// A base for drivers that list cards through a runtime, and read them through
// sysfs. That keeps the GPU closed, and needs no Level Zero Sysman, which
// starts differently on i915 and xe. A card's id is its PCI address, where it
// has one.
class DrmDriver : public Driver {
 public:
  explicit DrmDriver(const wire::Request& request)
      : root_(request.root()), hang_folder_(request.hang_folder()) {}

  // Adds nodes and clock settings to what List says of the card.
  absl::StatusOr<std::vector<wire::Gpu>> Inspect(
      const std::string& id) override;
  wire::Reading Read(const std::string& id, bool with_processes) override;
  absl::Status Set(const std::string& file, const std::string& value) override;

 protected:
  const Path& root() const { return root_; }
  // Numbers Intel's cards and their tiles, in the order given.
  static void NumberIntelCards(std::vector<wire::Gpu>& cards);

 private:
  void ReadClients(const std::string& pci_address, const Path& card,
                   wire::Reading& reading) const;

  const Path root_;
  const Path hang_folder_;
  // The cards that were found in sysfs by an earlier Read.
  std::vector<std::string> seen_;
};

}  // namespace samerig::devices
