#include "parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "times.hpp"

namespace writgate::console {
namespace {

// A path cannot name a member that has a NUL in its name, so its object is shown as JSON.
bool has_plain_members(const Node& value) {
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value.name(i).find('\0') != std::string_view::npos) return false;
  }
  return value.size() != 0;
}

void add_leaves(Html& rows, const Html& path, const Node& value, int depth) {
  constexpr int kDeepest = 4;
  const std::string_view json = value.json();
  if (depth == kDeepest || !has_plain_members(value)) {
    rows += html(R"(<dt>{}</dt><dd class="{}"><bdi>{}</bdi></dd>)", path,
                 json.starts_with('"') ? "text" : "", value);
    return;
  }
  const bool is_array = json.starts_with('[');
  for (std::size_t i = 0; i < value.size(); ++i) {
    const std::string name = is_array ? std::to_string(i) : std::string(value.name(i));
    const Html step = html("<bdi>{}</bdi>", Doc().set("/name", name)["name"]);
    add_leaves(rows, path.empty() ? step : html("{}.{}", path, step), value[name], depth + 1);
  }
}

}  // namespace

Html clock_time(const Node& time) {
  const std::string words = spelled_time(time.text());
  return when(!words.empty(),
              html(R"(<time datetime="{}Z">{}</time>)", time.text().substr(0, 19), words));
}

Html relative_time(const Node& time) {
  return html("<span class=relative>{}</span>", clock_time(time));
}

std::string grouped(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", grouped(count), thing, count == 1 ? "" : "s");
}

