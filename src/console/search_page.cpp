#include <array>

#include "pages.hpp"

namespace writgate::console {
namespace {

struct Filter {
  const char* name;
  const char* label;
  const char* example;
};

constexpr std::array<Filter, 9> kTextFilters{{{"user", "User", ""},
                                              {"resource", "Resource", ""},
                                              {"agent", "Agent", ""},
                                              {"capability", "Capability", ""},
                                              {"request", "Request", "req_…"},
                                              {"key", "Key", ""},
                                              {"subject", "Data subject", ""},
                                              {"since", "Since (UTC)", "2027-01-31 or 24h"},
                                              {"until", "Until (UTC)", "2027-01-31 18:00"}}};

// The filters that were filled in, without the space that pasting leaves around them.
Fields filters_in(const Fields& query) {
  Fields filters;
  const auto take = [&](const char* name) {
    const std::string value = field(query, name);
    const std::size_t first = value.find_first_not_of(" \t");
    if (first == std::string::npos) return;
    filters[name] = value.substr(first, value.find_last_not_of(" \t") + 1 - first);
  };
  for (const Filter& filter : kTextFilters) take(filter.name);
  take("outcome");
  return filters;
}

Html search_form(const Fields& filters) {
  Html outcomes;
  for (const char* outcome : {"execute", "needs_approval", "queued", "denied", "rejected"}) {
    outcomes += html(R"(<option value="{}" {}>{}</option>)", outcome,
                     when(field(filters, "outcome") == outcome, "selected"), plain_words(outcome));
  }
  Html inputs;
  for (const Filter& filter : kTextFilters) {
    inputs += html(R"(<label>{}<input name="{}" value="{}" placeholder="{}" spellcheck=false )"
                   "autocapitalize=off></label>",
                   filter.label, filter.name, field(filters, filter.name), filter.example);
  }
  return html(R"(<form class="card filters" action="/search" role=search>{}
<label>Outcome<select name=outcome><option value="">Any</option>{}</select></label>
<p><button class=primary>Search</button>{}</p></form>)",
              inputs, outcomes, when(!filters.empty(), html(R"(<a href="/search">Clear</a>)")));
}

std::string_view event_name(const Node& record) {
  if (record["outcome"].exists()) return record["outcome"].text();
  if (record["decision"].exists()) return record["decision"].text();
  return record[record["type"].text() == "result" ? "state" : "type"].text();
}

Html record_subject(const Node& record) {
  if (record["request"].exists()) {
    return html(R"(<a href="/requests/{}">{}</a> <code>{}</code>)", record["request"],
                record["capability"].exists() ? Html(record["capability"]) : Html("request"),
                record["resource"]);
  }
  Html words;
  for (const char* member : {"action", "role", "owner", "capability", "policy", "status"}) {
    if (record[member].exists()) words += html("{} ", record[member]);
  }
  return words;
}

Html record_row(const Node& record) {
  Html people;
  for (const char* member : {"approver", "by", "agent"}) {
    if (people.empty()) people = record[member];
  }
  if (record["outcome"].exists() && record["user"].exists()) {
    people += html(" <small>for {}</small>", record["user"]);
  }
  Html reasons;
  for (const Node& reason : record["reasons"]) {
    reasons += html("{}{}", reasons.empty() ? "" : ", ",
                    reason[reason["rule"].exists() ? "rule" : "code"]);
  }
  return html("<tr><td>{}<td>{}<td>{}<td class=number>{}<td>{}<td class=cause>{}{}</tr>",
              clock_time(record["time"]), badge(event_name(record)), record_subject(record),
              amount_of(record["args"]), people, reasons,
              when(record["erased"].is_true(), html(" <small>erased</small>")));
}

Html results_of(const Doc& found, Fields filters) {
  Html rows;
  for (const Node& record : found["records"]) rows += record_row(record);
  if (rows.empty()) {
    return html("<div class=\"card empty\"><h2>No record matches</h2>"
                "<p>Names must match in full.</p></div>");
  }
  filters["from"] = found["next"].text();
  return html("<div class=card><table class=records><thead><tr><th>Time<th>Event<th>What"
              "<th class=number>Amount<th>Who<th>Why</thead>{}</table></div><p class=pager>{}</p>",
              rows,
              when(found["more"].is_true(),
                   html(R"(<a href="/search?{}">Older records</a>)", query_string(filters))));
}

}  // namespace

Page search_page(const Visit& visit) {
  const Fields filters = filters_in(visit.request.query);
  Doc options = Doc::parse(R"({"details": true, "limit": 50, "newest_first": true})");
  for (const auto& [name, value] : filters) options.set("/" + name, value);
  if (const std::string from = field(visit.request.query, "from"); !from.empty()) {
    options.set_json("/from", from);
  }
  Page page{"Search", html("<div class=heading><h1>Search</h1><p>Newest first</p></div>{}",
                           search_form(filters))};
  try {
    page.content += results_of(visit.gate.call(writgate_gate_log_search, options), filters);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID && error.status() != WRITGATE_NOT_FOUND) throw;
    page.content += notice("bad", error.what());
    page.status = 400;
  }
  return page;
}

}  // namespace writgate::console
