#include "coordinator/client/submit/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/formats.h"

namespace samerig::cli {
namespace {

absl::Status AddFile(const std::string& text, OutputFlags& flags) {
  const size_t equals = text.find('=');
  const std::string format = absl::AsciiStrToLower(text.substr(0, equals));
  if (equals == std::string::npos || report::FindFormat(format) == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is not FORMAT=FILE, with one of ",
                     absl::StrJoin(report::FormatNames(), ", ")));
  }
  const Path path = text.substr(equals + 1);
  if (std::ranges::count(flags.files, path, &OutputFlags::File::path) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(path.string()),
                     " is named twice; give each format its own file"));
  }
  flags.files.push_back({format, path});
  return CheckWritable(path);
}

}  // namespace

absl::Status CheckWritable(const Path& path) {
  std::error_code error;
  if (!path.has_filename() || std::filesystem::is_directory(path, error)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(path.string()), " is not the name of a file"));
  }
  const Path existing =
      std::filesystem::exists(path, error)
          ? path
          : std::filesystem::absolute(path, error).parent_path() / ".";
  if (access(existing.c_str(), W_OK) == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      ErrnoError("cannot write " + Quote(path.string())).message());
}

void DefineOutput(flags::Command& command, OutputFlags* flags) {
  command.Choice("--format", "FORMAT", "What to print; a table by default.",
                 report::FormatNames(), &flags->format);
  command
      .Option(
          "--output", "FORMAT=FILE", "Also write the report to a file.",
          [flags](const std::string& text) { return AddFile(text, *flags); })
      .Repeated();
  command.Switch("--all",
                 "Show the wall time, CPU time and memory that do not gate.",
                 &flags->all);
}

absl::Status CheckOutput(const Context& context, const OutputFlags& flags) {
  if (!context.json() || flags.format.empty() || flags.format == "json")
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "--json and --format both choose what to print; for both, use --json "
      "--output ",
      flags.format, "=FILE"));
}

absl::StatusOr<int> OutputReport(const Context& context, LabClient& lab,
                                 uint64_t batch, const OutputFlags& flags) {
  const report::Format& printed = *report::FindFormat(
      context.json() ? "json"
                     : (flags.format.empty() ? "table" : flags.format));
  bool with_blocks = printed.needs_blocks;
  for (const OutputFlags::File& file : flags.files)
    with_blocks |= report::FindFormat(file.format)->needs_blocks;
  ASSIGN_OR_RETURN(const v1::Report fetched,
                   FetchReport(lab, batch, with_blocks));
  const report::Model model(fetched);
  const auto render = [&](const report::Format& format, bool color) {
    const std::string caveat =
        format.caveat != nullptr ? format.caveat(model) : "";
    if (!caveat.empty()) Note(caveat);
    return format.render(model, {.color = color, .all = flags.all});
  };
  // Files first, because a reader that closes the pipe ends this process.
  absl::Status written;
  for (const OutputFlags::File& file : flags.files) {
    written.Update(
        WriteFile(file.path, render(*report::FindFormat(file.format), false)));
  }
  Print(render(printed, UseColor()));
  if (!written.ok()) {
    return absl::DataLossError(
        absl::StrCat(written.message(), "; `samerig report ", BatchName(batch),
                     "` can write it again"));
  }
  return judge::ExitCode(fetched.batch().outcome());
}

}  // namespace samerig::cli
