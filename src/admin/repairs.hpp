#pragma once

#include "admin/policies.hpp"

// What an operator does after a clock has jumped, or a restore has lost writes.
namespace wg::admin {

// Sets the gate's time back to the clock's. What was counted or given a deadline at a later time is
// taken to have happened now. Returns {"mended", "from", "to"}.
json::Value mend_clock(Ledger& ledger, const Activation& how);

// A write that ran, as the API's own records have it.
struct MissingWrite {
  std::string agent;
  std::string id;
  std::string capability;
  json::Value args;
  json::Value facts;
  std::optional<policy::User> user;
  Time ran;
  std::string note;
};
// Makes its id used, and counts it under the active policy. Only while a restore is unreconciled.
// Entering it again changes nothing. Returns {"request", "entered"}.
json::Value enter_write(Ledger& ledger, const MissingWrite& write, std::string_view by);

}  // namespace wg::admin
