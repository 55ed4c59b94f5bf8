#include <fmt/format.h>

#include <algorithm>

#include "chart.hpp"
#include "pages.hpp"
#include "times.hpp"

namespace writgate::console {
namespace {

constexpr std::array kEndings{"done",   "waiting", "queued",   "running",   "in_doubt",
                              "failed", "denied",  "declined", "cancelled", "lapsed"};

Html large_figure(const Html& name, const Html& value, const Html& detail = {}) {
  return html("<div><h3>{}</h3><p class=amount>{}</p><p class=aside>{}</p></div>", name, value,
              detail);
}

// A failure is at the top of every page, so this says the rest.
Html verdict_notice(const Visit& visit) {
  const Node& verdict = visit.verdict;
  if (verdict["unable"].is_true()) return {};
  if (!verdict["ok"].is_true()) return notice("wait", "The log is being verified.");
  const Html extent = visit.audits_whole_gate() ? html("The first {} and the store’s state were",
                                                       counted(count_of(verdict["size"]), "record"))
                                                : Html("The log was");
  const Html unchecked = joined(verdict["unchecked"], "; ");
  if (unchecked.empty()) {
    return notice("good", html("{} verified at {}.", extent, clock_time(verdict["time"])));
  }
  return notice("wait",
                html("What is not archived was verified at {}.{}", clock_time(verdict["time"]),
                     when(visit.audits_whole_gate(), html(" Left out: {}.", unchecked))));
}

Html log_section(const Visit& visit) {
  // The size and the root are what the store claims, which a failure has disproved.
  if (visit.log_fails()) return {};
  if (!visit.audits_whole_gate()) return verdict_notice(visit);
  const Doc log = visit.call(writgate_gate_log_state);
  const Node checkpoint = log["checkpoint"];
  const std::uint64_t size = count_of(log["size"]);
  const std::uint64_t covered = std::min(size, count_of(checkpoint["size"]));
  const bool is_off = checkpoint.exists() && !checkpoint["matches"].is_true();
  return html(
      R"(<section class=card><h2>The log</h2><div class=figures>{}{}{}</div>{}
<details><summary>Root, key and signed checkpoint</summary><dl>{}{}</dl><pre>{}</pre></details>
</section>)",
      large_figure("Records", grouped(size), html("latest {}", relative_time(log["time"]))),
      large_figure(
          "In a checkpoint", grouped(covered),
          when(checkpoint["time"].exists(), html("up to {}", clock_time(checkpoint["time"])))),
      large_figure("Not yet in one", grouped(size - covered)),
      is_off ? notice("bad",
                      "The log does not match its last checkpoint. It may have been altered "
                      "or put back. Tell the gate’s operator.")
             : verdict_notice(visit),
      term("Root", html("<code>{}</code>", log["root"])),
      term("Verifier key", html("<code>{}</code>", log["log_key"])), checkpoint["note"].text());
}

Html amount_terms(const Node& amounts) {
  Html terms;
  Names sums;
  for (const Node& amount : amounts) {
    const Node sum = amount["sum"];
    // Limits that add up the same thing, each by its own keys, have one total.
    if (sum.exists() &&
        sums.emplace(fmt::format("{} {}", sum.json(), amount["total"].json())).second) {
      terms +=
          term(html("Total of <code>{}</code>", sum),
               html("<strong>{}</strong> in {} done; the largest was {}", amount["total"],
                    counted(count_of(amount["requests"]), "request"), amount["request"]["max"]));
    }
  }
  for (const Node& amount : amounts) {
    if (!amount["sum"].exists() || amount["per"].json() != R"(["agent"])") continue;
    terms +=
        term(html("Most by one agent in a UTC day, for <code>{}</code>", joined(amount["limits"])),
             amount["day"]["max"]);
  }
  return terms;
}

Html capability_card(const Period& period, const Node& report, const Node& capability) {
  Html endings;
  std::uint64_t total = 0;
  for (const char* ending : kEndings) {
    const std::uint64_t count = count_of(capability["requests"][ending]);
    total += count;
    if (count == 0) continue;
    endings +=
        large_figure(plain_words(ending), grouped(count),
                     when(ending == std::string_view("waiting"), "approved or held ones too"));
  }
  const Node wait = capability["approvals"]["wait"];
  const Html terms =
      html("{}{}", amount_terms(capability["amounts"]),
           term("Time to an answer", when(wait.exists(), html("{} as a rule, and {} at most",
                                                              spelled_wait(wait["median"].json()),
                                                              spelled_wait(wait["max"].json())))));
  return html(R"(<section class="card capability"><h2>{} <small>{}</small></h2>{}{}{}</section>)",
              capability["name"], counted(total, "request"),
              when(total != 0, html(R"(<div class="figures endings">{}</div>)", endings)),
              when(!terms.empty(), html("<dl>{}</dl>", terms)),
              decisions_chart(period, report, capability));
}

Html refusals_card(const Node& report) {
  const auto line = [&](const Html& label, const Node& counts) {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) total += count_of(counts[counts.name(i)]);
    return when(total != 0, term(label, html("<strong>{}</strong>", grouped(total))));
  };
  const std::string floods = address("/search", {{"type", "summary"},
                                                 {"since", std::string(report["since"].text())},
                                                 {"until", std::string(report["until"].text())}});
  const Html lines = html(
      "{}{}", line("Forged, unreadable or for no known action", report["other"]["outcomes"]),
      line(html(R"(<a href="{}">Only counted, in a flood</a>)", floods), report["summarised"]));
  return when(!lines.empty(),
              html("<section class=card><h2>Other refusals</h2><dl>{}</dl></section>", lines));
}

