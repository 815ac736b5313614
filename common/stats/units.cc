#include "common/stats/units.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <vector>

#include "common/base/text.h"
#include "common/base/time_units.h"

namespace samerig::stats {
namespace {

enum class Kind { kTime, kSize, kEnergy, kPower, kFrequency, kFlops };

// A ladder is a family of units, such as B, KiB and MiB. A value is rescaled
// for display only within its ladder.
enum class Ladder { kNone, kDecimal, kBinary };

struct Unit {
  absl::string_view name;
  Kind kind;
  double size;
  Ladder ladder;
  // Other spellings, in any letter case.
  absl::string_view also;
};

// Each ladder is in rising order.
constexpr Unit kUnitsBesidesTime[] = {
    {"B", Kind::kSize, 1, Ladder::kDecimal, "byte bytes"},
    {"kB", Kind::kSize, 1e3, Ladder::kDecimal, "kbytes kilobytes"},
    {"KB", Kind::kSize, 1e3, Ladder::kNone, ""},
    {"MB", Kind::kSize, 1e6, Ladder::kDecimal, "mbytes megabytes"},
    {"GB", Kind::kSize, 1e9, Ladder::kDecimal, "gbytes gigabytes"},
    {"TB", Kind::kSize, 1e12, Ladder::kDecimal, "tbytes terabytes"},
    {"B", Kind::kSize, 1, Ladder::kBinary, ""},
    {"KiB", Kind::kSize, 0x1p10, Ladder::kBinary, ""},
    {"MiB", Kind::kSize, 0x1p20, Ladder::kBinary, ""},
    {"GiB", Kind::kSize, 0x1p30, Ladder::kBinary, ""},
    {"TiB", Kind::kSize, 0x1p40, Ladder::kBinary, ""},
    {"uJ", Kind::kEnergy, 1, Ladder::kDecimal, "\u03bcJ \u00b5J"},
    {"mJ", Kind::kEnergy, 1e3, Ladder::kDecimal, ""},
    {"J", Kind::kEnergy, 1e6, Ladder::kDecimal, "joule joules"},
    {"kJ", Kind::kEnergy, 1e9, Ladder::kDecimal, ""},
    {"mW", Kind::kPower, 1, Ladder::kDecimal, ""},
    {"W", Kind::kPower, 1e3, Ladder::kDecimal, "watt watts"},
    {"kW", Kind::kPower, 1e6, Ladder::kDecimal, ""},
    {"Hz", Kind::kFrequency, 1, Ladder::kDecimal, ""},
    {"kHz", Kind::kFrequency, 1e3, Ladder::kDecimal, ""},
    {"MHz", Kind::kFrequency, 1e6, Ladder::kDecimal, ""},
    {"GHz", Kind::kFrequency, 1e9, Ladder::kDecimal, ""},
    {"FLOPS", Kind::kFlops, 1, Ladder::kDecimal, "flops flop/s"},
    {"kFLOPS", Kind::kFlops, 1e3, Ladder::kDecimal, "kflops kflop/s"},
    {"MFLOPS", Kind::kFlops, 1e6, Ladder::kDecimal, "mflops mflop/s"},
    {"GFLOPS", Kind::kFlops, 1e9, Ladder::kDecimal, "gflops gflop/s"},
    {"TFLOPS", Kind::kFlops, 1e12, Ladder::kDecimal, "tflops tflop/s"},
};

const std::vector<Unit>& Units() {
  static const std::vector<Unit> units = [] {
    std::vector<Unit> all;
    for (const TimeUnit& time : kTimeUnits) {
      if (time.name.empty()) continue;
      const bool shown = time.nanoseconds >= 1 && time.nanoseconds <= 1e9;
      all.push_back({time.name, Kind::kTime, time.nanoseconds,
                     shown ? Ladder::kDecimal : Ladder::kNone, time.also});
    }
    absl::c_copy(kUnitsBesidesTime, std::back_inserter(all));
    return all;
  }();
  return units;
}

// Rates that convert to nothing else, in lower case.
constexpr absl::string_view kRates[] = {"fps",   "qps",  "rps",  "tps",
                                        "iops",  "mops", "gops", "tops",
                                        "giops", "gbps", "mbps", "mips"};

const Unit* Find(absl::string_view text) {
  if (text.empty()) return nullptr;
  for (const Unit& unit : Units()) {
    if (text == unit.name) return &unit;
  }
  for (const Unit& unit : Units()) {
    for (absl::string_view other : absl::StrSplit(unit.also, ' ')) {
      if (absl::EqualsIgnoreCase(text, other)) return &unit;
    }
  }
  return nullptr;
}

// One side of a unit's slash.
struct Term {
  explicit Term(absl::string_view text = "")
      : name(absl::StripAsciiWhitespace(text)), known(Find(name)) {
    if (known != nullptr) name = known->name;
  }
  double size() const { return known != nullptr ? known->size : 1; }
  bool Like(const Term& other) const {
    return known != nullptr && other.known != nullptr
               ? known->kind == other.known->kind
               : name == other.name;
  }

