#pragma once

#include "parts.hpp"
#include "visit.hpp"

namespace writgate::console {

struct Page {
  std::string title;
  Html content;
  int status = 200;
  std::string version;  // if set, the browser asks now and then whether it has changed
};

inline std::string version_of(const Html& content) {
  return std::to_string(std::hash<std::string>()(content.markup()));
}

Page inbox_page(const Visit& visit);
Page decided_page(const Visit& visit);
Page request_page(const Visit& visit, const std::string& name);
// These are for auditors.
Page search_page(const Visit& visit);
HttpResponse search_file(const Visit& visit);
Page overview_page(const Visit& visit);
// These are for auditors of the whole gate.
Page policies_page(const Visit& visit);
Page policy_page(const Visit& visit, const std::string& number);  // of its activation, from 1

// These three show nothing of the gate.
Page sign_in_page();
Page enrolment_page();
Page message_page(int status, const std::string& title, const Html& message);

// A whole document. `visit` is null before sign-in.
HttpResponse lay_out(const Page& page, const Visit* visit);

[[nodiscard]] bool can_approve(const Visit& visit, const Node& review);
// Empty for a request that has no writ.
Html writ_panel(const Visit& visit, const Node& review);
enum class Layout : std::uint8_t { page, open_row, closed_row };
// A request, as writgate_gate_review gives it, with the means to vote if this person can.
Html request_card(const Visit& visit, const Node& review, const Charges& approved, Layout layout);

// For [{"request", "since"?}], gives {"requests": [{"tone", "words", "detail", "voted"?}]}. "voted"
// is this person's last decision on it from the record "since" on.
Doc progress_report(const Visit& visit, const Node& asked);
// For the terms of some requests, gives {"sum", "warnings", "stale": those that no longer wait on
// these terms}.
Doc selection_report(const Visit& visit, const Node& terms);

}  // namespace writgate::console
