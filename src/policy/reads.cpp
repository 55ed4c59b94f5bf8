#include "policy/reads.hpp"

#include <algorithm>

namespace wg::policy {
namespace {

using cel::Op;

bool is_exact_conversion(const cel::Node& node) {
  return node.op == Op::call && node.children.size() == 1 &&
         (node.name == "decimal" ||
          (node.name == "int" && node.children[0].type.kind() == cel::Kind::string));
}

json::Array literals_in(const cel::Node& node) {
  const auto value = node.named ? std::nullopt : cel::constant_of(node);
  if (!value) return {};
  if (value->is_array()) return value->array();
  return value->is_object() ? json::Array() : json::Array{*value};
}

void add_reads(const cel::Node& node, const Locals& locals, Read use, std::vector<Read>& found) {
  if (auto path = field_of(node, locals)) {
    use.path = std::move(*path);
    use.converted = is_exact_conversion(node.op == Op::widen ? node.children[0] : node);
    found.push_back(std::move(use));
    return;
  }
  if (node.op == Op::has) return;
  if (node.op == Op::macro) {
    // The body's reads of a list that is no field cannot be traced, so all its sources count.
    if (!field_of(node.children[0], locals)) {
      add_reads(node.children[0], locals, {.ordered = true}, found);
    } else if (node.name == "filter") {
      add_reads(node.children[0], locals, {.ordered = use.ordered}, found);
    }
    const Locals inner = locals_inside(node, locals);
    for (std::size_t i = 2; i < node.children.size(); ++i) {
      add_reads(node.children[i], inner, {.ordered = use.ordered}, found);
    }
    return;
  }
  const bool tests = node.op == Op::equal || node.op == Op::not_equal || node.op == Op::in;
  const bool counts = node.op == Op::call && node.name == "size";
  const bool ordered =
      (node.op >= Op::less && node.op <= Op::greater_equal) || (use.ordered && !tests && !counts);
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    add_reads(
        node.children[i], locals,
        {.ordered = ordered, .literals = tests ? literals_in(node.children[1 - i]) : json::Array()},
        found);
  }
}

}  // namespace

std::optional<cel::Path> field_of(const cel::Node& node, const Locals& locals) {
  if (node.op == Op::variable) return cel::Path{node.name};
  if (node.op == Op::local) {
    const auto list = locals.find(node.slot);
    return list != locals.end() ? std::optional(list->second) : std::nullopt;
  }
  if (node.op != Op::select && node.op != Op::widen && !is_exact_conversion(node)) {
    return std::nullopt;
  }
  auto path = field_of(node.children[0], locals);
  if (path && node.op == Op::select) path->push_back(node.name);
  return path;
}

Locals locals_inside(const cel::Node& macro, Locals locals) {
  const cel::Node& range = macro.children[0];
  auto list = field_of(range, locals);
  locals.erase(macro.children[1].slot);
  if (list && range.type.kind() == cel::Kind::list) {
    locals.emplace(macro.children[1].slot, std::move(*list));
  }
  return locals;
}

std::vector<Read> reads_of(const cel::Node& root, bool ordered) {
  std::vector<Read> found;
  add_reads(root, {}, {.ordered = ordered}, found);
  return found;
}

bool is_within(const cel::Path& path, const cel::Path& outer) {
  return outer.size() <= path.size() && std::equal(outer.begin(), outer.end(), path.begin());
}

const schema::Shape* shape_at(const schema::Shape& root, const cel::Path& path) {
  const schema::Shape* shape = &root;
  for (std::size_t i = 1; i < path.size(); ++i) {
    const schema::Property* property = shape->property(path[i]);
    if (property == nullptr) return nullptr;
    shape = property->shape;
    if (shape->is(schema::kArray) && shape->items != nullptr && shape->prefix_items.empty()) {
      shape = shape->items;
    }
  }
  return shape;
}

}  // namespace wg::policy
