#include <array>

#include "pages.hpp"

namespace writgate::console {
namespace {

struct Filter {
  const char* name;
  const char* label;
  const char* example;
};

// The first few are always shown.
constexpr std::size_t kMainFilters = 3;
constexpr std::array<Filter, 10> kTextFilters{{{"user", "User", ""},
                                               {"resource", "Resource", ""},
                                               {"since", "Since (UTC)", "24h, or a date"},
                                               {"until", "Until (UTC)", "2027-01-31"},
                                               {"agent", "Agent", ""},
                                               {"capability", "Capability", ""},
                                               {"reason", "Rule or limit", ""},
                                               {"request", "Request", "req_…"},
                                               {"key", "Key", ""},
                                               {"subject", "Data subject", ""}}};

struct Choice {
  const char* value;
  const char* words;
};

constexpr std::array<Choice, 8> kRecordTypes{{{"decision", "Decisions"},
                                              {"approval", "Approvals and declines"},
                                              {"result", "Results"},
                                              {"resolution", "Resolved doubts"},
                                              {"policy", "Policy changes"},
                                              {"key", "Key changes"},
                                              {"erasure", "Erasures"},
                                              {"summary", "Floods of refusals"}}};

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
  take("type");
  return filters;
}

Html search_form(const Fields& filters) {
  const auto option = [&](const char* name, const char* value, const Html& words) {
    return html(R"(<option value="{}" {}>{}</option>)", value,
                when(field(filters, name) == value, "selected"), words);
  };
  Html outcomes = option("outcome", "", "Any");
  for (const char* outcome : kOutcomes)
    outcomes += option("outcome", outcome, plain_words(outcome));
  Html types = option("type", "", "Any");
  for (const Choice& type : kRecordTypes) types += option("type", type.value, type.words);

  Html first;
  Html more;
  bool uses_more = filters.contains("type");
  for (std::size_t i = 0; i < kTextFilters.size(); ++i) {
    const Filter& filter = kTextFilters[i];
    (i < kMainFilters ? first : more) +=
        html(R"(<label>{}<input name="{}" value="{}" placeholder="{}" spellcheck=false )"
             "autocapitalize=off></label>",
             filter.label, filter.name, field(filters, filter.name), filter.example);
    uses_more |= i >= kMainFilters && filters.contains(filter.name);
  }
  return html(R"(<form class="card search" action="/search" role=search>
<div class=filters>{}<label>Outcome<select name=outcome>{}</select></label></div>
<details {}><summary>More filters</summary>
<div class=filters>{}<label>Kind of record<select name=type>{}</select></label></div></details>
<p><button class=primary>Search</button>{}</p></form>)",
              first, outcomes, when(uses_more, "open"), more, types,
              when(!filters.empty(), html(R"(<a href="/search">Clear</a>)")));
}

std::string_view event_name(const Node& record) {
  if (record["outcome"].exists()) return record["outcome"].text();
  if (record["decision"].exists()) return record["decision"].text();
  return record[record["type"].text() == "result" ? "state" : "type"].text();
}

Html record_subject(const Node& record) {
  const Html resource =
      when(record["resource"].exists(), html(" <code>{}</code>", record["resource"]));
  if (record["request"].exists()) {
    return html(R"(<a href="/requests/{}">{}</a>{})", record["request"],
                record["capability"].exists() ? Html(record["capability"]) : Html("request"),
                resource);
  }
  if (record["outcome"].exists()) return html("{}{}", record["capability"], resource);
  if (record["records"].exists()) return html("{} records", grouped(record["records"].size()));
  Html words;
  for (const char* member : {"action", "role", "owner", "capability", "policy", "status"}) {
    if (record[member].exists()) words += html("{} ", record[member]);
  }
  return words;
}

Html record_people(const Node& record) {
  if (record["type"].text() == "result") return "the executor";
  for (const char* member : {"approver", "by"}) {
    if (record[member].exists()) return record[member];
  }
  if (record["type"].text() == "approval") return {};  // its approver was erased
  return html("{}{}", record["agent"],
              when(record["outcome"].exists() && record["user"].exists(),
                   html(" <small>for {}</small>", record["user"])));
}

Html record_cause(const Node& record) {
  if (record["approvals"].exists()) return "approved";
  Html causes;
  const auto add = [&](const Html& cause) {
    causes += html("{}<span>{}</span>", causes.empty() ? "" : ", ", cause);
  };
  for (const Node& reason : record["reasons"])
    add(reason[reason["rule"].exists() ? "rule" : "code"]);
  const Node refusals = record["refusals"];
  for (std::size_t i = 0; i < refusals.size(); ++i) {
    add(html("{} × {}", grouped(count_of(refusals[refusals.name(i)])), refusals.name(i)));
  }
  return causes;
}

Html record_row(const Node& record) {
  return html("<tr><td>{}<td>{}<td>{}<td class=number>{}<td>{}<td class=cause>{}{}</tr>",
              clock_time(record["time"]), badge(event_name(record)), record_subject(record),
              amount_of(record["args"]), record_people(record), record_cause(record),
              when(record["erased"].is_true(), html(" <small>erased</small>")));
}

Html results_of(const Doc& found, Fields filters) {
  Html rows;
  for (const Node& record : found["records"]) rows += record_row(record);
  if (rows.empty()) {
    return html(
        "<div class=\"card empty\"><h2>No record matches</h2>"
        "<p>Names must match in full.</p></div>");
  }
  filters["from"] = found["next"].text();
  return html(
      "<div class=card><table class=records><thead><tr><th>Time<th>Event<th>What"
      "<th class=number>Amount<th>Who<th>Why</thead>{}</table></div><p class=pager>{}</p>",
      rows,
      when(found["more"].is_true(),
           html(R"(<a href="/search?{}">Older records</a>)", query_string(filters))));
}

}  // namespace

Page search_page(const Visit& visit) {
  const Fields filters = filters_in(visit.request.query);
  // Its own page has all its records, and needs no scan of the log.
  if (filters.size() == 1 && filters.contains("request"))
    return request_page(visit, filters.at("request"));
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
