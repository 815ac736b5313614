#include "coordinator/report/formats.h"

#include <algorithm>

namespace samerig::report {
namespace {

const std::vector<Format>& Formats() {
  static const std::vector<Format> kFormats = {
      {"table", RenderTable},
      {"json", RenderJson},
  };
  return kFormats;
}

}  // namespace

const Format* FindFormat(const std::string& name) {
  const auto format = std::ranges::find(Formats(), name, &Format::name);
  return format == Formats().end() ? nullptr : &*format;
}

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const Format& format : Formats()) names.push_back(format.name);
  return names;
}

}  // namespace samerig::report
