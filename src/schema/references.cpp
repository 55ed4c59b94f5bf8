#include "schema/references.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "json/pointer.hpp"

namespace wg::schema {
namespace {

constexpr std::size_t kMaxReferenceChain = 64;

// The steps of a JSON Pointer in a URI fragment (RFC 6901 section 6). Empty for any other URI.
std::optional<std::vector<std::string>> parse_fragment(std::string_view uri) {
  if (uri != "#" && !uri.starts_with("#/")) return std::nullopt;
  std::string pointer;
  for (std::size_t i = 1; i < uri.size(); ++i) {
    if (uri[i] != '%') {
      pointer += uri[i];
      continue;
    }
    std::string digits(uri.substr(i + 1, 2));
    for (char& digit : digits) digit |= 0x20;
    const auto byte = from_hex(digits);
    if (!byte || byte->size() != 1) return std::nullopt;
    pointer += *byte;
    i += 2;
  }
  return json::pointer_steps(pointer);
}

class Linker {
 public:
  Linker(const std::deque<Node>& nodes, const json::Value* shared, std::vector<Problem>& problems)
      : shared_(shared), problems_(problems) {
    for (const Node& node : nodes) by_path_[node.path] = &node;
  }

  void resolve(const Reference& reference) {
    Node& node = *reference.from;
    const std::string& uri = reference.uri;
    const auto target = target_of(reference);
    if (target && by_path_.contains(*target)) return node.all_of.push_back(by_path_[*target]);
    node.flawed = true;
    std::vector<std::string> place = node.path;
    place.emplace_back("$ref");
    problems_.push_back(
        {std::move(place),
         target ? fmt::format("there is no schema at {}{}", quote(uri), suggest_sibling(*target))
                : "\"$ref\" must point inside this schema, as \"#/$defs/Name\" does"});
  }

  // How many schemas can follow one another on one value. Empty when there is no end to them.
  std::optional<std::size_t> chain_length(const Node& node, std::size_t before) {
    const auto known = chains_.find(&node);
    if (before + (known == chains_.end() ? 0 : known->second) > kMaxReferenceChain) {
      problems_.push_back(
          {node.path, fmt::format("\"$ref\" goes round in a circle here, or on for more than {} "
                                  "steps, without entering a member or an item",
                                  kMaxReferenceChain)});
      return std::nullopt;
    }
    if (known != chains_.end()) return known->second;
    Nodes next = node.all_of;
    for (const Choice& choice : node.choices)
      next.insert(next.end(), choice.branches.begin(), choice.branches.end());
    std::size_t longest = 0;
    for (const Node* other : next) {
      const auto length = chain_length(*other, before + 1);
      if (!length) return std::nullopt;
      longest = std::max(longest, *length + 1);
    }
    return chains_[&node] = longest;
  }

 private:
  [[nodiscard]] std::string suggest_sibling(const std::vector<std::string>& target) const {
    std::vector<std::string_view> siblings;
    for (const auto& [path, node] : by_path_) {
      if (path.size() == target.size() && std::equal(path.begin(), path.end() - 1, target.begin()))
        siblings.push_back(path.back());
    }
    if (shared_ != nullptr && shared_->is_object() && target.size() == 2 &&
        target[0] == kSharedSchemas) {
      for (const json::Member& member : shared_->object()) siblings.push_back(member.name);
    }
    return suggestion(target.back(), siblings);
  }

  const json::Value* shared_;
  std::vector<Problem>& problems_;
  std::map<std::vector<std::string>, const Node*> by_path_;
  std::unordered_map<const Node*, std::size_t> chains_;
};

}  // namespace

std::optional<std::vector<std::string>> target_of(const Reference& reference) {
  auto target = parse_fragment(reference.uri);
  const std::vector<std::string>& from = reference.from->path;
  if (target && is_shared_path(from) && !is_shared_path(*target)) {
    target->insert(target->begin(), from.begin(), from.begin() + 2);
  }
  return target;
}

bool link_references(const std::deque<Node>& nodes, const std::vector<Reference>& references,
                     const json::Value* shared, std::vector<Problem>& problems) {
  Linker linker(nodes, shared, problems);
  for (const Reference& reference : references) linker.resolve(reference);
  return std::all_of(nodes.begin(), nodes.end(),
                     [&](const Node& node) { return linker.chain_length(node, 0).has_value(); });
}

}  // namespace wg::schema
