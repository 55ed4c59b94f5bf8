// One request, with all that a person must see before they decide it.
#include "pages.hpp"

namespace writgate::console {
namespace {

// Empty when this person can vote. The gate checks it all again; this spares them a wasted touch.
Html why_not_to_vote(const Visit& visit, const Node& review) {
  const std::string_view name = visit.person["name"].text();
  const Node roles = review["approvals"]["roles"];
  bool holds_role = false;
  for (const Node& role : visit.person["roles"]) holds_role |= has_item(roles, role.text());
  if (!holds_role) return html("This is for someone with the role {} to decide.", joined(roles));
  if (review["user"]["id"].text() == name) {
    return "This was asked for in your name, so another person must decide it.";
  }
  return {};
}

Html why_not_to_approve(const Visit& visit, const Node& review) {
  if (review["outdated"].is_true()) {
    return "The policy or the resource has changed since this was asked. It can be approved once "
           "the service has checked it again.";
  }
  if (review["ready"].is_true()) return "This has its approvals, and waits to be carried out.";
  return when(has_item(review["approvals"]["given"], visit.person["name"].text()),
              "You have approved this. It waits for another person.");
}

Html approvals_line(const Node& approvals) {
  const std::size_t given = approvals["given"].size();
  if (given == 0 && count_of(approvals["needed"]) <= 1) return {};
  return html("<p class=aside>{} of {} approvals{}</p>", given, approvals["needed"],
              when(given != 0, html(": {}", joined(approvals["given"]))));
}

Html vote_form(const Node& review, const Html& no_approval) {
  // The terms travel with what is shown, so a request that changes meanwhile is not approved.
  return html(
      R"({}<div class=vote data-terms="{}">
<input class=note aria-label="Note for the log" placeholder="Optional note for the log"
 maxlength=1000 autocomplete=off>
<button data-action=voteOne value=decline>Decline</button>{}</div>
<p class=problem role=alert></p>)",
      when(!no_approval.empty(), html("<p class=aside>{}</p>", no_approval)),
      review["terms"].json(),
      when(no_approval.empty(),
           html("<button class=primary data-action=voteOne value=approve>Approve</button>")));
}

Html byline(const Node& review) {
  const Node user = review["user"];
  const Html roles = joined(user["roles"]);
  const Html asker =
      html("<strong>{}</strong>{}", user["id"], when(!roles.empty(), html(" ({})", roles)));
  return html("{}<strong>{}</strong>{}{}",
              when(review["resource"].exists(), html("<code>{}</code> · ", review["resource"])),
              review["agent"], when(user.exists(), html(" on behalf of {}", asker)),
              when(review["terms"].exists(),
                   html(" · asked {}{}", relative_time(review["time"]),
                        when(review["deadline"].exists(),
                             html(", lapses {}", relative_time(review["deadline"]))))));
}

}  // namespace

Html request_card(const Visit& visit, const Node& review, bool in_list) {
  const Node name = review["request"];
  const bool is_asked = review["terms"].exists();
  const Html no_vote = why_not_to_vote(visit, review);
  const Html no_approval = why_not_to_approve(visit, review);
  const Html amount = amount_of(review["args"]);
  Html action = review[review["description"].text().empty() ? "capability" : "description"];
  if (action.empty()) action = "A request for an unknown action";
  const Html title = in_list ? html(R"(<h2><a href="/requests/{}">{}</a></h2>)", name, action)
                             : html("<h1>{}</h1>", action);

  const Html why = reason_list(review["reasons"]);
  Html body = html("{}<div class=panels>{}{}</div>",
                   when(is_asked, panel("why", "Why it needs a person", why)), agent_panel(review),
                   evidence_panels(review));
  Html footer;
  if (is_asked) {
    footer = html(
        "<footer>{}{}</footer>", approvals_line(review["approvals"]),
        no_vote.empty() ? vote_form(review, no_approval) : html("<p class=aside>{}</p>", no_vote));
  }
  // Nobody votes on a part of a request, so a long one is decided only on its own page.
  constexpr std::size_t kLongest = 16384;
  const bool is_long = in_list && body.markup().size() > kLongest;
  if (is_long) {
    body = {};
    footer = html(R"(<footer><a href="/requests/{}">This request is long. Open it to decide.</a>)"
                  "</footer>",
                  name);
  }
  const Html label =
      html("{}{}", when(!amount.empty(), html("{} on ", amount)), review["resource"]);
  const bool can_select = in_list && is_asked && !is_long && no_vote.empty() && no_approval.empty();
  return html(
      R"(<article class="card request" id="{}" data-label="{}"><header>{}
<div>{}<p class=byline>{}</p></div><div class=figure><p class=amount>{}</p>{}</div></header>{}{}
</article>)",
      name, label,
      when(can_select, html(R"(<input type=checkbox class=select aria-label="Select {}">)", label)),
      title, byline(review), amount, when(!in_list, badge(progress_of(review))), body, footer);
}

}  // namespace writgate::console
