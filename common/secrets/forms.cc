#include "common/secrets/forms.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <utf8proc.h>

#include "common/base/text.h"

namespace samerig::secrets {
namespace {

// Tools differ in the case of the digits, and on slashes and spaces.
void AddUrlForms(absl::string_view value, std::set<std::string>& forms) {
  std::string upper;
  std::string lower;
  for (const char letter : value) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        absl::ascii_isalnum(byte) || absl::StrContains("-._~", letter);
    upper += plain ? std::string(1, letter) : absl::StrFormat("%%%02X", byte);
    lower += plain ? std::string(1, letter) : absl::StrFormat("%%%02x", byte);
  }
  for (const std::string& form : {upper, lower}) {
    forms.insert({form, absl::StrReplaceAll(form, {{"%20", "+"}}),
                  absl::StrReplaceAll(form, {{"%2F", "/"}, {"%2f", "/"}})});
  }
}

// The base64 digits that depend on `value` alone when `offset` other bytes come
// before it, as the user's name does in HTTP basic authentication.
std::string InBase64(absl::string_view value, size_t offset) {
  const size_t first = (offset * 8 + 5) / 6;
  const size_t end = (offset + value.size()) * 8 / 6;
  return absl::Base64Escape(absl::StrCat(std::string(offset, ' '), value))
      .substr(first, end - first);
}

// Replaces each character outside ASCII with its JSON escape.
std::string InAscii(absl::string_view text) {
  std::string ascii;
  while (!text.empty()) {
    int32_t code = 0;
    const auto size = utf8proc_iterate(
        reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    if (size <= 1) {
      ascii += text.front();
    } else if (code < 0x10000) {
      absl::StrAppendFormat(&ascii, "\\u%04x", code);
    } else {
      absl::StrAppendFormat(&ascii, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
                            0xdc00 + (code & 0x3ff));
    }
    text.remove_prefix(size <= 1 ? 1 : size);
  }
  return ascii;
}

// Besides the required escapes, Python escapes everything outside ASCII, PHP
// also escapes slashes, and Go escapes `&`, `<` and `>`.
void AddJsonForms(absl::string_view value, std::set<std::string>& forms) {
  const std::string least = absl::StrReplaceAll(value, {{"\\", "\\\\"},
                                                        {"\"", "\\\""},
                                                        {"\n", "\\n"},
                                                        {"\r", "\\r"},
                                                        {"\t", "\\t"}});
  const std::string ascii = InAscii(least);
  forms.insert(
      {least, ascii, absl::StrReplaceAll(ascii, {{"/", "\\/"}}),
       absl::StrReplaceAll(
           least, {{"&", "\\u0026"}, {"<", "\\u003c"}, {">", "\\u003e"}})});
}

// Tools differ in how they escape quotes.
void AddXmlForms(absl::string_view value, std::set<std::string>& forms) {
  const std::string text = absl::StrReplaceAll(
      value, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  forms.insert(text);
  for (const char* apostrophe : {"'", "&apos;", "&#39;", "&#x27;"}) {
    forms.insert(
        absl::StrReplaceAll(text, {{"\"", "&quot;"}, {"'", apostrophe}}));
  }
}

std::string WithBackslashes(absl::string_view value, absl::string_view before) {
  std::string escaped;
  for (const char letter : value) {
    if (absl::StrContains(before, letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

// As `set -x`, `export -p` and `printf %q` write it, the last form in $'...'.
void AddShellForms(absl::string_view value, std::set<std::string>& forms) {
  forms.insert({absl::StrReplaceAll(value, {{"'", "'\\''"}}),
                absl::StrReplaceAll(value, {{"'", "'\"'\"'"}}),
                WithBackslashes(value, "\"$\\`"),
                WithBackslashes(value, " !\"$&'()*,;<>?[\\]^`{|}"),
                absl::StrReplaceAll(absl::CEscape(value), {{"\\\"", "\""}})});
}

}  // namespace

void AddPrintedForms(absl::string_view value, std::set<std::string>& forms) {
  forms.insert({std::string(value), Printable(value), InBase64(value, 0),
                InBase64(value, 1), InBase64(value, 2)});
  AddUrlForms(value, forms);
  AddJsonForms(value, forms);
  AddXmlForms(value, forms);
  AddShellForms(value, forms);
}

}  // namespace samerig::secrets
