// A suite or a config file, in YAML or JSON, as a tree in which every value
// knows its line.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace samerig::yaml {

// The limits of one file, which docs/suites.md lists too. Values and text count
// once for each alias that repeats them.
inline constexpr size_t kMaxValues = 1000000;
inline constexpr size_t kMaxExpandedBytes = size_t{64} << 20;
// The most commas and opening brackets. yaml-cpp queues all of a list in
// brackets before it reports the first value, at some 400 bytes each.
inline constexpr size_t kMaxFlowMarks = 300000;
inline constexpr size_t kMaxNesting = 32;
// The longest string. Linux accepts no longer argument for a program.
inline constexpr size_t kMaxTextBytes = size_t{128} << 10;

struct Node {
  enum class Kind { kNull, kText, kList, kMap };
  struct Entry {
    const Node* key;
    const Node* value;
  };

  Kind kind = Kind::kNull;
  // Valid UTF-8 with no NUL.
  std::string text;
  std::vector<const Node*> items;
  // In file order, with merge keys resolved. No key comes twice.
  std::vector<Entry> entries;
  const std::string* file = nullptr;
  int line = 0;

  // The value of `key`, or nullptr.
  const Node* Find(absl::string_view key) const;
  // "FILE:LINE".
  std::string Where() const;
  // InvalidArgument, as "FILE:LINE: message".
  absl::Status Error(absl::string_view message) const;
  // OK for a node of that kind. An empty value passes for a list or a map.
  absl::Status Expect(Kind wanted, absl::string_view what) const;
  // Expects a map with no key but the `known`, and those that start with `x-`.
  absl::Status CheckKeys(std::span<const std::string> known,
                         absl::string_view what) const;
  // A list's items; for one value, itself.
  std::vector<const Node*> OneOrMany() const;
};

// `did you mean "x"?` if a known word is near `typed`; otherwise it lists them.
std::string Suggest(absl::string_view typed,
                    std::span<const std::string> known);

class Document {
 public:
  // `name` is the file's name in messages. Aliases share their anchor's node.
  // The root of an empty file is null.
  static absl::StatusOr<std::unique_ptr<Document>> Parse(
      const std::string& name, absl::string_view bytes);

  const Node& root() const { return *root_; }

 private:
  class Builder;

  std::string name_;
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
};

}  // namespace samerig::yaml
