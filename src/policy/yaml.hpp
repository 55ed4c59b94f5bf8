#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "policy/source.hpp"

namespace wg::policy {

struct Node;

struct Entry {
  const Node* key;
  const Node* value;
};

// One YAML value and its place. An alias is the very node that it names.
struct Node {
  json::Kind kind = json::Kind::null;
  std::size_t offset = 0;
  std::string text;  // a scalar as it was spelled, without its quotes
  Decimal number;
  std::vector<const Node*> items;
  std::vector<Entry> entries;  // in the file's order
  bool broken = false;         // already reported, so say no more about it

  [[nodiscard]] bool is(json::Kind wanted) const { return kind == wanted; }
  [[nodiscard]] bool is_true() const { return is(json::Kind::boolean) && (text[0] | ' ') == 't'; }
  // Both are null unless this is a mapping with that key.
  [[nodiscard]] const Entry* entry(std::string_view key) const;
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] json::Value to_json() const;
};

// One YAML 1.2 or JSON document: core scalars with exact numbers, text keys, anchors and `<<`.
class Document {
 public:
  static constexpr std::size_t kMaxDepth = 64;
  // Both limits and Source::kMaxBytes also bound the document with its aliases written out.
  static constexpr std::size_t kMaxValues = 1'000'000;

  // Reports to `source`, and throws if the rest cannot be read.
  explicit Document(Source& source);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_;
};

// Where byte `index` of a scalar's text stands in the file.
std::size_t offset_within(const Source& source, const Node& scalar, std::size_t index);

}  // namespace wg::policy
