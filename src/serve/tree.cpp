#include "tree.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "../http/message.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace {

constexpr int kMaxTreeDepth = 100;
constexpr std::size_t kLineWidth = 100;

Place place_of(const YAML::Mark& mark) {
  return {std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
}

bool is_json_number(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789+-.eE") == word.npos &&
         parse_json(word);
}

class YamlReader {
 public:
  // Aliases may make a file a few times larger, and no more.
  explicit YamlReader(std::size_t size) : room_((std::size_t{8} << 20) + 32 * size) {}

  Tree read(const YAML::Node& node, int depth) {
    Tree tree{.place = place_of(node.Mark())};
    if (depth > kMaxTreeDepth) throw Mistake(tree.place, "it is nested too deeply");
    spend(tree.place, 64 + node.Scalar().size());
    if (node.IsScalar()) {
      read_scalar(node, tree);
    } else if (node.IsSequence()) {
      tree.kind = Tree::list;
      for (const YAML::Node& item : node) tree.items.push_back(read(item, depth + 1));
    } else if (node.IsMap()) {
      read_map(node, tree, depth);
    }
    return tree;
  }

 private:
  void spend(Place place, std::size_t size) {
    if (size > room_) throw Mistake(place, "its aliases make it too large");
    room_ -= size;
  }

  static void read_scalar(const YAML::Node& node, Tree& tree) {
    tree.kind = Tree::text;
    tree.scalar = as_utf8(node.Scalar());
    if (node.Tag() != "?") return;  // it is in quotes
    if (const std::string word = http::lower_case(tree.scalar); word == "true" || word == "false") {
      tree.kind = Tree::boolean;
      tree.scalar = word;
    } else if (is_json_number(tree.scalar)) {
      tree.kind = Tree::number;
    }
  }

  void read_map(const YAML::Node& node, Tree& tree, int depth) {
    tree.kind = Tree::map;
    std::set<std::string> names;
    std::vector<Tree> merged;
    for (const auto& member : node) {
      const Place place = place_of(member.first.Mark());
      if (member.first.IsMap() || member.first.IsSequence()) {
        throw Mistake(place, "a key must be text; put a value with { or [ in quotes");
      }
      Tree value = read(member.second, depth + 1);
      value.name = member.first.IsNull() ? "null" : as_utf8(member.first.Scalar());
      value.name_place = place;
      spend(place, value.name.size());
      if (value.kind == Tree::null) value.place = place;
      if (!names.insert(value.name).second) {
        throw Mistake(place, fmt::format("{} is given twice", inert_text(value.name)));
      }
      if (value.name != "<<" || member.first.Tag() != "?") {
        tree.items.push_back(std::move(value));
      } else if (value.kind == Tree::list) {
        merged = std::move(value.items);
      } else {
        merged.push_back(std::move(value));
      }
    }
    for (Tree& source : merged) {
      if (source.kind != Tree::map) throw Mistake(source.place, "<< takes a mapping");
      for (Tree& member : source.items) {
        if (names.insert(member.name).second) tree.items.push_back(std::move(member));
      }
    }
  }

  std::size_t room_;
};

// Text stays bare only where no YAML reader could take it for anything else.
std::string yaml_text(const std::string& text, bool in_flow) {
  static const std::set<std::string> kWords{"true", "false", "null", "yes", "no",
                                            "on",   "off",   "y",    "n"};
  const auto is_letter = [](char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; };
  const std::string_view others = in_flow ? "0123456789 _-./" : "0123456789 _-./,;'(){}";
  const bool bare = !text.empty() && (is_letter(text[0]) || text[0] == '/') &&
                    !text.ends_with(' ') && !kWords.contains(http::lower_case(text)) &&
                    std::all_of(text.begin(), text.end(), [&](char c) {
                      return is_letter(c) || others.find(c) != others.npos;
                    });
  if (bare) return text;
  std::string quoted;
  // The library escapes what is invisible. YAML has no surrogate pairs, so those few are replaced.
  const Doc doc = Doc::parse(json_text(text));
  for (std::string_view rest = doc.inert(); !rest.empty();) {
    const bool is_half = rest.starts_with("\\ud") && rest[3] >= '8';
    const std::size_t size = is_half ? 12 : rest[0] == '\\' ? 2 : 1;
    quoted += is_half ? "\\ufffd" : rest.substr(0, size);
    rest.remove_prefix(std::min(size, rest.size()));
  }
  return quoted;
}

std::string flow_yaml(const Tree& tree, bool in_flow) {
  if (tree.kind == Tree::text) return yaml_text(tree.scalar, in_flow);
  if (tree.kind != Tree::list && tree.kind != Tree::map) return tree.json();
  std::string text;
  for (const Tree& item : tree.items) {
    if (!text.empty()) text += ", ";
    if (tree.kind == Tree::map) text += yaml_text(item.name, true) + ": ";
    text += flow_yaml(item, true);
  }
  return tree.kind == Tree::map ? '{' + text + '}' : '[' + text + ']';
}

void append_block(std::string& text, const Tree& tree, std::size_t indent) {
  for (const Tree& item : tree.items) {
    const std::string head = std::string(indent, ' ') +
                             (tree.kind == Tree::map ? yaml_text(item.name, true) + ":" : "-");
    const std::string flow = flow_yaml(item, false);
    const bool nests = item.kind != Tree::list ||
                       std::any_of(item.items.begin(), item.items.end(),
                                   [](const Tree& inner) { return !inner.items.empty(); });
    const bool is_section = indent < 4 && item.kind == Tree::map;
    if (item.items.empty() || !nests || (!is_section && head.size() + flow.size() < kLineWidth)) {
      text += head + " " + flow + "\n";
      continue;
    }
    if (is_section && !text.empty() && !text.ends_with(":\n")) text += "\n";
    text += head + "\n";
    append_block(text, item, indent + 2);
  }
}

}  // namespace

