#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
#include <writgate/writgate.hpp>

namespace writgate::serve {

struct Place {
  int line = 1;
  int column = 1;
};

// Something wrong at a place in a YAML file.
class Mistake : public std::runtime_error {
 public:
  Mistake(Place place, const std::string& message) : std::runtime_error(message), place_(place) {}
  // As "FILE:LINE:COLUMN: MESSAGE".
  [[nodiscard]] Error in(std::string_view file) const;

 private:
  Place place_;
};

// A YAML or JSON value that keeps its order and its place.
struct Tree {
  enum Kind { null, boolean, number, text, list, map };

  // YAML 1.2, with anchors and "<<" written out. Throws Mistake.
  static Tree from_yaml(const std::string& yaml);
  static Tree from_json(const Node& node);
  static Tree of(std::string_view words) { return {.kind = text, .scalar = std::string(words)}; }

  // A member of a map, or null if it has none.
  const Tree& operator[](std::string_view member) const;
  [[nodiscard]] bool has(std::string_view member) const { return (*this)[member].kind != null; }
  [[nodiscard]] bool is_true() const { return kind == boolean && scalar == "true"; }
  // Each makes this a map or a list, and returns it.
  Tree& set(std::string_view member, Tree value);
  Tree& add(Tree item);

  [[nodiscard]] std::string json() const;
  // For people: what fits on a line stays on one.
  [[nodiscard]] std::string yaml() const;

  Kind kind = null;
  std::string scalar;
  std::vector<Tree> items;  // of a list or a map
  std::string name;         // as a member of a map
  Place place;
  Place name_place;
};

}  // namespace writgate::serve
