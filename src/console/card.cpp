// One request, with all that a person must see before they decide it.
#include <algorithm>

#include "pages.hpp"

namespace writgate::console {
namespace {

// Empty when this person can vote. The gate checks it all again; this spares them a wasted touch.
Html why_not_to_vote(const Visit& visit, const Node& review) {
  const Approvals approvals(review);
  const Html roles = joined(review["approvals"]["roles"]);
  if (approvals.may_vote(visit.person)) return {};
  if (approvals.concerns(visit.person)) {
    return "This was asked for in your name, so another person must decide it.";
  }
  if (!roles.empty()) return html("This is for someone with the role {} to decide.", roles);
  return approvals.is_complete() ? "The policy now names nobody to approve this."
                                 : "This is for the user who asked for it to confirm.";
}

// A request that has not started keeps the reasons that its own policy gave.
bool predates_policy(const Visit& visit, const Node& review) {
  const std::string_view state = review["state"].text();
  return (state == "waiting" || state == "queued") &&
         review["policy"].text() != visit.about["policy"].text();
}

Html why_not_to_approve(const Visit& visit, const Node& review) {
  const Approvals approvals(review);
  if (visit.log_fails()) return "It cannot be approved while the log fails verification.";
  if (review["outdated"].is_true()) {
    return "It can be approved once the service has checked it again.";
  }
  if (approvals.is_complete()) {
    return html("This has {}. You can still decline it.", predates_policy(visit, review)
                                                              ? "the approvals that were asked for"
                                                              : "its approvals");
  }
  if (approvals.has_approved(visit.person)) {
    return "You have approved this. It waits for another person.";
  }
  return when(!approvals.waits_for(visit.person), "It waits for a person in another role.");
}

// When the mode propose is what asks, the other reasons are the rules that would allow it.
Doc reasons_to_ask(const Node& review) {
  const Node reasons = review["reasons"];
  return Doc::parse(reasons[0]["code"].text() == "propose"
                        ? "[" + std::string(reasons[0].json()) + "]"
                        : std::string(reasons.json()));
}

Html approvals_line(const Node& approvals) {
  const Node requirements = approvals["requirements"];
  Html parts;
  for (const Node& one : requirements) {
    parts += html("{}{} of {} from {}", parts.empty() ? "" : ", ",
                  std::min(count_of(one["given"]), count_of(one["needed"])), one["needed"],
                  one["user"].is_true() ? Html("the user") : joined(one["roles"], " or "));
  }
  const Html given = joined(approvals["given"]);
  const bool is_plain = given.empty() && requirements.size() <= 1 &&
                        count_of(approvals["needed"]) <= 1 && approvals["roles"].size() != 0;
  return when(!is_plain && !parts.empty(),
              html("<p class=aside>Approvals: {}.{}</p>", parts,
                   when(!given.empty(), html(" Given by {}.", given))));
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
  return html(
      "{}{}<strong>{}</strong>{}{}",
      when(review["tenant"].exists(), html("tenant <strong>{}</strong> · ", review["tenant"])),
      when(review["resource"].exists(), html("<code>{}</code> · ", review["resource"])),
      review["agent"], when(user.exists(), html(" on behalf of {}", asker)),
      when(review["terms"].exists(),
           html(" · asked {}{}{}", when(review["changed"].exists(), "again "),
                relative_time(review["time"]),
                when(review["deadline"].exists(), html(", lapses <span class=deadline>{}</span>",
                                                       relative_time(review["deadline"]))))));
}

// What this person might otherwise miss. It shows even while the card is closed.
Html warnings(const Visit& visit, const Node& review) {
  Html all;
  if (const std::string detail = progress_detail(review); !detail.empty()) {
    all += notice(tone_of(progress_of(review)), detail);
  }
  if (predates_policy(visit, review)) {
    all += notice("wait", html("The policy has changed since this was asked, from {} to {}. It is "
                               "decided again before it runs, and may then need other approvals "
                               "or be denied.",
                               review["policy"], visit.about["policy"]));
  }
  if (review["changed"].exists()) {
    all += notice("wait", html("It was asked before, and any approval from then has ended: {}.",
                               changes_in_words(review["changed"])));
  }
  if (const Node revoked = review["approvals"]["revoked"]; revoked.exists()) {
    all += notice("wait", html("An approval by {} no longer counts, because their key is revoked.",
                               joined(revoked)));
  }
  if (const Node earlier = review["declined_before"]; earlier.exists()) {
    all +=
        notice("wait",
               html(R"(The same write was <a href="/requests/{}">declined</a>{} {}{})",
                    earlier["request"], when(earlier["by"].exists(), html(" by {}", earlier["by"])),
                    relative_time(earlier["time"]),
                    when(earlier["note"].exists(), html(": <q>{}</q>", earlier["note"]))));
  }
  return all;
}

Html why_panel(const Visit& visit, const Node& review) {
  return panel("why",
               predates_policy(visit, review)
                   ? html("Why it needed a person under {}", review["policy"])
                   : Html("Why it needs a person"),
               reason_list(reasons_to_ask(review)));
}

Html card_panels(const Visit& visit, const Node& review, const Charges& approved) {
  const Html unbound = joined(review["volatile"]);
  const Html facts = leaves(review["facts"]);
  const Html age =
      html("<p class=aside>Read {}.{}</p>", relative_time(review["time"]),
           when(!unbound.empty(), html(" An approval stands even if {} should change.", unbound)));
  const Html totals =
      review["totals_now"].size() != 0
          ? panel("limits", "Totals now",
                  totals_table(visit, review["totals_now"],
                               Approvals(review).is_complete() ? Charges() : approved))
          : panel("limits", "Totals when it was decided",
                  totals_table(visit, review["totals"], {}));
  return html(
      "<div class=panels>{}{}{}{}</div>", agent_panel(review),
      panel("facts", "Facts from your systems", when(!facts.empty(), html("{}{}", facts, age))),
      panel("facts", "Earlier requests", leaves(review["history"])), totals);
}

}  // namespace

bool can_approve(const Visit& visit, const Node& review) {
  return review["terms"].exists() && !review["outdated"].is_true() &&
         Approvals(review).waits_for(visit.person);
}

Html request_card(const Visit& visit, const Node& review, const Charges& approved, Layout layout) {
  const Node name = review["request"];
  const bool in_list = layout != Layout::page;
  const bool is_asked = review["terms"].exists();
  const std::string amount = Amount::of(review).text();
  const Html action = title_of(review);
  const Html title = in_list ? html(R"(<h2><a href="/requests/{}">{}</a></h2>)", name, action)
                             : html("<h1>{}</h1>", action);

  // A few changes show even while the card is closed.
  constexpr std::size_t kFewChanges = 3;
  const Html changes = changes_table(review["card"]);
  const bool is_brief =
      review["card"]["changes"].size() <= kFewChanges && changes.markup().size() <= 1024;
  Html body =
      html("{}{}{}{}", is_brief ? Html() : changes, when(is_asked, why_panel(visit, review)),
           writ_panel(visit, review), card_panels(visit, review, approved));
  // Nobody votes on a part of a request, so a long one is decided only on its own page.
  constexpr std::size_t kLongest = 16384;
  const bool is_long = in_list && body.markup().size() > kLongest;
  if (is_long) {
    body = html(R"(<footer><a href="/requests/{}">This request is long. Open it to decide.</a>)"
                "</footer>",
                name);
  } else if (is_asked) {
    const Html no_vote = why_not_to_vote(visit, review);
    body += html("<footer>{}{}</footer>", approvals_line(review["approvals"]),
                 no_vote.empty() ? vote_form(review, why_not_to_approve(visit, review))
                                 : html("<p class=aside>{}</p>", no_vote));
  }
  if (layout == Layout::closed_row && !is_long) {
    body = html("<details><summary>{}</summary>{}</details>", reason_names(reasons_to_ask(review)),
                body);
  }

  const std::string_view progress = progress_of(review);
  const Html label = html("{}{}", when(!amount.empty(), amount + " on "), review["resource"]);
  const Html box = html(
      R"(<label class=tick><input type=checkbox class=select autocomplete=off aria-label="Select {}"></label>)",
      label);
  return html(
      R"(<article class="card request{}" id="{}" data-label="{}"><header>{}
<div>{}<p class=byline>{}</p></div><div class=figure><p class=amount>{}</p>{}</div></header>{}{}{}
</article>)",
      when(layout == Layout::closed_row, " compact"), name, label,
      when(in_list && !is_long && can_approve(visit, review), box), title, byline(review), amount,
      when(!in_list || progress != "waiting", badge(progress)), when(is_brief, changes),
      warnings(visit, review), body);
}

}  // namespace writgate::console
