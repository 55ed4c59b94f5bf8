// Merges all the nodes that apply to one place into one shape. Only then is it known which
// members an object declares, and so what closing it means.
#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "schema/node.hpp"
#include "schema/types.hpp"

namespace wg::schema {
namespace {

// Choices multiply when they meet, so the work is bounded: about 10,000 ordinary fields.
constexpr std::size_t kMaxMergeWork = 500'000;
constexpr std::size_t kWorkPerShape = 32;
constexpr std::size_t kMaxChoicesInOnePlace = 16;

struct Place {
  Nodes nodes;
  std::set<const Choice*> chosen;  // those with a branch already among `nodes`
  std::size_t inherited = 0;       // how many of `nodes` stood beside the last choice
};

void tighten_extent(Extent& extent, const Extent& other) {
  extent.min = std::max(extent.min, other.min);
  if (other.max) extent.max = std::min(extent.max.value_or(*other.max), *other.max);
}

void add_missing(json::Object& annotations, const json::Object& more) {
  for (const json::Member& member : more) {
    if (annotations.find(member.name) == nullptr) annotations.set(member.name, member.value);
  }
}

class Merger {
 public:
  Merger(Mode mode, std::vector<Problem>& problems) : mode_(mode), problems_(problems) {}

  std::deque<Shape> run(const Node& root) {
    shape_of({{&root}});
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      fill(shapes_[i], places_[i]);
      if (work_ > kMaxMergeWork) {
        report({},
               "the schema is too large once its \"$ref\", \"allOf\", \"anyOf\" and \"oneOf\" are "
               "worked out");
        return {};
      }
    }
    // An alternative is always made after the shape that offers it.
    for (auto shape = shapes_.rbegin(); shape != shapes_.rend(); ++shape) simplify(*shape);
    return std::move(shapes_);
  }

 private:
  void report(std::vector<std::string> path, std::string message) {
    if (reported_.insert(path).second) problems_.push_back({std::move(path), std::move(message)});
  }

  // The shape is filled in later, which lets a schema refer to itself. Null past the bound.
  const Shape* shape_of(Place place) {
    if (work_ > kMaxMergeWork) return nullptr;
    std::set<const Node*> seen;
    Nodes pending = std::exchange(place.nodes, {});
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const Node* node = pending[i];
      if (!seen.insert(node).second) continue;
      place.nodes.push_back(node);
      pending.insert(pending.end(), node->all_of.begin(), node->all_of.end());
    }
    work_ += pending.size();
    // Alternatives are never shared, so they form a tree under the shape that offers them.
    if (place.chosen.empty()) {
      const auto [known, is_new] = shared_.try_emplace(std::move(seen));
      if (!is_new) return known->second;
      known->second = &shapes_.emplace_back();
    } else {
      shapes_.emplace_back();
    }
    work_ += kWorkPerShape;
    places_.push_back(std::move(place));
    return &shapes_.back();
  }

  // Null when the nodes ask for nothing.
  const Shape* optional_shape(const Place& place, const Node* Node::*part) {
    Nodes nodes;
    for (const Node* node : place.nodes) {
      if (node->*part != nullptr && !(node->*part)->blank) nodes.push_back(node->*part);
    }
    return nodes.empty() ? nullptr : shape_of({std::move(nodes)});
  }

  void fill(Shape& shape, const Place& place) {
    bool typed = false;
    unsigned implied = 0;
    for (std::size_t i = 0; i < place.nodes.size(); ++i) {
      const Node& node = *place.nodes[i];
      intersect(shape, node);
      if (i >= place.inherited) {
        add_missing(shape.annotations, node.own.annotations);
        if (shape.default_path.empty()) shape.default_path = node.own.default_path;
      }
      typed |= node.typed;
      implied |= node.implied;
    }
    if (shape.values) {
      keep_types_of_values(shape, typed);
    } else if (!typed && implied != 0 && mode_ != Mode::standard) {
      shape.types &= implied;
    }
    fill_alternatives(shape, place);
    if ((shape.types & kArray) != 0) fill_array(shape, place);
    if ((shape.types & kObject) != 0) fill_object(shape, place, typed || implied != 0);
  }

  void intersect(Shape& shape, const Node& node) {
    const Shape& own = node.own;
    shape.types &= own.types;
    if (own.values) narrow(shape.values, *own.values);
    tighten(shape.minimum, own.minimum, 1);
    tighten(shape.maximum, own.maximum, -1);
    shape.multiple_of.insert(shape.multiple_of.end(), own.multiple_of.begin(),
                             own.multiple_of.end());
    tighten_extent(shape.length, own.length);
    tighten_extent(shape.item_count, own.item_count);
    tighten_extent(shape.member_count, own.member_count);
    shape.patterns.insert(shape.patterns.end(), own.patterns.begin(), own.patterns.end());
    shape.unique_items |= own.unique_items;
    if (own.format != nullptr) {
      if (shape.format != nullptr && shape.format != own.format) {
        report(node.path,
               fmt::format("this string already has the format \"{}\"", shape.format->name));
      }
      shape.format = own.format;
    }
    work_ += own.required.size() + node.properties.size() + (own.values ? own.values->size() : 0);
  }

  static void keep_types_of_values(Shape& shape, bool typed) {
    std::erase_if(*shape.values,
                  [&](const json::Value& value) { return (type_of(value) & shape.types) == 0; });
    unsigned types = 0;
    for (const json::Value& value : *shape.values) types |= type_of(value);
    // A declared "number" stays one, even when all its values are whole.
    if ((types & (typed ? kNumber : kFraction)) != 0) types |= kNumber;
    shape.types &= types;
  }

