#include "common/yaml/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::yaml {
namespace {

// Thrown to stop yaml-cpp, whose event handlers cannot return an error.
struct Refusal {
  absl::Status status;
};

void Require(const absl::Status& status) {
  if (!status.ok()) throw Refusal{status};
}

std::string TooDeep() {
  return absl::StrFormat(
      "lists and maps are nested more than %d deep; flatten them", kMaxNesting);
}

// yaml-cpp queues a whole line of open brackets before it reports the first.
// Returns the line that has far more brackets open than any real file does, or
// 0.
int LineOfRunawayBrackets(absl::string_view bytes) {
  constexpr size_t kMostOpen = 40000;
  int line = 1;
  size_t open = 0;
  for (const char c : bytes) {
    if (c == '\n') ++line;
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > kMostOpen) return line;
  }
  return 0;
}

// JSON escapes a character past U+FFFF as two surrogates, and YAML as one \U.
std::string JoinSurrogates(std::string text) {
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{"))
    return text;
  static const RE2 kPair(
      R"(\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2}))");
  constexpr size_t kPairBytes = 12;
  std::string joined;
  for (size_t at = 0; at < text.size(); ++at) {
    uint32_t high = 0;
    uint32_t low = 0;
    if (text[at] != '\\') {
      joined += text[at];
    } else if (RE2::FullMatch(text.substr(at, kPairBytes), kPair,
                              RE2::Hex(&high), RE2::Hex(&low))) {
      absl::StrAppendFormat(&joined, "\\U%08x",
                            0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF));
      at += kPairBytes - 1;
    } else {
      joined += text.substr(at++, 2);
    }
  }
  return joined;
}

// The remedy for a syntax error on `line` (from 1), as far as the text shows
// its cause.
std::string SyntaxAdvice(absl::string_view bytes, int line) {
  absl::string_view text;
  for (const absl::string_view next : absl::StrSplit(bytes, '\n')) {
    text = next;
    if (--line == 0) break;
  }
  if (absl::StartsWith(text, "```")) return "remove the Markdown fence";
  if (absl::StrContains(bytes, "\u00a0"))
    return "the file holds no-break spaces; replace them with plain ones";
  if (absl::StartsWith(bytes, "//") || absl::StrContains(bytes, " // "))
    return "start a comment with #, not //";
  if (absl::StrContains(text, '\t')) return "indent with spaces, not tabs";
  if (absl::StrContains(text, '\\'))
    return "put text that holds a backslash in 'single quotes'";
  if (absl::StrContains(text, "${"))
    return "inside [ ] or { }, put text that holds ${...} in quotes";
  return "check the indentation, brackets and quotes on and above this line";
}

}  // namespace

class Document::Builder : public YAML::EventHandler {
 public:
  explicit Builder(Document& document) : document_(document) {}

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node& node = Make(mark, Node::Kind::kNull);
    // An absent value has the position of whatever follows it.
    if (!open_.empty() && open_.back().key != nullptr)
      node.line = open_.back().key->line;
    Add({&node}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string&,
                YAML::anchor_t anchor, const std::string& text) override {
    Node& node = Make(mark, Node::Kind::kText);
    if (text.size() > kMaxTextBytes) {
      Require(
          node.Error(absl::StrFormat("a value is longer than the limit of %s; "
                                     "move it to a file under `files`",
                                     FormatBytes(kMaxTextBytes))));
    }
    if (ValidUtf8(text) != text || absl::StrContains(text, '\0')) {
      Require(node.Error(absl::StrCat(
          Quote(text, 60), " is not UTF-8 text; save the file as UTF-8")));
    }
    node.text = text;
    Add({.node = &node, .bytes = text.size()}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      Require(Make(mark, Node::Kind::kNull)
                  .Error("an alias stands inside its own anchor; move it out"));
    }
    Add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&,
                       YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Begin(Make(mark, Node::Kind::kList), anchor);
  }
  void OnSequenceEnd() override { End(); }
  void OnMapStart(const YAML::Mark& mark, const std::string&,
                  YAML::anchor_t anchor, YAML::EmitterStyle::value) override {
    Begin(Make(mark, Node::Kind::kMap), anchor);
  }
  void OnMapEnd() override { End(); }

  // The line of the innermost list or map that is still open.
  int OpenLine() const {
    return open_.empty() ? 1 : open_.back().tree.node->line;
  }

 private:
  // A node, and its size with every alias written out.
  struct Tree {
    Node* node;
    size_t values = 1;
    size_t bytes = 0;
    size_t depth = 0;
  };
  struct Open {
    Tree tree;
    YAML::anchor_t anchor;
    // A key that waits for its value.
    const Node* key = nullptr;
    std::map<std::string, int> key_lines;
    std::vector<const Node*> merged;
  };

