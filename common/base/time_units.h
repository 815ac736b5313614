// The units of time, for typed durations and for measured values alike.
#pragma once

#include <absl/strings/string_view.h>

namespace samerig {

struct TimeUnit {
  absl::string_view name;
  double nanoseconds;
  // Other spellings, in any letter case, with spaces between them.
  absl::string_view also;
  // Spellings for a duration only: as a metric's unit, "m" may mean metres.
  absl::string_view in_durations;
};

// In rising order. Units with no name are for durations only, not for metrics.
inline constexpr TimeUnit kTimeUnits[] = {
    {"ps", 1e-3, "psec picoseconds", ""},
    {"ns", 1, "nsec nanosecond nanoseconds", ""},
    {"us", 1e3,
     "\u03bcs \u00b5s usec \u03bcsec \u00b5sec microsecond microseconds", ""},
    {"ms", 1e6, "msec millisecond milliseconds", ""},
    {"s", 1e9, "sec secs second seconds", ""},
    {"min", 60e9, "minute minutes", "m mins"},
    {"h", 3600e9, "hour hours", "hr"},
    {"", 86400e9, "", "d day days"},
    {"", 604800e9, "", "w week weeks"},
};

}  // namespace samerig
