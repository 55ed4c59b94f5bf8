#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>

#include "pages.hpp"
#include "results.hpp"
#include "times.hpp"

namespace writgate::console {
namespace {

constexpr std::size_t kResultsOnPage = 50;
constexpr std::size_t kResultsInFile = 10000;

struct Filter {
  const char* name;
  const char* label;
  const char* example;
};

// The first few are always shown.
constexpr std::size_t kMainFilters = 4;
constexpr auto kTextFilters = std::to_array<Filter>({{"q", "Find", "Order, user, request or key"},
                                                     {"since", "Since (UTC)", "24h, or a date"},
                                                     {"until", "Until (UTC)", "2027-01-31"},
                                                     {"tenant", "Tenant", ""},
                                                     {"user", "User", ""},
                                                     {"resource", "Resource", ""},
                                                     {"agent", "Agent", ""},
                                                     {"capability", "Capability", ""},
                                                     {"reason", "Rule or limit", ""},
                                                     {"key", "Key", ""},
                                                     {"subject", "Data subject", ""},
                                                     {"writ", "Writ", ""},
                                                     {"trace", "Trace", ""}});

struct Choice {
  const char* value;
  const char* words;
};

constexpr auto kRecordTypes = std::to_array<Choice>({{"decision", "Decisions"},
                                                     {"approval", "Approvals and declines"},
                                                     {"closure", "Lapses and cancellations"},
                                                     {"result", "Results"},
                                                     {"resolution", "Resolved doubts"},
                                                     {"policy", "Policy changes"},
                                                     {"key", "Key changes"},
                                                     {"owners", "Changes of owners"},
                                                     {"revocation", "Revoked writs"},
                                                     {"erasure", "Erasures"},
                                                     {"summary", "Floods of refusals"}});

bool offers(const Visit& visit, std::string_view filter) {
  return filter != "tenant" || (visit.has_tenants() && visit.audits_whole_gate());
}

Fields filters_in(const Visit& visit) {
  Fields filters;
  const auto take = [&](const char* name) {
    if (std::string value = visit.query(name); !value.empty() && offers(visit, name)) {
      filters[name] = std::move(value);
    }
  };
  for (const Filter& filter : kTextFilters) take(filter.name);
  take("outcome");
  take("type");
  return filters;
}

// An outcome and a type belong to one record, so a search by either lists records.
bool is_by_request(const Fields& filters) {
  return !filters.contains("outcome") && !filters.contains("type");
}

Finder finder_for(const Visit& visit, Fields filters) {
  const std::string word = field(filters, "q");
  filters.erase("q");
  if (filters.contains("until")) filters["until"] = end_of_date(filters["until"]);
  return {visit, ways_to_find(visit, word, filters), is_by_request(filters)};
}

Html search_form(const Visit& visit, const Fields& filters) {
  const auto option = [&](const char* name, const char* value, const Html& words) {
    return html(R"(<option value="{}" {}>{}</option>)", value,
                when(field(filters, name) == value, "selected"), words);
  };
  Html outcomes = option("outcome", "", "Any");
  for (const char* name : kOutcomes) outcomes += option("outcome", name, plain_words(name));
  Html types = option("type", "", "Any");
  for (const Choice& type : kRecordTypes) types += option("type", type.value, type.words);

  Html first;
  Html more;
  bool uses_more = !is_by_request(filters);
  for (std::size_t i = 0; i < kTextFilters.size(); ++i) {
    const Filter& filter = kTextFilters[i];
    if (!offers(visit, filter.name)) continue;
    (i < kMainFilters ? first : more) +=
        html(R"(<label>{}<input name="{}" value="{}" placeholder="{}" spellcheck=false )"
             "autocapitalize=off></label>",
             filter.label, filter.name, field(filters, filter.name), filter.example);
    uses_more |= i >= kMainFilters && filters.contains(filter.name);
  }
  return html(R"(<form class="card search" action="/search" role=search>
<div class=filters>{}</div>
<details {}><summary>More filters</summary>
<div class=filters>{}<label>Outcome<select name=outcome>{}</select></label>
<label>Kind of record<select name=type>{}</select></label></div></details>
<p><button class=primary>Search</button>{}</p></form>)",
              first, when(uses_more, "open"), more, outcomes, types,
              when(!filters.empty(), html(R"(<a href="/search">Clear</a>)")));
}

Html older_link(std::string_view path, Fields query, const Finder::Found& found) {
  if (!found.next) return {};
  query["from"] = std::to_string(*found.next);
  return html(R"(<p class=pager><a href="{}">Older</a></p>)", address(path, query));
}

Html no_results(const Visit& visit, const std::string& tenant) {
  if (!tenant.empty() &&
      Finder(visit, {Fields{{"tenant", tenant}}}, false).page(std::nullopt, 1).records.empty()) {
    return empty_card("No record of this tenant was found", "Check how it is spelled.");
  }
  return empty_card("Nothing matches", "Names must match in full.");
}

Html results_of(const Visit& visit, const Fields& filters) {
  const Finder finder = finder_for(visit, filters);
  // Counting takes as long as all the rest.
  auto counting = std::async(std::launch::async, [&] { return finder.total(); });
  const Finder::Found found = finder.page(place_in(visit), kResultsOnPage);
  const bool by_name = filters.contains("q") || filters.contains("user") ||
                       filters.contains("resource") || filters.contains("subject");
  const bool lacks_tenant = by_name && offers(visit, "tenant") && !filters.contains("tenant");
  const Html hint = "To find a tenant’s users and resources, fill in the tenant.";
  const Html table = results_table(visit, found.records, is_by_request(filters));
  if (table.empty()) {
    return lacks_tenant ? empty_card("Nothing found without a tenant", hint)
                        : no_results(visit, field(filters, "tenant"));
  }
  // A name that found only requests from before there were tenants may have later ones too.
  const bool may_miss_some =
      lacks_tenant && std::ranges::all_of(found.records, [](const Node& one) {
        return one["resource"].exists() && !one["tenant"].exists();
      });
  const Html advice = when(may_miss_some, notice("info", hint));
  const Finder::Total total = counting.get();
  return html(R"({}<div class=heading><p id=total>{}{}, newest first</p>)"
              R"(<a href="{}">Download as CSV</a></div>{}{})",
              advice, when(!total.is_whole, "At least "), counted(total.count, "result"),
              address("/search.csv", filters), table, older_link("/search", filters, found));
}

// The gate's own messages about a filter speak of options and commands.
std::string filter_problem(const Error& error) {
  const std::string_view message = error.what();
  for (const char* name : {"since", "until"}) {
    if (message.find(fmt::format("\"{}\"", name)) != std::string_view::npos) {
      return fmt::format(
          "{} must be a date such as 2027-01-31, a time such as 2027-01-31 09:30, or an age such "
          "as "
          "24h.",
          plain_words(name));
    }
  }
  return plain_words(message.substr(0, message.find("; see `")));
}

}  // namespace

