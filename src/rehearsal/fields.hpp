#pragma once

#include <string>
#include <vector>

#include "cel/program.hpp"
#include "schema/shape.hpp"

namespace wg::rehearsal {

// One place in a request's arguments or facts.
struct Field {
  cel::Path path;  // from "args" or "facts"; a list stands for its first item
  const schema::Shape* shape;

  [[nodiscard]] std::string name() const;  // such as "args.amount"
  // Null when `root` lacks it.
  [[nodiscard]] const json::Value* in(const json::Value& root) const;
  void set(json::Value& root, json::Value value) const;
  // The outermost list that is this field or holds it, or null.
  [[nodiscard]] json::Array* list_in(json::Value& root) const;
};

// `root` itself, and each declared member of every object in it, whether present or not.
std::vector<Field> fields_of(const char* name, const schema::Shape& shape, const json::Value& root);

}  // namespace wg::rehearsal
