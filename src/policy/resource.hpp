#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json/value.hpp"
#include "policy/yaml.hpp"
#include "schema/shape.hpp"

namespace wg::policy {

// Such as "orders/{order_id}". Different values of its arguments give different names.
struct ResourceTemplate {
  std::vector<std::string> literals;  // before, between and after the arguments
  std::vector<std::string> arguments;

  // Empty unless each argument is there, as text or a 64-bit integer.
  [[nodiscard]] std::optional<std::string> name(const json::Value& args) const;
};

// `args` is null when their schema did not load.
ResourceTemplate read_resource(Source& source, const Node& text, const schema::Shape* args);

// Whether `args` declares the argument. If not, reports it at `offset`.
bool expect_argument(Source& source, std::size_t offset, const schema::Shape& args,
                     const std::string& name);

}  // namespace wg::policy
