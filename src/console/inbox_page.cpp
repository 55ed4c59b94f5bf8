#include <fmt/format.h>

#include "pages.hpp"

namespace writgate::console {
namespace {

constexpr std::size_t kInboxSize = 50;

Doc list_open(const Visit& visit, std::string_view state, const std::string& from) {
  Doc options = visit.scope();
  options.set("/state", state).set_json("/limit", std::to_string(kInboxSize));
  if (!from.empty()) options.set_json("/from", from);
  return visit.gate.call(writgate_gate_requests, options);
}

Html brief_row(const Node& request, const Html& last) {
  return html(R"(<li><a href="/requests/{}">{} on <code>{}</code></a><b>{}</b>{}</li>)",
              request["request"], request["capability"], request["resource"],
              amount_of(request["args"]), last);
}

Html doubt_section(const Visit& visit) {
  const Doc doubts = list_open(visit, "in_doubt", "");
  Html rows;
  for (const Node& request : doubts["requests"]) {
    rows += brief_row(request, relative_time(request["time"]));
  }
  return when(!rows.empty(),
              html(R"(<section class="card doubt"><h2>{}{} in doubt</h2>
<p>Started and never reported back, so they may or may not have happened. Each holds its resource
until an operator resolves it.</p><ul class=brief>{}</ul></section>)",
                   when(doubts["more"].is_true(), "More than "), doubts["requests"].size(), rows));
}

Html selection_bar() {
  return html(R"(<section id=selection aria-label="Selected requests" hidden><div class=vote>
<strong id=selected aria-live=polite></strong>
<input class=note aria-label="Note for the selected requests" placeholder="Optional note for all"
 maxlength=1000 autocomplete=off>
<button data-action=voteSelected value=decline>Decline selected</button>
<button class=primary data-action=voteSelected value=approve>Approve selected</button></div>
<p class=problem role=alert></p></section>)");
}

}  // namespace

Page inbox_page(const Visit& visit) {
  const std::string from = field(visit.request.query, "from");
  const Doc waiting = list_open(visit, "waiting", from);
  Html cards;
  Html approved;
  std::size_t count = 0;
  for (const Node& request : waiting["requests"]) {
    if (progress_of(request) == "ready") {
      approved += brief_row(request, badge("ready"));
      continue;
    }
    const Doc review = visit.gate.call(writgate_gate_review,
                                       visit.scope().set("/request", request["request"].text()));
    cards += request_card(visit, review, true);
    ++count;
  }
  const bool more = waiting["more"].is_true();
  Html content = html(R"(<div class=heading><h1>Inbox</h1><p>{}</p>
<label id=select-all hidden><input type=checkbox> Select all</label></div>{}{}{})",
                      when(count != 0, html("{} waiting{}, oldest first", count,
                                            when(more || !from.empty(), " on this page"))),
                      doubt_section(visit), cards, selection_bar());
  if (count == 0 && !more) {
    content += html(
        "<div class=\"card empty\"><h2>Nothing is waiting</h2>"
        "<p>Requests that need a person appear here.</p></div>");
  }
  // The script follows each approved request by itself, so they are no part of the version.
  const std::string version = version_of(content);
  if (!approved.empty()) {
    content +=
        html(R"(<section class="card decided"><h2>Approved</h2><ul class=brief>{}</ul></section>)",
             approved);
  }
  content += html("<p class=pager>{}{}</p>",
                  when(!from.empty(), html(R"(<a href="/">Oldest requests</a>)")),
                  when(more, html(R"(<a href="/?from={}">Newer requests</a>)", waiting["next"])));
  return {.title = count == 0 ? "Inbox" : fmt::format("({}) Inbox", count),
          .content = content,
          .version = version};
}

}  // namespace writgate::console
