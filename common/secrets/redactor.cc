#include "common/secrets/redactor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "common/base/secrets.h"
#include "common/secrets/forms.h"

namespace samerig::secrets {
namespace {

constexpr size_t kLeastMixedBytes = 6;
constexpr size_t kLeastPlainBytes = 8;
// Fewer bytes at a cut are more likely chance than part of a secret.
constexpr size_t kLeastCutBytes = 4;
// The most lines of a secret that are searched for separately. Each costs a
// pass over all output. A private key has about 50.
constexpr size_t kMostLines = 200;

void AddForms(absl::string_view value, std::set<std::string>& forms) {
  AddPrintedForms(value, forms);
  // The rest of a URL may be printed otherwise, as with its port filled in.
  if (const std::string login = LoginInUrl(value); !login.empty())
    forms.insert(login);
  size_t lines = 0;
  for (absl::string_view line : absl::StrSplit(value, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (IsRemovable(line) && ++lines <= kMostLines) forms.emplace(line);
  }
}

}  // namespace

bool IsRemovable(absl::string_view value) {
  if (value.size() >= kLeastPlainBytes) return true;
  return value.size() >= kLeastMixedBytes &&
         !std::ranges::all_of(value, absl::ascii_isalpha) &&
         value.find_first_not_of("0123456789.-+") != absl::string_view::npos;
}

Redactor::Redactor(std::span<const std::string> values) {
  std::set<std::string> forms;
  for (const std::string& value : values) {
    if (IsRemovable(value)) AddForms(value, forms);
  }
  forms_.assign(forms.begin(), forms.end());
}

std::vector<Redactor::Span> Redactor::Find(absl::string_view text,
                                           std::vector<Span> more) const {
  for (const std::string& form : forms_) {
    for (size_t from = 0; from + form.size() <= text.size();) {
      const auto* found = static_cast<const char*>(memmem(
          text.data() + from, text.size() - from, form.data(), form.size()));
      if (found == nullptr) break;
      from = found - text.data() + form.size();
      more.push_back({from - form.size(), from});
    }
  }
  std::ranges::sort(more, {}, &Span::start);
  std::vector<Span> spans;
  for (const Span& span : more) {
    if (!spans.empty() && span.start < spans.back().end) {
      spans.back().end = std::max(spans.back().end, span.end);
    } else if (span.start < span.end) {
      spans.push_back(span);
    }
  }
  return spans;
}

size_t Redactor::PartialSecretAtEnd(absl::string_view text) const {
  size_t longest = 0;
  for (const std::string& form : forms_) {
    for (size_t size = std::min(form.size() - 1, text.size()); size > longest;
         --size) {
      if (absl::StartsWith(form, text.substr(text.size() - size)))
        longest = size;
    }
  }
  return longest;
}

size_t Redactor::PartialSecretAtStart(absl::string_view text) const {
  size_t longest = 0;
  for (const std::string& form : forms_) {
    for (size_t size = std::min(form.size() - 1, text.size()); size > longest;
         --size) {
      if (absl::EndsWith(form, text.substr(0, size))) longest = size;
    }
  }
  return longest;
}

std::string Redactor::Redact(absl::string_view text) const {
  std::string redacted;
  size_t done = 0;
  for (const Span& span : Find(text, {})) {
    absl::StrAppend(&redacted, text.substr(done, span.start - done), kMasked);
    done = span.end;
  }
  absl::StrAppend(&redacted, text.substr(done));
  return redacted;
}

void Redactor::MaskEnds(std::string& text, size_t least_bytes) const {
  if (const size_t size = PartialSecretAtEnd(text); size >= least_bytes)
    text.replace(text.size() - size, size, kMasked);
  if (const size_t size = PartialSecretAtStart(text); size >= least_bytes)
    text.replace(0, size, kMasked);
}

std::string Redactor::RedactExcerpt(absl::string_view text) const {
  std::string redacted = Redact(text);
  MaskEnds(redacted, kLeastCutBytes);
  return redacted;
}

std::string Redactor::RedactMessage(absl::string_view text) const {
  std::string redacted = Redact(text);
  if (empty()) return redacted;
  // "..." always marks a cut. The other marks only may, so they need a longer
  // match.
  for (const auto& [mark, least_bytes] :
       {std::pair("...", kLeastCutBytes), std::pair("\"", kLeastPlainBytes),
        std::pair(" (", kLeastPlainBytes)}) {
    std::vector<std::string> parts = absl::StrSplit(redacted, mark);
    if (parts.size() == 1) continue;
    for (std::string& part : parts) MaskEnds(part, least_bytes);
    redacted = absl::StrJoin(parts, mark);
  }
  return redacted;
}

bool Redactor::Finder::Finds(absl::string_view bytes) {
  absl::StrAppend(&held_, bytes);
  const bool found = !redactor_.Find(held_, {}).empty();
  held_.erase(0, held_.size() - redactor_.PartialSecretAtEnd(held_));
  return found;
}

absl::string_view Redactor::Stream::Add(absl::string_view bytes) {
  if (redactor_.empty()) return bytes;
  absl::StrAppend(&held_, bytes);
  return Release(held_.size() - redactor_.PartialSecretAtEnd(held_), {});
}

absl::string_view Redactor::Stream::Finish() {
  std::vector<Span> cut;
  if (const size_t size = redactor_.PartialSecretAtEnd(held_);
      size >= kLeastCutBytes) {
    cut.push_back({held_.size() - size, held_.size()});
  }
  return Release(held_.size(), std::move(cut));
}

absl::string_view Redactor::Stream::Release(size_t size,
                                            std::vector<Span> spans) {
  released_.clear();
  spans.push_back({0, masked_});
  size_t done = 0;
  for (const Span& span : redactor_.Find(held_, std::move(spans))) {
    if (span.start >= size) break;
    released_.append(held_, done, span.start - done);
    if (keep_size_) {
      released_.append(std::min(span.end, size) - span.start, '*');
    } else if (span.start > 0 || masked_ == 0) {
      released_ += kMasked;
    }
    done = span.end;
  }
  if (done < size) released_.append(held_, done, size - done);
  if (size > 0) masked_ = done > size ? done - size : 0;
  held_.erase(0, size);
  return released_;
}

}  // namespace samerig::secrets