  void fill_alternatives(Shape& shape, const Place& place) {
    for (const Node* node : place.nodes) {
      for (const Choice& choice : node->choices) {
        if (place.chosen.contains(&choice)) continue;
        if (place.chosen.size() == kMaxChoicesInOnePlace) {
          return report(node->path,
                        fmt::format("more than {} \"anyOf\" and \"oneOf\" apply to one value",
                                    kMaxChoicesInOnePlace));
        }
        shape.exactly_one = choice.exactly_one;
        for (const Node* branch : choice.branches) {
          Place taken{place.nodes, place.chosen, place.nodes.size()};
          taken.nodes.push_back(branch);
          taken.chosen.insert(&choice);
          shape.alternatives.push_back(shape_of(std::move(taken)));
        }
        return;
      }
    }
  }

  void fill_array(Shape& shape, const Place& place) {
    std::size_t prefix = 0;
    for (const Node* node : place.nodes) prefix = std::max(prefix, node->prefix_items.size());
    for (std::size_t i = 0; i < prefix; ++i) {
      Nodes nodes;
      for (const Node* node : place.nodes) {
        const Node* item = i < node->prefix_items.size() ? node->prefix_items[i] : node->items;
        if (item != nullptr) nodes.push_back(item);
      }
      shape.prefix_items.push_back(shape_of({std::move(nodes)}));
    }
    shape.items = optional_shape(place, &Node::items);
  }

  void fill_object(Shape& shape, const Place& place, bool described) {
    std::set<std::string_view> required;
    std::set<std::string, decltype(&json::name_before)> declared(json::name_before);
    bool has_others = false;
    for (const Node* node : place.nodes) {
      for (const std::string& name : node->own.required) {
        if (required.insert(name).second) shape.required.push_back(name);
      }
      for (const auto& [name, child] : node->properties) declared.insert(name);
      has_others |= node->others != nullptr;
      shape.closed |= node->others != nullptr && node->others->own.types == 0;
    }
    for (const std::string& name : declared) {
      if ((work_ += place.nodes.size()) > kMaxMergeWork) return;
      Nodes nodes;
      for (const Node* node : place.nodes) {
        const auto own = node->properties.find(name);
        const Node* child = own != node->properties.end() ? own->second : node->others;
        if (child != nullptr) nodes.push_back(child);
      }
      shape.properties.push_back({name, shape_of({std::move(nodes)}), required.contains(name)});
    }
    shape.names = optional_shape(place, &Node::names);
    if (mode_ != Mode::standard && described && !has_others && !shape.values) shape.closed = true;
    if (!shape.closed) {
      shape.others = optional_shape(place, &Node::others);
    } else if (mode_ != Mode::standard && shape.alternatives.empty()) {
      check_required(place, {declared.begin(), declared.end()});
    }
  }

  // A closed object that requires an undeclared member could never pass.
  void check_required(const Place& place, const std::vector<std::string_view>& declared) {
    const auto is_flawed = [](const Node* node) {
      return node->flawed && node->properties.empty();
    };
    if (std::any_of(place.nodes.begin(), place.nodes.end(), is_flawed)) return;
    for (const Node* node : place.nodes) {
      for (std::size_t i = 0; i < node->own.required.size(); ++i) {
        const std::string& name = node->own.required[i];
        if (std::binary_search(declared.begin(), declared.end(), name, json::name_before)) continue;
        if ((work_ += declared.size()) > kMaxMergeWork) return;
        auto path = node->path;
        path.insert(path.end(), {"required", std::to_string(i)});
        report(path, fmt::format("{} is required, and is not among the properties{}", quote(name),
                                 suggestion(name, declared)));
      }
    }
  }

  // Folds "this or null", and a choice with one real branch, into a plain shape.
  static void simplify(Shape& shape) {
    auto& options = shape.alternatives;
    if (options.empty()) return;
    std::erase_if(options, [](const Shape* option) { return option->types == 0; });
    shape.types = 0;
    for (const Shape* option : options) shape.types |= option->types;

    const auto is_null = [](const Shape* option) {
      return option->types == kNull && option->alternatives.empty();
    };
    const Shape* only = options.size() == 1 ? options[0] : nullptr;
    if (options.size() == 2 && is_null(options[0]) != is_null(options[1])) {
      const Shape* other = options[is_null(options[0]) ? 1 : 0];
      if (other->alternatives.empty() && !other->nullable()) only = other;
    }
    if (only == nullptr) return;
    Shape folded = *only;
    if (folded.values && shape.nullable() && !folded.nullable()) folded.values->emplace_back();
    folded.types = shape.types;
    add_missing(shape.annotations, folded.annotations);
    folded.annotations = std::move(shape.annotations);
    if (!shape.default_path.empty()) folded.default_path = std::move(shape.default_path);
    shape = std::move(folded);
  }

  Mode mode_;
  std::vector<Problem>& problems_;
  std::set<std::vector<std::string>> reported_;
  std::deque<Shape> shapes_;
  std::deque<Place> places_;  // one for each shape
  std::map<std::set<const Node*>, const Shape*> shared_;
  std::size_t work_ = 0;
};

}  // namespace

void narrow(std::optional<json::Array>& values, const json::Array& other) {
  if (!values) {
    values = other;
    return;
  }
  std::unordered_set<std::string> allowed;
  for (const json::Value& value : other) allowed.insert(json::canonical(value));
  std::erase_if(
      *values, [&](const json::Value& value) { return !allowed.contains(json::canonical(value)); });
}

std::deque<Shape> merge_nodes(const Node& root, Mode mode, std::vector<Problem>& problems) {
  return Merger(mode, problems).run(root);
}

}  // namespace wg::schema
