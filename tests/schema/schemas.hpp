#pragma once

#include <string>
#include <string_view>

#include "schema/schema.hpp"
#include "support/testing.hpp"

namespace wg::schema {

using testing::J;

inline Schema load(std::string_view source, Mode mode = Mode::closed) {
  return Schema::compile(J(source), mode, "the schema");
}

// What a model would be told, or "" when the value passes.
inline std::string verdict(const Schema& schema, std::string_view value) {
  return describe(schema.validate(J(value)), "args");
}

}  // namespace wg::schema
