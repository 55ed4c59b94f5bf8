#include "policy/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <unordered_set>

#include "base/text.hpp"
#include "policy/yaml_syntax.hpp"

namespace wg::policy {
namespace {

using json::Kind;

// What a node comes to once its aliases are written out.
struct Extent {
  std::size_t values = 0;
  std::size_t bytes = 0;
  std::size_t depth = 0;
};

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(Source& source, std::deque<Node>& nodes) : source_(source), nodes_(nodes) {}

  const Node* root = nullptr;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of a missing value is that of whatever comes next, so point at its key.
    const Node* key = open_.empty() ? nullptr : open_.back().key;
    if (root != nullptr) return;  // an empty document after a closing "---"
    Node& node = start(key != nullptr ? key->offset : mark.pos);
    node.text = "null";
    add(node, {1, 0, 0}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node& node = start(mark.pos);
    node.kind = Kind::string;
    node.text = value;
    refuse_tag(node, tag);
    if (tag == "?") {
      resolve_plain(source_, node);
    } else if (!node.broken) {
      check_quoted(source_, node);
    }
    add(node, {1, value.size(), 0}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) source_.stop(mark.pos, "an alias cannot stand inside its anchor");
    const auto& [node, extent] = found->second;
    count(extent, mark.pos);
    attach(*node, extent.depth);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::array, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::object, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    settle_keys(*open_.back().node);
    close();
  }

 private:
  struct Open {
    Node* node;
    YAML::anchor_t anchor;
    Extent before;
    std::size_t depth = 0;
    const Node* key = nullptr;
  };

  Node& start(std::size_t offset) {
    if (root != nullptr) source_.stop(offset, "the file must hold one document, and this is more");
    Node& node = nodes_.emplace_back();
    node.offset = skip_anchor(source_.text(), offset);
    return node;
  }

  // yaml-cpp gives `! x` the tag of quoted text, so the file itself is asked.
  void refuse_tag(Node& node, const std::string& tag) {
    if (tag == "?" || (tag == "!" && source_.text()[node.offset] != '!')) return;
    node.broken = true;
    source_.error(node.offset, "YAML reads this \"!\" as a tag; put the whole text in quotes");
  }

  void count(const Extent& extent, std::size_t offset) {
    total_.values += extent.values;
    total_.bytes += extent.bytes;
    if (open_.size() + extent.depth > Document::kMaxDepth) {
      source_.stop(offset, fmt::format("this is nested more than {} deep", Document::kMaxDepth));
    }
    if (total_.values > Document::kMaxValues || total_.bytes > Source::kMaxBytes) {
      source_.stop(offset, fmt::format("with its aliases written out, the file has more than {} "
                                       "values or {} MiB of text",
                                       Document::kMaxValues, Source::kMaxBytes >> 20));
    }
  }

  void add(const Node& node, const Extent& extent, YAML::anchor_t anchor) {
    count(extent, node.offset);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {&node, extent};
    attach(node, 0);
  }

  void attach(const Node& node, std::size_t depth) {
    if (open_.empty()) {
      root = &node;
      return;
    }
    Open& parent = open_.back();
    parent.depth = std::max(parent.depth, depth);
    if (parent.node->is(Kind::array)) {
      parent.node->items.push_back(&node);
    } else if (parent.key == nullptr) {
      parent.key = &node;
    } else {
      parent.node->entries.push_back({std::exchange(parent.key, nullptr), &node});
    }
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    Node& node = start(mark.pos);
    node.kind = kind;
    refuse_tag(node, tag);
    const Extent before = total_;
    count({1, 0, 1}, node.offset);
    open_.push_back({&node, anchor, before});
  }

  void close() {
    const Open done = open_.back();
    open_.pop_back();
    const Extent extent{total_.values - done.before.values, total_.bytes - done.before.bytes,
                        done.depth + 1};
    if (done.anchor != YAML::NullAnchor) anchors_[done.anchor] = {done.node, extent};
    attach(*done.node, extent.depth);
  }