std::uint64_t number_in(std::string_view digits) {
  std::uint64_t count = 0;
  std::from_chars(digits.begin(), digits.end(), count);
  return count;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

Html joined(const Node& array, std::string_view between) {
  Html list;
  for (const Node& item : array) list += html("{}{}", list.empty() ? "" : between, item);
  return list;
}

bool has_item(const Node& array, std::string_view text) {
  for (const Node& item : array) {
    if (item.text() == text) return true;
  }
  return false;
}

std::string address(std::string_view path, Fields query) {
  std::erase_if(query, [](const auto& pair) { return pair.second.empty(); });
  return std::string(path) + (query.empty() ? "" : "?" + query_string(query));
}

Html term(const Html& name, const Html& value) {
  return when(!value.empty(), html("<dt>{}</dt><dd>{}</dd>", name, value));
}

Html leaves(const Node& value) {
  if (!value.exists() || value.json() == "{}") return {};
  Html rows;
  add_leaves(rows, {}, value, 0);
  return html("<dl class=leaves>{}</dl>", rows);
}

Html panel(std::string_view style, const Html& title, const Html& content) {
  return when(!content.empty(),
              html(R"(<section class="panel {}"><h3>{}</h3>{}</section>)", style, title, content));
}

Html agent_panel(const Node& request) {
  const Html context = leaves(request["context"]);
  return panel("agent", "The agent’s own words",
               html("{}{}", leaves(request["args"]),
                    when(!context.empty(), html("<h4>Context that it gave</h4>{}", context))));
}

Html title_of(const Node& request) {
  for (const Node& words :
       {request["card"]["title"], request["description"], request["capability"]}) {
    if (!words.text().empty()) return words;
  }
  return "A request for an unknown action";
}

std::vector<Change> changes_of(const Node& card) {
  const auto value = [](const Node& node) {
    return node.exists() ? std::optional(shown(node)) : std::nullopt;
  };
  // So that 104.5 and 80 read as 104.50 and 80.00.
  const auto cents = [](const Node& node) -> std::optional<std::string> {
    const std::string_view digits = node.json();
    const std::size_t point = digits.find('.');
    const std::size_t places = point == std::string_view::npos ? 0 : digits.size() - point - 1;
    if (digits.empty() || digits.find_first_not_of("-.0123456789") != std::string_view::npos ||
        places > 2) {
      return std::nullopt;
    }
    return std::string(digits) + std::string(".00").substr(places == 0 ? 0 : places + 1);
  };
  std::vector<Change> changes;
  for (const Node& change : card["changes"]) {
    const auto was = cents(change["old"]);
    const auto is = cents(change["new"]);
    const bool as_money = was && is && !(was->ends_with(".00") && is->ends_with(".00"));
    changes.push_back({shown(change["name"]), as_money ? was : value(change["old"]),
                       as_money ? is : value(change["new"])});
  }
  return changes;
}

Html changes_table(const Node& card) {
  const auto value = [](const std::optional<std::string>& text) {
    return text ? html("<bdi>{}</bdi>", *text) : html("<small>not set</small>");
  };
  Html rows;
  for (const Change& change : changes_of(card)) {
    rows += term(change.name, html("{} <small>to</small> <strong>{}</strong>", value(change.was),
                                   value(change.is)));
  }
  if (const std::uint64_t more = count_of(card["more_changes"]); more != 0) {
    rows += term(counted(more, "more change"), "See the arguments.");
  }
  return when(!rows.empty(), html(R"(<dl class="leaves moves">{}</dl>)", rows));
}

Html author_of(const Node& change) {
  const Node owners = change["signed_by"];
  if (owners.size() == 0) {
    return html("<strong>{}</strong> <small>(a name that was typed, not signed)</small>",
                change["by"]);
  }
  return html("the owner{} <strong>{}</strong>, who signed <small>(proposed as {})</small>",
              when(owners.size() > 1, "s"), joined(owners), change["by"]);
}

Html totals_table(const Visit& visit, const Node& totals, const Charges& approved) {
  Html rows;
  for (const Node& total : totals) {
    if (total["all_tenants"].is_true() && !visit.only_tenant().empty()) continue;
    const auto coming = approved.find(total["counter"].text());
    const Figure more = coming != approved.end() ? coming->second : Figure();
    const Figure max(total["max"].json());
    const Figure after = Figure(total["total"].json()) + more + Figure(total["amount"].json());
    rows += html(R"(<tr class="{}"><th scope=row>{} <small>{} {}</small><td>{}{}<td>{}<td>{}</tr>)",
                 when(max.is_known() && after > max, "over"), total["limit"], total["key"],
                 spelled_window(total["window"].text()), total["total"],
                 when(more != Figure(), html(" <small>+ {} approved</small>", more.text())),
                 total["amount"], total["max"]);
  }
  return when(!rows.empty(),
              html("<table class=totals><tr><th>Limit</th><th>So far</th><th>This</th><th>Max</th>"
                   "</tr>{}</table>",
                   rows));
}

Html reason_list(const Node& reasons) {
  Html items;
  for (const Node& reason : reasons) {
    const Node name = reason[reason["rule"].exists() ? "rule" : "code"];
    const bool is_said = reason["message"].text().find(fmt::format("limit {}", name.text())) !=
                         std::string_view::npos;
    items +=
        html("<li>{} {}</li>", reason["message"], when(!is_said, html("<code>{}</code>", name)));
  }
  return when(!items.empty(), html("<ul class=reasons>{}</ul>", items));
}

std::string reason_names(const Node& reasons) {
  std::string names;
  for (const Node& reason : reasons) {
    names += (names.empty() ? "" : ", ") + shown(reason[reason["rule"].exists() ? "rule" : "code"]);
  }
  return names;
}

Html empty_card(const Html& title, const Html& advice) {
  return html(R"(<div class="card empty"><h2>{}</h2><p>{}</p></div>)", title, advice);
}

std::string log_failure(const Visit& visit) {
  if (!visit.log_fails()) return "";
  const Node index = visit.verdict["problems"][0]["index"];
  return fmt::format("The log fails verification{}.",
                     index.exists() ? " at record " + shown(index) : "");
}

Html notice(std::string_view tone, const Html& content) {
  return html(R"(<p class="notice {}">{}</p>)", tone, content);
}

}  // namespace writgate::console
