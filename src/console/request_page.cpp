#include <algorithm>

#include "pages.hpp"

namespace writgate::console {
namespace {

Html event_author(const Node& record, const Names& revoked) {
  const std::string_view type = record["type"].text();
  if (type == "approval") {
    return html(
        "{}{}{}",
        when(record["approver"].exists(),
             html("by <strong>{}</strong> ({})", record["approver"], joined(record["roles"]))),
        when(record["service"].exists(), html(", through {}", record["service"])),
        when(revoked.contains(record["key"].text()), ", with a key that is now revoked"));
  }
  if (type == "result") return "as reported by the executor";
  if (type == "doubt") return "since the store was restored";
  const Html how = when(type == "resolution", "as resolved ");
  if (!record["by"].text().empty()) return html("{}by <strong>{}</strong>", how, record["by"]);
  if (record["approver"].exists()) {
    return html("{}by <strong>{}</strong>, with a passkey", how, record["approver"]);
  }
  if (type == "closure" || type == "resolution") {
    // Without its evidence, only the key says whose it was.
    if (record["erased"].is_true() || record["tampered"].is_true()) {
      return when(record["key"].exists(),
                  html("{}with the key <code>{}</code>", how, record["key"]));
    }
    return when(record["key"].exists(), "by its agent");
  }
  return when(type == "decision",
              html("by the gate{}", when(record["policy"].exists(),
                                         html(", under <code>{}</code>", record["policy"]))));
}

Names revoked_voters(const Visit& visit, const Node& timeline) {
  bool has_votes = false;
  for (const Node& record : timeline) has_votes |= record["decision"].exists();
  Names kids;
  if (!has_votes) return kids;
  for (const Node& key : visit.call(writgate_gate_key_list)["keys"]) {
    if (key["state"].text() == "revoked") kids.emplace(key["kid"].text());
  }
  return kids;
}

Html event_details(const Visit& visit, const Node& record, bool with_evidence) {
  // The reasons of a decision that went on with approvals are those that asked for them.
  Html details =
      record["approvals"].exists()
          ? html("<p>It had the approval that it needed, and passed every check again.</p>")
          : reason_list(record["reasons"]);
  if (record["changed"].exists()) {
    details += html("<p>Any earlier approval ended: {}.</p>", changes_in_words(record["changed"]));
  }
  if (record["type"].text() == "carry") {
    details += html(
        "<p>The gate counted it afresh for its limits and repeats, after a change of "
        "policy or of its clock. Nothing was decided.</p>");
  }
  if (record["note"].exists()) details += html("<blockquote>{}</blockquote>", record["note"]);
  if (record["conflict"].exists()) {
    details += notice("bad", "This contradicts how an operator had resolved the request.");
  }
  if (record["again"].exists() && !record["again"]["same"].is_true()) {
    const Node evaluator = record["again"]["evaluator"];
    details +=
        notice(evaluator.text() == "older" ? "info" : "bad",
               html("Deciding this again from its evidence gives another answer: {}.{}",
                    record["again"]["answer"],
                    when(evaluator.exists(), " Another version of Writgate made this decision.")));
  }
  if (record["erased"].is_true()) details += html("<p class=aside>Its evidence was erased.</p>");
  if (record["tampered"].is_true()) {
    details += notice("bad",
                      "Its evidence is missing, and no erasure in the log accounts for that. "
                      "The store was tampered with.");
  }
  details += leaves(record["result"]);
  if (with_evidence && record["facts"].exists()) {
    details += html(
        "<details><summary>Facts and totals at the time</summary>"
        "<div class=panels>{}{}</div></details>",
        panel("facts", "Facts from your systems", leaves(record["facts"])),
        panel("limits", "Totals", totals_table(visit, record["totals"], {})));
  }
  if (record["receipt"].exists()) {
    details += html("<details><summary>Signed receipt</summary><code>{}</code></details>",
                    record["receipt"]);
  }
  return details;
}

Html timeline_of(const Visit& visit, const Node& story, const Node& review) {
  const Names revoked = revoked_voters(visit, story["timeline"]);
  std::size_t decisions = 0;
  for (const Node& record : story["timeline"]) decisions += record["outcome"].exists() ? 1 : 0;
  Html events;
  for (const Node& record : story["timeline"]) {
    events +=
        html("<li><p class=event><span>{} {}</span><small>{} · record {}{}</small></p>{}</li>",
             badge(event_of(record)), event_author(record, revoked), clock_time(record["time"]),
             record["index"],
             when(record["again"]["same"].is_true(), " · same answer when decided again"),
             event_details(visit, record, decisions > 1));
  }
  events += html("<li><p class=event><span>Now {}</span></p></li>", badge(progress_of(review)));
  return html(
      "<section class=card><h2>Timeline</h2>{}<ol class=timeline>{}</ol></section>",
      when(story["truncated"].is_true(), notice("info", "Only its latest records are shown.")),
      events);
}

// The gate checks it again; this spares a wasted touch.
bool may_end(const Visit& visit, const Node& review) {
  return review["ending_terms"].exists() && visit.is_of_tenant(review["tenant"].text()) &&
         review["user"]["id"].text() != visit.person.name &&
         std::ranges::any_of(visit.person.roles, [&](const std::string& role) {
           return has_item(review["ending_roles"], role);
         });
}

Html ending_form(const Node& review, const char* hint, const Html& buttons) {
  return html(R"(<div class=vote data-terms="{}">
<input class=note aria-label="{}" placeholder="{}" maxlength=1000 autocomplete=off>{}</div>
<p class=problem role=alert></p>)",
              review["ending_terms"].json(), hint, hint, buttons);
}

Html doubt_advice(const Visit& visit, const Node& review) {
  const Node name = review["request"];
  const Html commands =
      html(R"(<pre>writgate resolve {} --done --note "Found at the provider."</pre>
<pre>writgate resolve {} --failed --note "The provider has no trace of it."</pre>)",
           name, name);
  const Html form =
      ending_form(review, "How you found out",
                  html("<button data-action=end value=failed>It did not happen</button>"
                       "<button data-action=end value=done>It happened</button>"));
  const bool can_resolve = may_end(visit, review);
  const Html means =
      visit.log_fails()
          ? html("<p>It cannot be resolved here while the log fails verification.</p>")
          : (can_resolve ? form : commands);
  const std::string amount = Amount::of(review).text();
  return html(
      R"(<section class="card doubt"><h2>This may or may not have happened</h2>
<p>The gate has no result for it. Do not do it again by hand, or ask the agent to: it
could then happen twice. Until it is settled, no other write runs on its resource.{}</p>
<ol class=steps><li>Make sure that its executor is no longer working on it.</li>
<li>At the provider, look for {} on <code>{}</code>, at {} or later.</li>
<li>If your service passes on each request’s name, also look up <code>{}</code>. Finding nothing
under that name does not show that it did not happen.</li>
<li>{} what was found. If nobody can tell, leave it in doubt.</li></ol>{}</section>)",
      when(review["ready"].is_true(), " The service may still try it again, under the same name."),
      amount.empty() ? "this write" : amount, review["resource"], clock_time(review["time"]), name,
      can_resolve ? "Say here" : "Have the gate’s operator say", means);
}

