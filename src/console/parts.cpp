#include "parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace writgate::console {
namespace {

struct Wording {
  std::string_view name;
  std::string_view words;
  std::string_view tone;
};

constexpr std::array<Wording, 15> kWordings{{{"execute", "Allowed", "good"},
                                             {"done", "Done", "good"},
                                             {"approve", "Approved", "good"},
                                             {"needs_approval", "Needs approval", "wait"},
                                             {"waiting", "Waiting", "wait"},
                                             {"ready", "About to run", "info"},
                                             {"queued", "Queued", "info"},
                                             {"running", "Running", "info"},
                                             {"in_doubt", "In doubt", "bad"},
                                             {"doubt", "In doubt", "bad"},
                                             {"denied", "Denied", "bad"},
                                             {"rejected", "Rejected", "bad"},
                                             {"failed", "Failed", "bad"},
                                             {"decline", "Declined", "bad"},
                                             {"declined", "Declined", "bad"}}};

Wording wording_of(std::string_view name) {
  const auto* found = std::find_if(kWordings.begin(), kWordings.end(),
                                   [&](const Wording& wording) { return wording.name == name; });
  return found != kWordings.end() ? *found : Wording{name, name, "plain"};
}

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

bool is_named_in(const Node& reasons, const Node& limit) {
  for (const Node& reason : reasons) {
    if (reason["code"].text() == "limit" && reason["rule"].text() == limit.text()) return true;
  }
  return false;
}

Html totals_table(const Node& totals, const Node& reasons) {
  Html rows;
  for (const Node& total : totals) {
    const Node window = total["window"];
    rows += html(R"(<tr class="{}"><th scope=row>{} <small>{}</small><td>{}<td>{}<td>{}</tr>)",
                 when(is_named_in(reasons, total["limit"]), "over"), total["limit"],
                 when(window.text() != "forever", window), total["total"], total["amount"],
                 total["max"]);
  }
  return when(!rows.empty(),
              html("<table class=totals><tr><th>Limit</th><th>So far</th><th>This</th><th>Max</th>"
                   "</tr>{}</table>",
                   rows));
}

}  // namespace

std::string plain_words(std::string_view name) {
  std::string words(wording_of(name).words);
  if (!words.empty()) words[0] = static_cast<char>(std::toupper(words[0]));
  return words;
}

std::string_view tone_of(std::string_view name) { return wording_of(name).tone; }

Html badge(std::string_view name) {
  return html(R"(<span class="badge {}">{}</span>)", tone_of(name), plain_words(name));
}

std::string_view progress_of(const Node& request) {
  const std::string_view state = request["state"].text();
  if (state == "denied" && request["reasons"][0]["code"].text() == "declined") return "declined";
  const bool is_ready = request["ready"].is_true() && !request["outdated"].is_true();
  return state == "waiting" && is_ready ? "ready" : state;
}

Html clock_time(const Node& time) {
  const std::string_view text = time.text();
  if (text.size() < 19) return {};
  return html(R"(<time datetime="{}Z">{} {} UTC</time>)", text.substr(0, 19), text.substr(0, 10),
              text.substr(11, 8));
}

Html relative_time(const Node& time) {
  return html("<span class=relative>{}</span>", clock_time(time));
}

std::string grouped(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::uint64_t count_of(const Node& number) {
  const std::string_view digits = number.json();
  std::uint64_t count = 0;
  std::from_chars(digits.begin(), digits.end(), count);
  return count;
}

Html joined(const Node& array) {
  Html list;
  for (const Node& item : array) list += html("{}{}", list.empty() ? "" : ", ", item);
  return list;
}

bool has_item(const Node& array, std::string_view text) {
  for (const Node& item : array) {
    if (item.text() == text) return true;
  }
  return false;
}

Html amount_of(const Node& args) {
  std::string amount(args["amount"].text());
  if (amount.empty() || amount.size() > 24 ||
      amount.find_first_not_of("0123456789.-") != std::string::npos) {
    return {};
  }
  const std::string_view currency = args["currency"].text();
  if (currency.size() != 3 || !std::all_of(currency.begin(), currency.end(),
                                           [](unsigned char c) { return std::isalpha(c) != 0; })) {
    return amount;
  }
  if (amount.size() > 2 && amount.find('.') == amount.size() - 2) amount += '0';
  return html("{} {}", amount, currency);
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

Html evidence_panels(const Node& decision) {
  return html("{}{}", panel("facts", "Facts from your systems", leaves(decision["facts"])),
              panel("limits", "Totals", totals_table(decision["totals"], decision["reasons"])));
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

Html notice(std::string_view tone, const Html& content) {
  return html(R"(<p class="notice {}">{}</p>)", tone, content);
}

}  // namespace writgate::console
