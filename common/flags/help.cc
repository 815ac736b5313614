// --help and the manual page.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <CLI/App.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "common/base/install.h"
#include "common/flags/describe.h"

namespace samerig::flags {
namespace {

constexpr size_t kWidth = 80;

// Wraps `text` at kWidth, which older versions of CLI11 cannot do. The caller
// has already filled the first line up to column `indent`.
std::string Wrap(absl::string_view text, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kWidth;
      wrapped += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    absl::StrAppend(&wrapped, word);
    column += word.size();
  }
  return wrapped + "\n";
}

std::vector<std::string> Paragraphs(const Command& command) {
  return absl::StrSplit(command.app->get_description() + "\n" + command.details,
                        '\n', absl::SkipEmpty());
}

std::string Roff(absl::string_view text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"\n", "\n\\&"}});
}

bool IsVisibleOption(const CLI::Option& option) {
  return option.nonpositional() && !option.get_group().empty();
}

// CLI11 makes the usage line and the headed lists. This writes their rows, as
// two columns or in roff.
class Layout : public CLI::Formatter {
 public:
  enum Medium { kTerminal, kRoff };

  explicit Layout(Medium medium) : medium_(medium) {
    label("Positionals", "Arguments");
    label("POSITIONALS", "Arguments");
    label("SUBCOMMAND", "COMMAND");
  }

  std::string Usage(const Command& command) const {
    const std::string line = make_usage(command.app.get(), "");
    return absl::StrCat(
        command.FullName(),
        absl::StripPrefix(absl::StripAsciiWhitespace(line), "Usage:"),
        command.trailing.values ? " [-- " + command.trailing.name + "...]"
                                : "");
  }

  std::string Lists(const Command& command) const {
    const CLI::App* app = command.app.get();
    std::string text = make_subcommands(app, CLI::AppFormatMode::Normal) +
                       make_positionals(app);
    if (command.trailing.values)
      text += Row("-- " + command.trailing.name, command.trailing.help);
    // Newer versions of CLI11 list the parents' options too.
    const auto own = [above = app->get_parent()](const CLI::Option* option) {
      return IsVisibleOption(*option) &&
             (!above || !std::ranges::count(above->get_options(), option));
    };
    text += make_group("Options", false, app->get_options(own));
    std::vector<const CLI::Option*> common;
    if (command.parent != nullptr && medium_ == kTerminal) {
      for (const Flag* flag : VisibleOptions(*command.parent))
        common.push_back(flag->option);
    }
    if (!common.empty()) text += make_group("Common options", false, common);
    if (!command.sections.empty()) text += "\nIn the config file only:\n";
    for (const Section& section : command.sections)
      text += Row(section.key, section.help);
    return text;
  }

  std::string make_subcommand(const CLI::App* app) const override {
    return Row(app->get_name(), app->get_description(), 16);
  }

  std::string make_option(const CLI::Option* option,
                          bool positional) const override {
    std::string text = option->get_description();
    if (!positional && option->get_required()) text += " Required.";
    if (!positional && IsRepeated(*option)) text += " May be repeated.";
    if (!option->get_default_str().empty())
      text += " Default: " + option->get_default_str() + ".";
    return Row(Synopsis(*option), text);
  }

 private:
  std::string Row(const std::string& term, const std::string& text,
                  size_t indent = 26) const {
    if (medium_ == kRoff)
      return ".TP\n\\fB" + Roff(term) + "\\fR\n" + Roff(text) + "\n";
    const std::string gap = term.size() + 4 > indent
                                ? "\n" + std::string(indent, ' ')
                                : std::string(indent - 2 - term.size(), ' ');
    return "  " + term + gap + Wrap(text, indent);
  }

  Medium medium_;
};

void AppendManual(const Command& command, std::string& page) {
  const Layout layout(Layout::kRoff);
  const bool top = command.parent == nullptr;
  absl::StrAppend(&page, ".SH ", top ? "SYNOPSIS" : Roff(command.FullName()),
                  "\n", Roff(layout.Usage(command)),
                  top ? "\n.SH DESCRIPTION\n" : "\n");
  for (const std::string& paragraph : Paragraphs(command))
    absl::StrAppend(&page, ".PP\n", Roff(paragraph), "\n");
  // A blank line comes before each heading, and nowhere else.
  page +=
      absl::StrReplaceAll("\n" + layout.Lists(command), {{"\n\n", "\n.SS "}})
          .substr(1);
  if (!command.examples.empty()) {
    absl::StrAppend(&page, ".SS Examples:\n.nf\n",
                    Roff(absl::StrJoin(command.examples, "\n")), "\n.fi\n");
  }
  for (const Command& child : command.subcommands) AppendManual(child, page);
}

}  // namespace

std::string Synopsis(const CLI::Option& option) {
  if (option.get_positional()) return option.get_name();
  const std::string names =
      absl::StrReplaceAll(option.get_name(false, true), {{",", ", "}});
  return option.get_expected() == 0 ? names
                                    : names + " " + option.get_type_name();
}

bool IsRepeated(const CLI::Option& option) {
  return option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
}

std::vector<const Flag*> VisibleOptions(const Command& command) {
  std::vector<const Flag*> options;
  for (const Command* level = &command; level; level = level->parent) {
    for (const Flag& flag : level->flags) {
      if (IsVisibleOption(*flag.option)) options.push_back(&flag);
    }
  }
  return options;
}

std::string Help(const Command& command) {
  const Layout layout(Layout::kTerminal);
  std::string text = "Usage: " + layout.Usage(command) + "\n";
  for (const std::string& paragraph : Paragraphs(command))
    text += "\n" + Wrap(paragraph, 0);
  text += layout.Lists(command);
  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const std::string& example : command.examples)
    text += "  " + absl::StrReplaceAll(example, {{"\n", "\n  "}}) + "\n";
  return text;
}

std::string ManualPage(const Command& program) {
  const std::string& name = program.app->get_name();
  std::string page =
      absl::StrCat(".TH ", absl::AsciiStrToUpper(name), " 1 \"\" \"Samerig ",
                   Version(), "\"\n.SH NAME\n", name, " \\- ",
                   Roff(program.app->get_description()), "\n");
  AppendManual(program, page);
  return page;
}

}  // namespace samerig::flags
