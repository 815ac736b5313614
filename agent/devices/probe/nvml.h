// The part of NVML's binary interface that we use. Its header is not packaged
// for Debian. Symbols are named with their version, since layouts differ.
#pragma once

#include <cstdint>

namespace samerig::devices::nvml {

using Result = int;
inline constexpr Result kSuccess = 0;
inline constexpr Result kInvalidArgument = 2;
inline constexpr Result kNotSupported = 3;
inline constexpr Result kNoPermission = 4;
inline constexpr Result kNotFound = 6;
inline constexpr Result kInsufficientSize = 7;
inline constexpr Result kTimeout = 10;
inline constexpr Result kFunctionNotFound = 13;
inline constexpr Result kGpuLost = 15;
inline constexpr Result kResetRequired = 16;
inline constexpr Result kBlockedBySystem = 17;
inline constexpr Result kUnknown = 999;

using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;

inline constexpr int kGraphicsClock = 0;
// In place of a clock to lock to: the one that the card holds at full power.
inline constexpr unsigned kTdpClock = 0xFFFFFF01;
inline constexpr int kDieSensor = 0;
inline constexpr uint64_t kDoubleBitEccEvent = 0x2;
inline constexpr uint64_t kXidEvent = 0x8;
inline constexpr uint64_t kIdleReason = 0x1;
inline constexpr unsigned kNoInstance = 0xFFFFFFFF;

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  char bus_id[32];
};

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

// In this file, `release` is a driver version as NvidiaRelease gives it.

// The size of an entry of a process list, in 32-bit words. The first word is
// the pid. In some releases version 3 of the list has an extra field.
constexpr unsigned ProcessWords(int version, int release) {
  return version == 3 && release >= 535'043 && release <= 535'086 ? 8 : 6;
}

struct Event {
  Device device;
  uint64_t type;
  uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  int64_t timestamp;
  int64_t latency_us;
  int value_type;
  Result result;
  uint64_t value;
};

struct Temperature {
  // The size, and the version in the top byte.
  unsigned version = 12U | 1U << 24;
  int sensor = kDieSensor;
  int celsius = 0;
};

// A cause of low clocks, by its bit in the mask and its counter's field, if
// any.
struct Reason {
  const char* name;
  uint64_t bit;
  unsigned field;
};
inline constexpr Reason kReasons[] = {
    {"application_clocks", 0x2, 0},  {"power_cap", 0x4, 74},
    {"hardware_slowdown", 0x8, 0},   {"sync_boost", 0x10, 76},
    {"software_thermal", 0x20, 269}, {"hardware_thermal", 0x40, 270},
    {"power_brake", 0x80, 271},      {"display_clocks", 0x100, 0}};

// Maps a field's number in the newest drivers to its number in `release`, or to
// 0 if that release lacks the field. Two driver branches use these numbers for
// other values, and keep these fields under other numbers.
constexpr unsigned FieldIn(int release, unsigned field) {
  if (field < 269 || release >= 580'082) return field;
  return release >= 575'000 ? field - 269 + 251 : 0;
}

inline constexpr unsigned kRecoveryField = 230;
inline constexpr int kFirstReleaseWithRecovery = 565'000;

}  // namespace samerig::devices::nvml