  Node& Make(const YAML::Mark& mark, Node::Kind kind) {
    return document_.nodes_.emplace_back(
        Node{.kind = kind, .file = &document_.name_, .line = mark.line + 1});
  }

  void Begin(Node& node, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) Require(node.Error(TooDeep()));
    open_.push_back({.tree = {&node}, .anchor = anchor});
  }

  void End() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const Node* source : done.merged) {
      Require(source->Expect(Node::Kind::kMap, "what `<<` merges"));
      for (const Node::Entry& entry : source->entries) {
        if (done.key_lines.emplace(entry.key->text, 0).second)
          done.tree.node->entries.push_back(entry);
      }
    }
    Add(done.tree, done.anchor);
  }

  void Add(const Tree& child, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, child);
    if (open_.empty()) {
      SetRoot(*child.node);
      return;
    }
    Open& parent = open_.back();
    Grow(parent.tree, child);
    if (parent.tree.node->kind == Node::Kind::kList) {
      parent.tree.node->items.push_back(child.node);
    } else if (parent.key == nullptr) {
      AddKey(parent, *child.node);
    } else if (const Node* key = std::exchange(parent.key, nullptr);
               key->text == "<<") {
      for (const Node* source : child.node->OneOrMany())
        parent.merged.push_back(source);
    } else {
      parent.tree.node->entries.push_back({key, child.node});
    }
  }

  static void Grow(Tree& parent, const Tree& child) {
    parent.values += child.values;
    parent.bytes += child.bytes;
    parent.depth = std::max(parent.depth, child.depth + 1);
    if (parent.depth > kMaxNesting) Require(parent.node->Error(TooDeep()));
    if (parent.values > kMaxValues || parent.bytes > kMaxExpandedBytes) {
      Require(parent.node->Error(absl::StrFormat(
          "with its aliases written out, this passes the limit "
          "of %d values or %s; use fewer aliases, or in a suite a matrix",
          kMaxValues, FormatBytes(kMaxExpandedBytes))));
    }
  }

  static void AddKey(Open& map, const Node& key) {
    Require(key.Expect(Node::Kind::kText, "a key"));
    const auto [first, fresh] = map.key_lines.emplace(key.text, key.line);
    if (!fresh && key.text != "<<") {
      Require(key.Error(
          absl::StrFormat("duplicate key %s, first given on line %d; keep one",
                          Quote(key.text), first->second)));
    }
    map.key = &key;
  }

  void SetRoot(const Node& node) {
    const bool blank = document_.root_ == nullptr ||
                       document_.root_->kind == Node::Kind::kNull;
    if (blank) {
      document_.root_ = &node;
    } else if (node.kind != Node::Kind::kNull) {
      Require(
          node.Error("a second YAML document starts here; keep one a file "
                     "(suites can join files with `include`)"));
    }
  }

  Document& document_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Tree> anchors_;
};

absl::StatusOr<std::unique_ptr<Document>> Document::Parse(
    const std::string& name, absl::string_view bytes) {
  auto document = std::make_unique<Document>();
  document->name_ = name;
  Node place{.file = &document->name_, .line = LineOfRunawayBrackets(bytes)};
  if (place.line > 0) return place.Error(TooDeep());
  const size_t marks = std::ranges::count_if(
      bytes, [](char c) { return c == ',' || c == '[' || c == '{'; });
  if (marks > kMaxFlowMarks) {
    place.line = 1;
    return place.Error(absl::StrFormat(
        "the file passes the limit of %d commas and brackets; use a matrix, or "
        "split it with `include`",
        kMaxFlowMarks));
  }

  // yaml-cpp ends no line at a lone CR, and overlooks an unclosed quote when
  // the file ends with a line feed.
  const bool wide = absl::StrContains(bytes, '\0');
  std::istringstream stream(wide ? std::string(bytes)
                                 : JoinSurrogates(absl::StrReplaceAll(
                                       bytes, {{"\r\n", "\n"}, {"\r", "\n"}})) +
                                       "\n#");
  Builder builder(*document);
  try {
    YAML::Parser parser(stream);
    // After a stray comma, yaml-cpp reports empty documents forever.
    for (int documents = 1; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 8)
        return document->nodes_.back().Error(
            "not valid YAML: stray text; remove it");
    }
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const YAML::Exception& error) {
    const bool past_end = error.mark.line > std::ranges::count(bytes, '\n');
    place.line = past_end || error.mark.line < 0 ? builder.OpenLine()
                                                 : error.mark.line + 1;
    return place.Error(absl::StrFormat("not valid YAML: %s; %s",
                                       Printable(error.msg),
                                       SyntaxAdvice(bytes, place.line)));
  }
  if (document->root_ == nullptr ||
      document->root_->kind == Node::Kind::kNull) {
    place.line = 1;
    document->root_ = &document->nodes_.emplace_back(place);
  }
  return document;
}

}  // namespace samerig::yaml
