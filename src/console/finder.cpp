#include "finder.hpp"

#include <algorithm>

#include "parts.hpp"

namespace writgate::console {
namespace {

// Each capability of the active policy, with the template of its resource.
Node resource_templates(const Visit& visit) {
  if (!visit.about["policy"].exists()) return Doc();
  const std::string_view active = visit.about["policy"].text();
  return visit.call(writgate_gate_policy_text, Doc().set("/policy", active))["resources"];
}

// The names that `word` makes in the resource templates with one place, such as orders/{order_id}.
Names resources_named(const Node& templates, const std::string& word) {
  Names resources{word};
  for (std::size_t i = 0; i < templates.size(); ++i) {
    std::string name(templates[templates.name(i)].text());
    if (std::ranges::count(name, '{') != 1) continue;
    resources.insert(name.replace(name.find('{'), name.find('}') + 1 - name.find('{'), word));
  }
  return resources;
}

bool is_trace_id(std::string_view word) {
  constexpr std::size_t kTraceIdSize = 32;
  return word.size() == kTraceIdSize && word.find_first_not_of('0') != std::string_view::npos &&
         word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

Finder::Finder(const Visit& visit, std::vector<Fields> ways, bool by_request)
    : visit_(visit), ways_(std::move(ways)), by_request_(by_request) {
  if (const std::string only = visit.only_tenant(); !only.empty()) {
    for (Fields& way : ways_) way["tenant"] = only;
  }
}

Finder::Found Finder::read(std::optional<std::uint64_t> from, std::size_t limit, const Fields& more,
                           bool details) const {
  std::map<std::uint64_t, Node, std::greater<>> records;
  Found found;
  for (Fields way : ways_) {
    way.insert(more.begin(), more.end());
    Doc options = Doc::parse(R"({"newest_first": true})");
    options.set_json("/limit", std::to_string(limit));
    options.set_json("/details", details ? "true" : "false");
    if (from) options.set_json("/from", std::to_string(*from));
    for (const auto& [name, value] : way) options.set("/" + name, value);
    const Doc page = visit_.call(writgate_gate_log_search, options);
    for (const Node& record : page["records"]) records.emplace(count_of(record["index"]), record);
    if (page["more"].is_true())
      found.next = std::max(found.next.value_or(0), count_of(page["next"]));
  }
  // Past where one search stopped, the others' finds would leave a gap.
  for (const auto& [index, record] : records) {
    if (!found.next || index > *found.next) found.records.push_back(record);
  }
  return found;
}

Finder::Found Finder::page(std::optional<std::uint64_t> from, std::size_t limit) const {
  // A request has two records or more.
  const std::size_t at_once = std::min<std::size_t>(by_request_ ? 2 * limit + 8 : limit + 1, 1000);
  const auto was_on_earlier_page = [&](const std::string& request) {
    if (!from) return false;
    const auto has_newer = [&](const Finder& finder) {
      const Found newest = finder.read(std::nullopt, 1, {{"request", request}}, false);
      return !newest.records.empty() && count_of(newest.records[0]["index"]) > *from;
    };
    // Most have no newer record at all, which takes one search to see.
    return (ways_.size() == 1 || has_newer(Finder(visit_, {Fields()}, false))) && has_newer(*this);
  };
  Found page{.next = from};
  Names seen;
  do {
    const Found found = read(page.next, at_once, {}, true);
    for (const Node& record : found.records) {
      const std::string request(by_request_ ? record["request"].text() : "");
      if (!request.empty() && (!seen.insert(request).second || was_on_earlier_page(request))) {
        continue;
      }
      if (page.records.size() == limit) return {page.records, count_of(record["index"])};
      page.records.push_back(record);
    }
    page.next = found.next;
  } while (page.next);
  return page;
}

Finder::Total Finder::total() const {
  constexpr std::size_t kMostCounted = 1000;
  const Found found = read(std::nullopt, kMostCounted, {}, false);
  Total total{.is_whole = !found.next};
  Names seen;
  for (const Node& record : found.records) {
    const std::string_view request = by_request_ ? record["request"].text() : "";
    if (request.empty() || seen.emplace(request).second) ++total.count;
  }
  return total;
}

std::optional<std::uint64_t> place_in(const Visit& visit) {
  const std::string from = visit.query("from");
  if (from.empty()) return std::nullopt;
  if (from.size() > 18 || from.find_first_not_of("0123456789") != std::string::npos) {
    throw Error(WRITGATE_INVALID, "This address names no page of results. Search again.");
  }
  return number_in(from);
}

std::vector<Fields> ways_to_find(const Visit& visit, const std::string& word,
                                 const Fields& filters) {
  std::vector<Fields> ways;
  const auto add = [&](const std::string& name, const std::string& value) {
    Fields way = filters;
    if (!name.empty() && way.emplace(name, value).first->second != value) return;
    // Such a name is known only within a tenant, or among what was logged with none.
    if (visit.has_tenants() &&
        (way.contains("user") || way.contains("subject") || way.contains("resource"))) {
      way.emplace("tenant", "");
    }
    ways.push_back(std::move(way));
  };
  constexpr std::size_t kRequestNameSize = 36;
  if (word.empty()) {
    add("", "");
  } else if (word.starts_with("req_") && word.size() == kRequestNameSize) {
    add("request", word);
  } else {
    Names agents;
    for (const Node& key : visit.call(writgate_gate_key_list)["keys"]) {
      if (key["kid"].text() == word) add("key", word);
      if (key["role"].text() == "agent") agents.emplace(key["owner"].text());
    }
    if (agents.contains(word)) add("agent", word);
    const Node templates = resource_templates(visit);
    for (const std::string& name : resources_named(templates, word)) add("resource", name);
    if (templates[word].exists()) add("capability", word);
    add("user", word);
    add("subject", word);
    add("writ", word);
    if (is_trace_id(word)) add("trace", word);
  }
  return ways;
}

}  // namespace writgate::console
