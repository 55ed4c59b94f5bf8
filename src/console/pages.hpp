#pragma once

#include "history.hpp"
#include "http.hpp"
#include "parts.hpp"

namespace writgate::console {

// One signed-in person's request for a page.
struct Visit {
  Gate& gate;
  const HttpRequest& request;
  const Node& person;  // {"name", "roles", "csrf"}
  OutcomeHistory& history;

  [[nodiscard]] bool is_auditor() const { return has_item(person["roles"], "auditor"); }
  // Options under which the gate gives only the requests that this person may see.
  [[nodiscard]] Doc scope() const {
    Doc options;
    if (!is_auditor()) options.set_json("/roles", person["roles"].json());
    return options;
  }
};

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
Page request_page(const Visit& visit, const std::string& name);
// {"requests": [{"tone", "words"}]} for an array of names, in their order.
Doc progress_report(const Visit& visit, const Node& names);
// These three are for auditors.
Page search_page(const Visit& visit);
Page overview_page(const Visit& visit);
Page policies_page(const Visit& visit);

// These three show nothing of the gate.
Page sign_in_page();
Page enrolment_page();
Page message_page(int status, const std::string& title, const Html& message);

// A whole document. `visit` is null before sign-in.
HttpResponse lay_out(const Page& page, const Visit* visit);

// A request, as writgate_gate_review gives it, with the means to vote if this person can.
Html request_card(const Visit& visit, const Node& review, bool in_list);

}  // namespace writgate::console
