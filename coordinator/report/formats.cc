#include "coordinator/report/formats.h"

#include <algorithm>

namespace samerig::report {
namespace {

const std::vector<Format>& Formats() {
  static const std::vector<Format> kFormats = {
      {"table", RenderTable},
      {"json", RenderJson},
      {"markdown", RenderMarkdown},
      {"markdown-full", RenderFullMarkdown},
      {.name = "html", .render = RenderHtml, .needs_blocks = true},
      {"junit", RenderJunit},
      {"csv", RenderCsv},
      {"bmf", RenderBmf},
      {"bmf-v1", RenderBmfV1},
      {.name = "github-benchmark",
       .render = RenderGithubSmaller,
       .caveat = GithubSmallerCaveat},
      {"github-benchmark-bigger", RenderGithubBigger},
      {"sycl", RenderSycl},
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
