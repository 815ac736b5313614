// One gRPC stream: in order, but delayed, with repeats, and liable to break.
#pragma once

#include <functional>

#include "coordinator/service/state/effects.h"
#include "tests/sim/world.h"

namespace samerig::sim {

// One direction of a stream.
class Pipe {
 public:
  explicit Pipe(World& world) : world_(world) {}

  // Calls `arrive` after a delay, and sometimes twice. `arrive` must own a
  // reference that keeps this pipe alive.
  void Send(const std::function<void()>& arrive) {
    for (int copies = world_.OneIn(20) ? 2 : 1; copies > 0; --copies) {
      const absl::Duration delay = world_.Upto(
          world_.OneIn(50) ? absl::Seconds(3) : absl::Milliseconds(20));
      busy_until_ = std::max(busy_until_, world_.now() + delay);
      world_.At(busy_until_, [this, arrive] {
        if (!cut_) arrive();
      });
    }
  }
  // What is sent from now on arrives no sooner than `time`.
  void Stall(absl::Duration time) { busy_until_ = std::max(busy_until_, time); }
  // Nothing more arrives, and neither end is told.
  void Cut() { cut_ = true; }

 private:
  World& world_;
  absl::Duration busy_until_;
  bool cut_ = false;
};

struct Stream {
  explicit Stream(World& world) : up(world), down(world) {}

  Pipe up;
  Pipe down;
  // The agent's end.
  std::function<void(const v1::SessionResponse&)> on_response;
  std::function<void(const absl::Status&)> on_close;
  // The coordinator's end: 0 until it is accepted.
  state::SessionId session = 0;
};

}  // namespace samerig::sim
