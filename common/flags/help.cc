// --help and the manual page.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/install.h"
#include "common/flags/describe.h"

namespace samerig::flags {
namespace {

constexpr size_t kWidth = 80;
constexpr size_t kMaxTermWidth = 26;

struct Entry {
  std::string term;
  std::string text;
};

struct Listing {
  std::string heading;
  std::vector<Entry> entries;
};

void AddEntry(std::vector<Listing>& listings, const std::string& heading,
              Entry entry) {
  auto listing = std::ranges::find(listings, heading, &Listing::heading);
  if (listing == listings.end()) listing = listings.insert(listing, {heading});
  listing->entries.push_back(std::move(entry));
}

Entry Describe(const Flag& flag) {
  std::string text = flag.help;
  if (!flag.choices.empty())
    absl::StrAppend(&text, " One of: ", absl::StrJoin(flag.choices, ", "), ".");
  if (flag.repeated && !flag.positional()) text += " May be repeated.";
  if (!flag.initial.empty())
    absl::StrAppend(&text, " Default: ", flag.initial, ".");
  return {Synopsis(flag), text};
}

std::vector<Listing> Listings(const Command& command) {
  std::vector<Listing> listings;
  for (const Command& child : command.subcommands) {
    AddEntry(listings, child.group.empty() ? "Commands" : child.group,
             {child.name, child.summary});
  }
  for (const Flag& flag : command.flags) {
    if (flag.positional()) AddEntry(listings, "Arguments", Describe(flag));
  }
  if (command.trailing) {
    AddEntry(listings, "Arguments",
             {"-- " + command.trailing->name, command.trailing->help});
  }
  for (const Flag& flag : command.flags) {
    if (!flag.positional() && !flag.hidden)
      AddEntry(listings, "Options", Describe(flag));
  }
  if (command.parent == nullptr) {
    AddEntry(listings, "Options", {"-h, --help", "Show help."});
    AddEntry(listings, "Options", {"--version", "Show the version."});
    AddEntry(listings, "Options", {"--manual", "Print the manual page."});
    AddEntry(listings, "Options",
             {"--completion SHELL", "Print completion for bash or zsh."});
  }
  for (const Section& section : command.sections)
    AddEntry(listings, "In the config file only", {section.key, section.help});
  return listings;
}

std::string Usage(const Command& command) {
  std::string usage = command.FullName();
  if (!command.subcommands.empty()) usage += " COMMAND";
  for (const Flag& flag : command.flags) {
    const char* more = flag.repeated ? "..." : "";
    if (flag.required) {
      absl::StrAppend(&usage, " ", Synopsis(flag), more);
    } else if (flag.positional()) {
      absl::StrAppend(&usage, " [", flag.name, more, "]");
    }
  }
  usage += " [OPTIONS]";
  if (command.trailing)
    absl::StrAppend(&usage, " [-- ", command.trailing->name, "...]");
  return usage;
}

// The cursor is taken to be at column `indent` already.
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

std::string Columns(const Listing& listing) {
  size_t width = 0;
  for (const Entry& entry : listing.entries) {
    if (entry.term.size() <= kMaxTermWidth)
      width = std::max(width, entry.term.size());
  }
  const size_t indent = width + 4;
  std::string text = absl::StrCat("\n", listing.heading, ":\n");
  for (const Entry& entry : listing.entries) {
    absl::StrAppend(&text, "  ", entry.term,
                    entry.term.size() > width
                        ? "\n" + std::string(indent, ' ')
                        : std::string(width + 2 - entry.term.size(), ' '),
                    Wrap(entry.text, indent));
  }
  return text;
}

std::vector<std::string> Paragraphs(const Command& command) {
  return absl::StrSplit(absl::StrCat(command.summary, "\n", command.details),
                        '\n', absl::SkipEmpty());
}

std::string Roff(absl::string_view text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"\n", "\n\\&"}});
}

void AppendManual(const Command& command, std::string& page) {
  const bool top = command.parent == nullptr;
  absl::StrAppend(&page, ".SH ", top ? "SYNOPSIS" : Roff(command.FullName()),
                  "\n", Roff(Usage(command)), "\n",
                  top ? ".SH DESCRIPTION\n" : ".PP\n");
  absl::StrAppend(&page,
                  absl::StrJoin(Paragraphs(command), ".PP\n",
                                [](std::string* out, const std::string& text) {
                                  absl::StrAppend(out, Roff(text), "\n");
                                }));
  for (const Listing& listing : Listings(command)) {
    absl::StrAppend(&page, ".SS ", listing.heading, "\n");
    for (const Entry& entry : listing.entries) {
      absl::StrAppend(&page, ".TP\n\\fB", Roff(entry.term), "\\fR\n",
                      Roff(entry.text), "\n");
    }
  }
  if (!command.examples.empty()) {
    absl::StrAppend(&page, ".SS Examples\n.nf\n",
                    Roff(absl::StrJoin(command.examples, "\n")), "\n.fi\n");
  }
  for (const Command& child : command.subcommands) AppendManual(child, page);
}

}  // namespace

std::string Synopsis(const Flag& flag) {
  if (flag.positional()) return flag.name;
  std::string text = flag.name;
  if (flag.short_name != 0)
    text = std::string{'-', flag.short_name, ',', ' '} + text;
  return flag.is_switch() ? text : absl::StrCat(text, " ", flag.value_name);
}

std::string Help(const Command& command) {
  std::string text = absl::StrCat("Usage: ", Usage(command), "\n");
  for (const std::string& paragraph : Paragraphs(command))
    absl::StrAppend(&text, "\n", Wrap(paragraph, 0));
  std::vector<Listing> listings = Listings(command);
  for (const Command* up = command.parent; up != nullptr; up = up->parent) {
    for (const Flag& flag : up->flags) {
      if (!flag.hidden) AddEntry(listings, "Common options", Describe(flag));
    }
  }
  for (const Listing& listing : listings) text += Columns(listing);
  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const std::string& example : command.examples) {
    absl::StrAppend(&text, "  ", absl::StrReplaceAll(example, {{"\n", "\n  "}}),
                    "\n");
  }
  return text;
}

std::string ManualPage(const Command& program) {
  std::string page =
      absl::StrCat(".TH ", absl::AsciiStrToUpper(program.name),
                   " 1 \"\" \"Samerig ", Version(), "\"\n.SH NAME\n",
                   program.name, " \\- ", Roff(program.summary), "\n");
  AppendManual(program, page);
  return page;
}

}  // namespace samerig::flags