Html fill_row(const Html& who, const Node& total, const Node& max) {
  if (!max.exists()) return html("<span>{}</span><span></span><span>{}</span>", who, total);
  return html(
      R"(<span>{}</span><meter aria-label="{}" value="{}" max="{}"></meter><span>{} of {}</span>)",
      who, who, total, max, total, max);
}

Html limit_fill(const Node& capability, const Node& limit) {
  constexpr std::size_t kFullest = 5;
  Html first =
      when(limit["total"].exists(), fill_row("All agents together", limit["total"], limit["max"]));
  Html rest;
  const Node agents = limit["agents"];
  for (std::size_t i = 0; i < agents.size(); ++i) {
    (i < kFullest ? first : rest) += fill_row(agents[i]["agent"], agents[i]["total"], limit["max"]);
  }
  return html(
      "<div><h3>{} · {} {}</h3>{}{}{}</div>", capability["name"], limit["limit"],
      spelled_window(limit["window"].text()),
      first.empty() ? html("<p class=aside>No agent has used any.</p>")
                    : html("<div class=fill>{}</div>", first),
      when(!rest.empty(),
           html("<details><summary>More agents</summary><div class=fill>{}</div></details>", rest)),
      when(limit["more"].exists(),
           html("<p class=aside>{} others have used less.</p>", limit["more"])));
}

// A report of no period reads no records, so these are always as they are now. They span tenants.
Html limits_section(const Visit& visit) {
  if (!visit.audits_whole_gate()) return {};
  constexpr std::string_view kNoPeriod = R"({"since": "2200-01-01", "until": "2200-01-01"})";
  Html limits;
  for (const Node& capability :
       visit.call(writgate_gate_report, Doc::parse(kNoPeriod))["capabilities"]) {
    for (const Node& limit : capability["limits_now"]) limits += limit_fill(capability, limit);
  }
  return when(
      !limits.empty(),
      html("<section class=card><h2>How full each agent’s limits are now</h2>{}"
           "<p class=aside>Other limits, such as those for each tenant, user or resource, may be "
           "fuller. A request’s card has those that apply to it.</p></section>",
           limits));
}

Html report_cards(const Period& period, const Node& report) {
  std::multimap<std::uint64_t, Html, std::greater<>> busiest_first;
  for (const Node& capability : report["capabilities"]) {
    busiest_first.emplace(count_of(capability["decisions"]),
                          capability_card(period, report, capability));
  }
  if (report["out_of_reach"].is_true()) {
    return empty_card("Part of this period is archived",
                      "The archive’s files are not at hand. Choose a shorter period, or ask the "
                      "gate’s operator for a report.");
  }
  Html cards;
  for (const auto& [decisions, card] : busiest_first) cards += card;
  return cards += refusals_card(report);
}

}  // namespace

Page overview_page(const Visit& visit) {
  const Period& period = chosen(kPeriods, visit.query("period"));
  Html choices;
  for (const Period& one : kPeriods) {
    choices += html(R"(<a href="/overview?period={}" aria-current="{}">{}</a>)", one.name,
                    &one == &period ? "true" : "false", one.label);
  }
  const std::optional<Doc> report = visit.services.reports.latest(period, visit.only_tenant());
  const std::string until(report ? (*report)["until"].text() : "");
  Page page{"Overview",
            html(R"(<div class=heading><h1>Overview</h1></div>{}{}
<div class=heading><h2>Requests</h2><p>{}</p><nav class=choices aria-label=Period>{}</nav></div>{})",
                 log_section(visit), limits_section(visit),
                 when(report.has_value(), html("{} up to {}", period.label, spelled_time(until))),
                 choices,
                 report ? report_cards(period, *report)
                        : empty_card("Counting", "This page will fill in by itself."))};
  // The browser loads it again when what is under way has ended.
  constexpr std::time_t kFreshSeconds = 60;
  if (!visit.verdict["ok"].exists()) page.version = "verifying";
  if (until < shifted(visit.about["time"].text(), -kFreshSeconds))
    page.version += "counting" + until;
  return page;
}

}  // namespace writgate::console
