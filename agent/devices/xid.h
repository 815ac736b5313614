// What NVIDIA's Xid errors mean, and which cards they have left unusable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/devices/options.h"
#include "agent/devices/protocol/probe.pb.h"

namespace samerig::devices {

enum class XidEffect {
  // The program's own fault, or an event that needs no action.
  kNone,
  // It spoiled the launch.
  kFault,
  // The GPU is not to be trusted until it is reset.
  kNeedsReset,
};

// By the immediate action in NVIDIA's Xid catalog.
XidEffect EffectOf(uint32_t xid);

// The cards that await a reset. Such a card still passes a probe, so the list
// is kept on disk until the next boot, and outlasts the agent. Not thread-safe.
class PendingResets {
 public:
  explicit PendingResets(const Options& options);

  std::optional<uint32_t> XidOf(const std::string& card) const;
  void Add(const std::string& card, uint32_t xid);
  void Remove(const std::string& card);
  void Clear();

 private:
  void Save() const;

  Path file_;
  wire::Resets resets_;
};

}  // namespace samerig::devices
