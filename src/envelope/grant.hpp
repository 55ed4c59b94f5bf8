#pragma once

#include <map>
#include <optional>
#include <string>

#include "json/value.hpp"

// What one link of a writ allows. It is data, never code.
namespace wg::envelope {

// An argument's name may be a path, such as "lines[].sku".
struct Permission {
  std::map<std::string, json::Array> args;  // the values that each may have
  std::optional<std::int64_t> uses;
  std::map<std::string, Decimal> totals;
};

using Grant = std::map<std::string, Permission, std::less<>>;  // by capability

// Strict. Throws Fault::invalid.
Grant parse_grant(const json::Value& grant);

// Throws Fault::refused if `next` names something that `held` rules out. What it leaves out is no
// fault, since every link of a writ binds.
void check_within(const Grant& next, const Grant& held);

}  // namespace wg::envelope