  // Refuses repeated keys, and fills in from `<<` those that the mapping lacks.
  void settle_keys(Node& mapping) {
    std::unordered_set<std::string_view> seen;
    std::vector<const Node*> merged;
    std::erase_if(mapping.entries, [&](const Entry& entry) {
      const Node& key = *entry.key;
      if (key.is(Kind::array) || key.is(Kind::object)) {
        source_.error(key.offset, "a key must be text");
      } else if (!seen.insert(key.text).second) {
        source_.error(key.offset, fmt::format("the key {} is given twice", quote(key.text)));
      } else if (key.text == "<<" && source_.text()[key.offset] == '<') {
        merged = entry.value->is(Kind::array) ? entry.value->items : std::vector{entry.value};
      } else {
        return false;
      }
      return true;
    });
    for (const Node* other : merged) {
      if (!other->is(Kind::object)) source_.error(other->offset, "\"<<\" merges only mappings");
      for (const Entry& entry : other->entries) {
        if (seen.insert(entry.key->text).second) mapping.entries.push_back(entry);
      }
    }
  }

  Source& source_;
  std::deque<Node>& nodes_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, std::pair<const Node*, Extent>> anchors_;
  Extent total_;
};

// yaml-cpp holds every token of a bracketed value before its first event, too late to count them.
void refuse_too_many_items(Source& source) {
  std::size_t items = 0;
  for (const char& mark : source.text()) {
    if (mark == ',' || mark == ':' || mark == '[' || mark == '{') ++items;
    if (items <= Document::kMaxValues) continue;
    source.stop(
        &mark - source.text().data(),
        fmt::format("the file has more than {} values, by its punctuation", Document::kMaxValues));
  }
}

}  // namespace

Document::Document(Source& source) {
  TreeBuilder builder(source, nodes_);
  std::istringstream input(as_yaml(source));
  refuse_too_many_items(source);
  try {
    YAML::Parser parser(input);
    // Bounded, since yaml-cpp makes endless empty documents of a stray comma.
    for (int documents = 0; documents < 2 && parser.HandleNextDocument(builder);) ++documents;
    if (parser) source.stop(source.text().size(), "the file must hold one document and no more");
  } catch (const YAML::Exception& error) {
    const auto offset = static_cast<std::size_t>(std::max(error.mark.pos, 0));
    source.stop(offset, explain_syntax(source.text(), offset, error.msg));
  }
  if (builder.root == nullptr) source.stop(0, "the file is empty");
  root_ = builder.root;
}

const Entry* Node::entry(std::string_view key) const {
  for (const Entry& candidate : entries) {
    if (candidate.key->text == key) return &candidate;
  }
  return nullptr;
}

const Node* Node::find(std::string_view key) const {
  const Entry* found = entry(key);
  return found == nullptr ? nullptr : found->value;
}

json::Value Node::to_json() const {
  if (is(Kind::boolean)) return is_true();
  if (is(Kind::number)) return number;
  if (is(Kind::string)) return text;
  if (is(Kind::array)) {
    json::Array values;
    values.reserve(items.size());
    for (const Node* item : items) values.push_back(item->to_json());
    return values;
  }
  if (is(Kind::null)) return {};
  std::vector<json::Member> members;
  members.reserve(entries.size());
  for (const Entry& member : entries)
    members.push_back({member.key->text, member.value->to_json()});
  return json::Object(std::move(members));
}

std::size_t offset_within(const Source& source, const Node& scalar, std::size_t index) {
  const std::string_view file = source.text();
  std::size_t at = scalar.offset;
  const char style = source.text()[at];
  if (style == '|' || style == '>') at = std::min(file.find('\n', at), file.size());
  if (style == '"' || style == '\'') ++at;
  // Quoting and folding only add bytes or change blanks, so the others are met in their order.
  for (std::size_t i = 0; i < scalar.text.size(); ++i) {
    const char wanted = scalar.text[i];
    if (wanted == ' ' || wanted == '\n' || wanted == '\t') continue;
    at = file.find(wanted, at);
    if (at == std::string_view::npos) return scalar.offset;
    if (i >= index) break;
    ++at;
  }
  return at;
}

}  // namespace wg::policy
