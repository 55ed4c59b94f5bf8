#pragma once

#include <string>
#include <vector>
#include <writgate/writgate.hpp>

// Text for people. Anything from a document goes through `shown` or Node::inert, so that nobody's
// words can act on a terminal.
namespace writgate::cli {

// A string without its quotes, or any other value as JSON; inert either way.
std::string shown(const Node& node);
// An RFC 3339 time to the second.
std::string shown_time(const Node& time);
// An operator's name, marked as one that nobody signed.
std::string shown_operator(const Node& by);
// An array's items, with commas between.
std::string shown_list(const Node& array);
// Each reason's rule, or else its code.
std::string reason_names(const Node& reasons);

// An indented "label  value" line; nothing if the value is empty.
void print_field(std::string_view label, std::string_view value);
// A line for each member of an object, with strings in their quotes.
void print_members(std::string_view label, const Node& object);
void print_totals(const Node& totals);
void print_reasons(const Node& reasons);
void print_writ(const Node& writ);  // nothing if it does not exist
// Says what to do about a change that waits for the owners.
void print_proposal(const Node& answer);
void print_hold(const Node& held);
void print_outcome(const Node& outcome);
// The "verdict" and "findings" of a comparison of policies, if the report has them.
void print_verdict(const Node& report);
// Aligns the columns. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace writgate::cli
