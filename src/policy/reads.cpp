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

// Whether a node gives on the value of an operand, into an optional or out of one.
bool passes_on(const cel::Node& node) {
  return node.op == Op::maybe ||
         (node.op == Op::call && (node.name == "orValue" || node.name == "or" ||
                                  node.name == "value" || node.name.starts_with("optional.of")));
}

// Whether it compares the values of two operands, or their items, for equality.
bool tests_equality(const cel::Node& node) {
  if (node.op != Op::call) {
    return node.op == Op::equal || node.op == Op::not_equal || node.op == Op::in;
  }
  return node.children.size() == 2 &&
         (node.name.starts_with("sets.") || node.name.starts_with("has"));
}

void add_reads(const cel::Node& node, const Locals& locals, Read use, std::vector<Read>& found);

// For a variable that is no field, what the body does with it counts as done with its source. The
// variable goes under a name that no field has, and its uses are merged so that the source is
// walked once.
void add_reads_through(const cel::Node& macro, Locals locals, const Read& use,
                       std::vector<Read>& found) {
  const std::size_t slot = macro.children[1].slot;
  const std::string name = "#" + std::to_string(slot);
  locals[slot] = {name};
  std::vector<Read> inner;
  for (std::size_t i = 2; i < macro.children.size(); ++i) {
    add_reads(macro.children[i], locals, use, inner);
  }
  std::optional<Read> merged;
  if (macro.keyed) merged.emplace();
  for (Read& read : inner) {
    if (read.path[0] != name) {
      found.push_back(std::move(read));
      continue;
    }
    Read& all = merged ? *merged : merged.emplace();
    all.ordered = all.ordered || read.ordered;
    if (read.path.size() > 1) continue;
    all.converted = all.converted || read.converted;
    for (json::Value& literal : read.literals) all.literals.push_back(std::move(literal));
  }
  if (merged) add_reads(macro.children[0], locals, std::move(*merged), found);
}

void add_macro_reads(const cel::Node& node, const Locals& locals, const Read& use,
                     std::vector<Read>& found) {
  const cel::Node& range = node.children[0];
  const auto field = field_of(range, locals);
  if (node.name == "bind" || node.name == "optMap" || node.name == "optFlatMap") {
    if (!field || is_exact_conversion(range)) return add_reads_through(node, locals, use, found);
    Locals inner = locals;
    inner[node.children[1].slot] = *field;
    return add_reads(node.children[2], inner, use, found);
  }
  if (node.keyed && range.type.kind() == cel::Kind::map) {
    return add_reads_through(node, locals, {.ordered = use.ordered}, found);
  }
  // The body's reads of a list that is no field cannot be traced, so all its sources count.
  if (!field) {
    add_reads(range, locals, {.ordered = true}, found);
  } else if (node.name == "filter" || node.name == "sortBy") {
    add_reads(range, locals, {.ordered = use.ordered}, found);
  }
  const Locals inner = locals_inside(node, locals);
  for (std::size_t i = 2; i < node.children.size(); ++i) {
    add_reads(node.children[i], inner, {.ordered = use.ordered}, found);
  }
}

void add_reads(const cel::Node& node, const Locals& locals, Read use, std::vector<Read>& found) {
  const bool converts = is_exact_conversion(node.op == Op::widen ? node.children[0] : node);
  if (auto path = field_of(node, locals)) {
    use.path = std::move(*path);
    use.converted = use.converted || converts;
    found.push_back(std::move(use));
    return;
  }
  if (node.op == Op::has) return;
  if (node.op == Op::call && node.name == "hasValue" && node.children.size() == 1 &&
      field_of(node.children[0], locals)) {
    return;
  }
  if (node.op == Op::macro) return add_macro_reads(node, locals, use, found);
  if (passes_on(node) || converts || (node.op == Op::widen && passes_on(node.children[0]))) {
    use.converted = use.converted || converts;
    for (const cel::Node& child : node.children) add_reads(child, locals, use, found);
    return;
  }
  const bool tests = tests_equality(node);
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
  const bool unwraps = node.op == Op::call && node.name == "value";
  if (node.op != Op::select && node.op != Op::widen && !unwraps && !is_exact_conversion(node)) {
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