Html cancel_section(const Node& review) {
  return html(
      "<section class=card><h2>No longer wanted?</h2><p>It has not started. Once "
      "cancelled, it never runs.</p>{}</section>",
      ending_form(review, "Optional reason for cancelling",
                  html("<button data-action=end value=cancel>Cancel this request</button>")));
}

}  // namespace

Page request_page(const Visit& visit, const std::string& name) {
  const std::optional<Doc> review = visit.review(name);
  if (!review) {
    return message_page(404, "No such request", "There is none by that name that you may see.");
  }
  Doc story;
  try {
    story = visit.call(writgate_gate_log_explain, Doc().set("/request", name));
  } catch (const Error& error) {
    if (error.status() != WRITGATE_NOT_FOUND) throw;
    return message_page(200, "This request is archived",
                        html("It ended as {}. Ask the gate’s operator for its records.",
                             badge(progress_of(*review))));
  }
  const auto code = [](const Node& value) {
    return when(value.exists(), html("<code>{}</code>", value));
  };
  const Html names =
      html("<section class=card><h2>In the log</h2><dl>{}{}{}{}{}</dl></section>",
           term("Request", code(story["request"])), term("Capability", code(story["capability"])),
           term("Policy", code(story["policy"])), term("Agent’s key", code(story["key"])),
           term("Trace", code(story["traceparent"])));
  const Charges approved =
      (*review)["terms"].exists()
          ? approved_charges(visit.services.queue.waiting(visit.about["time"].text()))
          : Charges();
  const bool is_in_doubt = (*review)["state"].text() == "in_doubt";
  const Html content =
      html("{}{}{}{}{}", when(is_in_doubt, doubt_advice(visit, *review)),
           request_card(visit, *review, approved, Layout::page), timeline_of(visit, story, *review),
           when(!is_in_doubt && may_end(visit, *review), cancel_section(*review)), names);
  return {.title = "Request", .content = content, .version = version_of(content)};
}

}  // namespace writgate::console