Error Mistake::in(std::string_view file) const {
  return {WRITGATE_INVALID, fmt::format("{}:{}:{}: {}", file, place_.line, place_.column, what())};
}

Tree Tree::from_yaml(const std::string& yaml) {
  try {
    return YamlReader(yaml.size()).read(YAML::Load(yaml), 0);
  } catch (const YAML::Exception& error) {
    throw Mistake(place_of(error.mark), "this is not YAML: " + inert_text(error.msg));
  }
}

Tree Tree::from_json(const Node& node) {
  const std::string_view json = node.json();
  if (json.empty() || json == "null") return {};
  if (json[0] == '"') return of(node.text());
  if (json[0] != '{' && json[0] != '[') {
    return {.kind = json[0] == 't' || json[0] == 'f' ? boolean : number, .scalar = text_of(node)};
  }
  Tree tree{.kind = json[0] == '{' ? map : list};
  for (std::size_t i = 0, count = node.size(); i < count; ++i) {
    const std::string_view member = tree.kind == map ? node.name(i) : "";
    if (member.find('\0') != member.npos) continue;  // no path reaches it
    tree.items.push_back(from_json(tree.kind == map ? node[member] : node[i]));
    tree.items.back().name = member;
  }
  return tree;
}

const Tree& Tree::operator[](std::string_view member) const {
  static const Tree kAbsent;
  if (kind != map) return kAbsent;
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Tree& item) { return item.name == member; });
  return found != items.end() ? *found : kAbsent;
}

Tree& Tree::set(std::string_view member, Tree value) {
  kind = map;
  value.name = member;
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Tree& item) { return item.name == value.name; });
  (found != items.end() ? *found : items.emplace_back()) = std::move(value);
  return *this;
}

Tree& Tree::add(Tree item) {
  kind = list;
  items.push_back(std::move(item));
  return *this;
}

std::string Tree::json() const {
  if (kind == null) return "null";
  if (kind == text) return json_text(scalar);
  if (kind != list && kind != map) return scalar;
  std::string json;
  for (const Tree& item : items) {
    if (!json.empty()) json += ',';
    if (kind == map) json += json_text(item.name) + ':';
    json += item.json();
  }
  return kind == map ? '{' + json + '}' : '[' + json + ']';
}

std::string Tree::yaml() const {
  if (items.empty()) return flow_yaml(*this, true) + "\n";
  std::string yaml;
  append_block(yaml, *this, 0);
  return yaml;
}

}  // namespace writgate::serve
