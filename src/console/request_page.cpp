#include "pages.hpp"

namespace writgate::console {
namespace {

Html event_headline(const Node& record) {
  const std::string_view type = record["type"].text();
  if (record["outcome"].exists()) {
    return html("{} by the gate{}", badge(record["outcome"].text()),
                when(record["policy"].exists(), html(", under <code>{}</code>", record["policy"])));
  }
  if (type == "approval") {
    const Html person =
        html("by <strong>{}</strong> ({})", record["approver"], joined(record["roles"]));
    return html("{} {}{}", badge(record["decision"].text()),
                when(record["approver"].exists(), person),
                when(record["service"].exists(), html(", through {}", record["service"])));
  }
  if (type == "result" || type == "resolution") {
    return html("{} {}", badge(record["state"].text()),
                type == "result" ? Html("as reported by the executor")
                                 : html("as resolved by <strong>{}</strong>", record["by"]));
  }
  return type == "doubt" ? html("{} since the store was restored", badge(type)) : badge(type);
}

Html event_details(const Node& record, bool with_evidence) {
  // The reasons of a decision that went on with approvals are those that asked for them.
  Html details =
      record["approvals"].exists()
          ? html("<p>It had the approval that it needed, and passed every check again.</p>")
          : reason_list(record["reasons"]);
  if (record["note"].exists()) details += html("<blockquote>{}</blockquote>", record["note"]);
  if (record["conflict"].exists()) {
    details += notice("bad", "This contradicts how an operator had resolved the request.");
  }
  if (record["again"].exists() && !record["again"]["same"].is_true()) {
    details += notice("bad", html("Deciding this again from its evidence gives another answer: {}.",
                                  record["again"]["answer"]));
  }
  if (record["erased"].exists()) details += html("<p class=aside>Its evidence was erased.</p>");
  details += leaves(record["result"]);
  if (with_evidence && record["facts"].exists()) {
    details += html(
        "<details><summary>Facts and totals at the time</summary>"
        "<div class=panels>{}</div></details>",
        evidence_panels(record));
  }
  if (record["receipt"].exists()) {
    details += html("<details><summary>Signed receipt</summary><code>{}</code></details>",
                    record["receipt"]);
  }
  return details;
}

Html timeline_of(const Node& story) {
  std::size_t decisions = 0;
  for (const Node& record : story["timeline"]) decisions += record["outcome"].exists() ? 1 : 0;
  Html events;
  for (const Node& record : story["timeline"]) {
    events += html("<li><p class=event><span>{}</span><small>{} · record {}{}</small></p>{}</li>",
                   event_headline(record), clock_time(record["time"]), record["index"],
                   when(record["again"]["same"].is_true(), " · same answer when decided again"),
                   event_details(record, decisions > 1));
  }
  return html(
      "<section class=card><h2>Timeline</h2>{}<ol class=timeline>{}</ol></section>",
      when(story["truncated"].is_true(), notice("info", "Only its latest records are shown.")),
      events);
}

// A request that this person may not see looks like one that does not exist.
std::optional<Doc> visible_request(const Visit& visit, std::string_view name) {
  try {
    return visit.gate.call(writgate_gate_review, visit.scope().set("/request", name));
  } catch (const Error& error) {
    const writgate_status status = error.status();
    if (status != WRITGATE_REFUSED && status != WRITGATE_NOT_FOUND && status != WRITGATE_INVALID) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace

Doc progress_report(const Visit& visit, const Node& names) {
  constexpr std::size_t kMostNames = 100;
  if (names.size() > kMostNames) throw Error(WRITGATE_INVALID, "ask for at most 100 requests");
  Doc report = Doc::parse(R"({"requests": []})");
  for (const Node& name : names) {
    const std::optional<Doc> review = visible_request(visit, name.text());
    if (!review) throw Error(WRITGATE_INVALID, "there is no request by that name that you may see");
    const std::string_view progress = progress_of(*review);
    report.set_json(
        "/requests/-",
        Doc().set("/tone", tone_of(progress)).set("/words", plain_words(progress)).json());
  }
  return report;
}

Page request_page(const Visit& visit, const std::string& name) {
  const std::optional<Doc> review = visible_request(visit, name);
  if (!review) {
    return message_page(404, "No such request", "There is none by that name that you may see.");
  }
  const Doc story = visit.gate.call(writgate_gate_log_explain, Doc().set("/request", name));
  const auto code = [](const Node& value) {
    return when(value.exists(), html("<code>{}</code>", value));
  };
  const Html names =
      html("<section class=card><h2>In the log</h2><dl>{}{}{}{}</dl></section>",
           term("Request", code(story["request"])), term("Capability", code(story["capability"])),
           term("Policy", code(story["policy"])), term("Agent’s key", code(story["key"])));
  const Html doubt = notice(
      "bad", html("This was started and never reported back, so it may or may not have happened. "
                  "An operator must find out, and run <code>writgate resolve</code>."));
  const Html content = html("{}{}{}{}", when((*review)["state"].text() == "in_doubt", doubt),
                            request_card(visit, *review, false), timeline_of(story), names);
  return {.title = "Request", .content = content, .version = version_of(content)};
}

}  // namespace writgate::console