  absl::string_view name;
  const Unit* known;
};

struct Quotient {
  explicit Quotient(absl::string_view text) : top(text) {
    const size_t slash = text.find('/');
    if (top.known != nullptr || slash == absl::string_view::npos) return;
    const Term below(text.substr(slash + 1));
    if (below.name.empty()) return;
    top = Term(text.substr(0, slash));
    bottom = below;
  }
  std::string With(absl::string_view numerator) const {
    return absl::StrCat(numerator, bottom.name.empty() ? "" : "/", bottom.name);
  }

  Term top;
  Term bottom;
};

}  // namespace

std::string NormalUnit(absl::string_view unit) {
  const Quotient parts(unit);
  if (parts.top.known == nullptr)
    return std::string(absl::StripAsciiWhitespace(unit));
  return parts.With(parts.top.name);
}

absl::StatusOr<double> ConvertUnit(double value, absl::string_view from,
                                   absl::string_view to) {
  if (from == to) return value;
  const Quotient source(from);
  const Quotient target(to);
  if (!source.top.Like(target.top) || !source.bottom.Like(target.bottom)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the unit ", Quote(from), " does not convert to ", Quote(to)));
  }
  const double factor = (source.top.size() / target.top.size()) *
                        (target.bottom.size() / source.bottom.size());
  if (factor == 1) return value;
  // Rounded to the digits that a double holds, so that 1.01 ms ties 1010 us.
  double converted = 0;
  if (!absl::SimpleAtod(absl::StrFormat("%.15g", value * factor), &converted) ||
      !std::isfinite(converted)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%g %s is too large to give in %s", value, Quote(from), Quote(to)));
  }
  return converted;
}

bool IsTimeOrRate(absl::string_view unit) {
  const Quotient parts(unit);
  const auto is = [](const Term& term, Kind kind) {
    return term.known != nullptr && term.known->kind == kind;
  };
  const bool per_second =
      absl::c_linear_search(kRates, absl::AsciiStrToLower(parts.top.name));
  return is(parts.top, Kind::kTime) || is(parts.bottom, Kind::kTime) ||
         is(parts.top, Kind::kFlops) || is(parts.top, Kind::kFrequency) ||
         per_second;
}

std::string ReadableUnit(double value, absl::string_view unit) {
  const Quotient parts(unit);
  const Unit* given = parts.top.known;
  if (given == nullptr || value == 0) return parts.With(parts.top.name);
  // Memory is counted in powers of two, and bandwidth in powers of ten.
  const bool binary = given->ladder == Ladder::kBinary ||
                      (given->name == "B" && parts.bottom.name.empty());
  const Ladder ladder = binary ? Ladder::kBinary : Ladder::kDecimal;
  // What rounds to 1000 is shown as 1 of the next unit.
  const double size = std::abs(value) * given->size * 1.00005;
  const Unit* best = nullptr;
  for (const Unit& rung : Units()) {
    if (rung.kind != given->kind || rung.ladder != ladder) continue;
    if (best == nullptr || rung.size <= size) best = &rung;
  }
  return parts.With(best->name);
}

std::string FormatNumber(double value) {
  if (value == 0) return "0";
  const double size = std::abs(value);
  return size >= 1000 && size < 1e15 ? absl::StrFormat("%.0f", value)
                                     : absl::StrFormat("%.4g", value);
}

std::string FormatValue(double value, absl::string_view unit) {
  return FormatValue(value, unit, value);
}

std::string FormatValue(double value, absl::string_view unit, double like) {
  std::string shown = ReadableUnit(like, unit);
  const absl::StatusOr<double> converted = ConvertUnit(value, unit, shown);
  if (!converted.ok()) shown = NormalUnit(unit);
  return absl::StrCat(FormatNumber(converted.value_or(value)),
                      shown.empty() ? "" : " ", shown);
}

std::string FormatChange(double change) {
  const double percent = 100 * change;
  const double size = std::abs(percent);
  if (size < 0.005) return "+0.00%";
  if (size >= 1e9) return absl::StrFormat("%+.3g%%", percent);
  const int decimals = size < 9.995 ? 2 : size < 99.95 ? 1 : 0;
  return absl::StrFormat("%+.*f%%", decimals, percent);
}

}  // namespace samerig::stats
