#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/origin.hpp"
#include "cel/type.hpp"
#include "json/value.hpp"

namespace wg::cel {

// Named values, folded into the expressions that use them.
class Constants {
 public:
  struct Entry {
    Type type;
    json::Value value;
  };

  // The type comes from the value: a whole number is an int and any other a decimal, an array is
  // a list, and an object is a map if its members share a type. Returns why it cannot be defined.
  [[nodiscard]] std::optional<std::string> define(std::string_view name, json::Value value);

  [[nodiscard]] std::shared_ptr<const Entry> find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> names() const;

 private:
  std::map<std::string, std::shared_ptr<const Entry>, std::less<>> entries_;
};

// The names that an expression can use. A program keeps what it needs of them.
class Environment {
 public:
  struct Variable {
    std::string name;
    Type type;
  };

  // A variable hides a constant of the same name.
  explicit Environment(std::shared_ptr<const Constants> constants = nullptr,
                       Origin origin = Origin::fresh)
      : constants_(std::move(constants)), origin_(origin) {}

  // Returns the variable's slot among a program's inputs: 0, then 1, and so on.
  std::size_t declare(std::string name, Type type) {
    variables_.push_back({std::move(name), std::move(type)});
    return variables_.size() - 1;
  }

  // CEL's namespace: within "a.b", the name x is the first of a.b.x, a.x and x to be declared.
  void set_container(std::string name) { container_ = std::move(name); }

  [[nodiscard]] const std::string& container() const { return container_; }
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] const Constants* constants() const { return constants_.get(); }
  [[nodiscard]] Origin origin() const { return origin_; }

 private:
  std::string container_;
  std::vector<Variable> variables_;
  std::shared_ptr<const Constants> constants_;
  Origin origin_;
};

}  // namespace wg::cel
