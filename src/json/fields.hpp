#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

namespace wg::json {

// Reads an object whose members are all known in advance, such as a call's options. An unknown,
// missing or mistyped member throws Fault::invalid, naming it and `what` holds it.
// It borrows `value` and `what`.
class Fields {
 public:
  Fields(const Value& value, std::string_view what, std::initializer_list<std::string_view> known);

  [[nodiscard]] const Value* find(std::string_view name) const { return value_.find(name); }
  // Null when the member is absent.
  [[nodiscard]] const Value* find(std::string_view name, Kind kind) const;
  [[nodiscard]] const Value& require(std::string_view name, Kind kind) const;

  [[nodiscard]] const std::string& string(std::string_view name) const;
  [[nodiscard]] std::string string_or(std::string_view name, std::string_view otherwise) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] std::int64_t integer_or(std::string_view name, std::int64_t otherwise) const;
  [[nodiscard]] bool flag(std::string_view name) const;                         // false if absent
  [[nodiscard]] std::vector<std::string> strings(std::string_view name) const;  // empty if absent

  // Throws "WHAT: "name" PROBLEM".
  [[noreturn]] void refuse(std::string_view name, std::string_view problem) const;

 private:
  const Value& value_;
  std::string_view what_;
};

}  // namespace wg::json
