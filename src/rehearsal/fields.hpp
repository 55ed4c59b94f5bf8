#pragma once

#include <string>
#include <vector>

#include "policy/program.hpp"

namespace wg::rehearsal {

// One place in a request's arguments or facts.
struct Field {
  cel::Path path;  // from "args" or "facts"; a list stands for its first item
  const schema::Shape* shape;
  bool in_map = false;   // the path ends with a map's key
  bool is_item = false;  // the path ends with a list

  [[nodiscard]] std::string name() const;  // such as "args.amount"
  // What its schema calls it, or the map that it is in, in lower case with _ between words.
  [[nodiscard]] std::string word() const;
  // Null when `root` lacks it.
  [[nodiscard]] const json::Value* in(const json::Value& root) const;
  void set(json::Value& root, json::Value value) const;
  void erase(json::Value& root) const;
  // The outermost list that is this field or holds it, or null.
  [[nodiscard]] json::Array* list_in(json::Value& root) const;
};

// Each gives the root, and each declared member of every object in it, whether present or not.
std::vector<Field> arguments_of(const policy::Program& program, const json::Value& args);
// Of a map it gives the entries that an argument names, or else the first.
std::vector<Field> facts_of(const policy::Program& program, const json::Value& facts,
                            const json::Value& args);

bool names_resource(const policy::Program& program, const Field& field);

// Values near the one that a field has, which its schema may or may not allow. They differ for
// each `distance` from 1.
json::Array other_values(const Field& field, const json::Value& value, std::int64_t distance = 1);

}  // namespace wg::rehearsal
