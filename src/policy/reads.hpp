#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cel/tree.hpp"
#include "schema/shape.hpp"

// What expressions do with a request's fields. In a path here, a list stands for its items.
namespace wg::policy {

// The list that each macro variable in scope goes through, by its slot.
using Locals = std::map<std::size_t, cel::Path>;

// The field that a node is, even if it is converted exactly to a number.
std::optional<cel::Path> field_of(const cel::Node& node, const Locals& locals = {});
// `locals` as the body of a macro sees them.
Locals locals_inside(const cel::Node& macro, Locals locals);

struct Read {
  cel::Path path;
  bool ordered = false;    // its size matters: it is part of an operand of <, <=, > or >=
  bool converted = false;  // by decimal() or int()
  json::Array literals;    // that it is tested for, with ==, != or `in`
};

// With `ordered`, the whole expression's size matters, as that of a limit's sum does.
std::vector<Read> reads_of(const cel::Node& root, bool ordered = false);

// Whether `path` is `outer`, or a member of it at any depth.
bool is_within(const cel::Path& path, const cel::Path& outer);

// The shape at a path, whose first name stands for `root`. Null where the schema declares none.
const schema::Shape* shape_at(const schema::Shape& root, const cel::Path& path);

}  // namespace wg::policy