Page search_page(const Visit& visit) {
  const Fields filters = filters_in(visit);
  Page page{"Search",
            html("<div class=heading><h1>Search</h1></div>{}", search_form(visit, filters))};
  try {
    page.content += results_of(visit, filters);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID && error.status() != WRITGATE_NOT_FOUND) throw;
    page.content += notice("bad", filter_problem(error));
    page.status = 400;
  }
  return page;
}

HttpResponse search_file(const Visit& visit) {
  const Fields filters = filters_in(visit);
  const Finder::Found found = finder_for(visit, filters).page(std::nullopt, kResultsInFile);
  if (found.next) {
    throw Error(WRITGATE_INVALID,
                fmt::format("A file holds at most {}. Go back, and search a shorter period.",
                            counted(kResultsInFile, "result")));
  }
  return {200,
          "text/csv; charset=utf-8",
          results_csv(visit, found.records, is_by_request(filters)),
          {{"Content-Disposition", R"(attachment; filename="writgate-search.csv")"}}};
}

Page decided_page(const Visit& visit) {
  std::vector<Fields> ways;
  for (const Node& key : visit.call(writgate_gate_key_list)["keys"]) {
    if (key["role"].text() == "approver" && key["owner"].text() == visit.person.name &&
        key["tenant"].text() == visit.person.tenant) {
      for (const char* type : {"approval", "resolution", "closure"}) {
        ways.push_back({{"key", std::string(key["kid"].text())}, {"type", type}});
      }
    }
  }
  const Finder::Found found = Finder(visit, ways, false).page(place_in(visit), kResultsOnPage);
  const Html table = results_table(visit, found.records, false);
  return {"Decided",
          html("<div class=heading><h1>Decided</h1><p>Your own votes, newest first</p></div>{}{}",
               table.empty() ? empty_card("Nothing yet", "What you decide appears here.") : table,
               older_link("/decided", {}, found))};
}

}  // namespace writgate::console
