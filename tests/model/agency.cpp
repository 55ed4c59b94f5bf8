#include "model/agency.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace wg::model {
namespace {

using Over = Limit::Over;
using Per = Limit::Per;

constexpr std::string_view kPolicy = R"(policy: biz
version: {version}
tenants: {tenants}
schemas:
  number: {{type: integer, minimum: 0, maximum: 1000}}
  facts:
    type: object
    properties: {{client: {{type: string}}, risk: {{type: integer}}, views: {{type: integer}}}}
    required: [client, risk, views]
capabilities:
  inspect:
    description: Read a site.
    effect: read
    agents: [support-agent]
    roles: [staff]
    resource: sites/{{site}}
    args: {{properties: {{site: {{$ref: "#/schemas/number"}}}}, required: [site]}}
    rules: [{{id: any, allow: true}}]
)";

constexpr std::string_view kWrite = R"(  {name}:
    description: Version {version} of it.
    mode: {mode}
    accept_risk: It is a test.
    agents: [support-agent]
    roles: [staff]
    resource: "{resource}"
    lease: {lease}
    repeat_window: {repeat}
    facts: {{$ref: "#/schemas/facts"}}
    subject: facts.client
    approval: {{roles: [{role}], expires: {expiry}}}
    limits: [{limits}]
)";

constexpr std::string_view kBook = R"(    args:
      properties:
        campaign: {$ref: "#/schemas/number"}
        amount: {$ref: "#/schemas/number"}
        start: {type: string, format: date-time}
        rush: {type: boolean, default: false}
        memo: {type: [string, "null"], maxLength: 9}
      required: [campaign, amount, start]
    rules:
      - {id: risky, deny: facts.risk == 9}
      - {id: large, approval: args.amount >= 70}
      - {id: confirm, approval: has(args.rush) && args.rush, by: user}
      - {id: rest, allow: true}
)";

constexpr std::string_view kBoost = R"(    executor: buyer
    args:
      properties: {channel: {$ref: "#/schemas/number"}, cost: {$ref: "#/schemas/number"}}
      required: [channel, cost]
    rules:
      - {id: risky, deny: facts.risk == 9}
      - {id: large, approval: args.cost >= 70}
      - {id: rest, allow: true}
)";

constexpr std::string_view kBid = R"(    overwrites: true
    args:
      properties:
        items:
          type: array
          minItems: 1
          maxItems: 5
          items:
            properties: {slot: {$ref: "#/schemas/number"}, bid: {$ref: "#/schemas/number"}}
            required: [slot, bid]
      required: [items]
    rules:
      - {id: risky, deny: facts.risk == 9}
      - {id: rest, allow: true}
)";

// Each goes on from the rules of its capability.
constexpr std::string_view kBookHistory =
    R"(      - {{id: unread, deny: has(args.rush) && args.rush && history.reads == 0}}
    history: {{reads: {{of: [inspect], same: [user], within: {}}}}}
)";
constexpr std::string_view kBoostHistory = R"(      - {{id: rebid, deny: "history.bids in [1, 3]"}}
    history: {{bids: {{of: [bid], same: [user], within: {}}}}}
)";

std::vector<Limit> all_limits(Dice& dice) {
  const auto window = [&] { return dice.of<std::string>({"30m5s", "4h5s", "day"}); };
  const int size = dice.of({1, 1, 2, 3});
  std::vector<Limit> limits{
      {"book-agent", Job::book, Per::agent, 400 * size, window()},
      {"book-user", Job::book, Per::user, 250 * size, window(), Over::finance},
      {"book-place", Job::book, Per::resource, 200 * size, "forever",
       dice.of({Over::approval, Over::approval, Over::deny})},
      {"book-budget", Job::book, Per::client, 200 * size, window(), Over::deny, true},
      {"boost-budget", Job::boost, Per::client, 200 * size, window(),
       dice.of({Over::deny, Over::approval}), true},
      {"boost-user", Job::boost, Per::user, 150 * size, window()},
      {"bid-slot", Job::bid, Per::slot, 3 * size, window(), dice.of({Over::deny, Over::approval})}};
  for (Limit& limit : limits) limit.id += dice.of({"", "", "-b"});
  return limits;
}

std::string limit_text(const Limit& limit) {
  constexpr std::array kPer{"agent", "user", "resource", "facts.client", "item.slot"};
  constexpr std::array kOver{"", ", over: approval",
                             ", over: approval, by: {roles: [finance], count: 2}"};
  constexpr std::array kSum{"sum: args.amount", "sum: args.cost", "each: args.items"};
  return fmt::format(
      "{{id: {}, per: [{}], {}, max: {}, window: {}{}{}{}}}", limit.id,
      kPer.at(static_cast<std::size_t>(limit.per)), kSum.at(static_cast<std::size_t>(limit.job)),
      limit.max, limit.window, limit.window == "day" ? ", zone: Asia/Tokyo" : "",
      kOver.at(static_cast<std::size_t>(limit.over)), limit.in_budget ? ", budget: media" : "");
}

std::string write_text(const Terms& terms, Job job, std::string_view resource) {
  // The mode needs a limit, and this one is never reached.
  std::vector<std::string> limits{"{id: rate-" + std::to_string(static_cast<int>(job)) +
                                  ", per: [agent], max: 99999, window: 1h}"};
  for (const Limit& limit : terms.limits) {
    if (limit.job == job) limits.push_back(limit_text(limit));
  }
  using fmt::arg;
  return fmt::format(kWrite, arg("name", terms.name_of(job)), arg("version", terms.version),
                     arg("mode", job == Job::book && terms.observes_book ? "observe" : "auto"),
                     arg("resource", resource), arg("lease", format_duration(kLease)),
                     arg("repeat", format_duration(terms.repeat_window)), arg("role", terms.role),
                     arg("expiry", format_duration(kExpiry)),
                     arg("limits", fmt::join(limits, ", "))) +
         (terms.views_volatile ? "    volatile: [facts.views]\n" : "");
}

}  // namespace

std::string Facts::text() const {
  return fmt::format(R"({{"client": "client-{}", "risk": {}, "views": {}}})", client, risk, views);
}

std::string Order::spell(Dice& dice) const {
  const std::string sum = fmt::format("{}{}", amount, dice.of({"", ".0"}));
  if (job == Job::inspect) return fmt::format(R"({{"site": {}}})", campaign);
  if (job == Job::boost) return fmt::format(R"({{"channel": {}, "cost": {}}})", campaign, sum);
  if (job == Job::bid) {
    std::vector<std::string> items;
    for (const auto& [slot, bid] : bids) {
      items.push_back(fmt::format(R"({{"slot": {}, "bid": {}}})", slot, bid));
    }
    if (dice.one_in(2)) std::reverse(items.begin(), items.end());
    return fmt::format(R"({{"items": [{}]}})", fmt::join(items, ", "));
  }
  const auto [shift, zone] =
      dice.of<std::pair<int, std::string>>({{0, "Z"}, {0, ".000+00:00"}, {2, "+02:00"}});
  return fmt::format(R"({{"campaign": {}, "amount": {}, "start": "2027-03-01T{:02}:00:00{}"{}{}}})",
                     campaign, sum, hour + shift, zone,
                     rush ? R"(, "rush": true)" : dice.of({"", R"(, "rush": false)"}),
                     dice.of({"", R"(, "memo": null)"}));
}

std::string Grant::text() const {
  std::vector<int> channels(campaigns);
  std::iota(channels.begin(), channels.end(), 0);
  return fmt::format(R"({{"inspect": {{}}, "boost": {{"uses": {1}, "args": {{"channel": {2}}}}},
      "book": {{"total": {{"amount": {0}}}}}, "place": {{"total": {{"amount": {0}}}}}}})",
                     booked, boosts, channels);
}

bool Limit::covers(Time charged, Time now) const {
  const auto day_in_tokyo = [](Time time) {
    return std::chrono::floor<std::chrono::days>(time + 9h);
  };
  if (window == "day") return day_in_tokyo(charged) >= day_in_tokyo(now);
  return window == "forever" || charged > now - parse_duration(window).value();
}

Terms Terms::first(Dice& dice) {
  Terms terms{.tenants = !dice.one_in(3), .limits = all_limits(dice)};
  std::erase_if(terms.limits, [&](const Limit& /*limit*/) { return dice.one_in(4); });
  return terms;
}

void Terms::vary(Dice& dice) {
  if (book.empty()) book = dice.of({"book", "place"});
  observes_book = boost_needs_writ = false;
  do {
    const Limit other = all_limits(dice).at(dice.below(7));
    switch (dice.below(15)) {
      case 0:
        book = dice.of({"book", "place", "place", ""});
        break;
      case 1:
        place = dice.of({Place::campaign, Place::advert, Place::desk});
        break;
      case 2:
        same = dice.of({Same::all, Same::amount, Same::amount_and_start});
        break;
      case 3:
        slots = dice.of({"slots", "spaces"});
        break;
      case 4:
        repeat_window = dice.of<Duration>({5min + 5s, 15min + 5s, 2h + 5s});
        break;
      case 5:
        observes_book = dice.one_in(2);
        break;
      case 6:
        views_volatile = !views_volatile;
        break;
      case 7:
        has_histories = !has_histories;
        break;
      case 8:
        role = dice.of({"manager", "lead"});
        break;
      case 9:
        boost_needs_writ = true;
        break;
      default:
        std::erase_if(limits, [&](const Limit& limit) {
          return limit.job == other.job && limit.per == other.per;
        });
        if (!dice.one_in(3)) limits.push_back(other);
    }
  } while (dice.one_in(2));
}

std::string Terms::text() const {
  constexpr std::array kPlaces{"campaigns/{campaign}", "adverts/{campaign}", "desks/{user.id}"};
  constexpr std::array kSame{"", "    same_when: [amount]\n", "    same_when: [amount, start]\n"};
  const std::string within = format_duration(kHistoryWindow);
  std::string text =
      fmt::format(kPolicy, fmt::arg("version", version), fmt::arg("tenants", tenants));
  text += write_text(*this, Job::bid, slots + "/{items[].slot}").append(kBid);
  text += write_text(*this, Job::boost, "campaigns/{channel}").append(kBoost);
  if (has_histories) text += fmt::format(kBoostHistory, within);
  if (boost_needs_writ) text += "    writ: required\n";
  if (book.empty()) return text;
  text += write_text(*this, Job::book, kPlaces.at(static_cast<std::size_t>(place))).append(kBook);
  if (has_histories) text += fmt::format(kBookHistory, within);
  return text + kSame.at(static_cast<std::size_t>(same)) +
         fmt::format("    idempotent_for: {}\n", format_duration(kIdempotentFor));
}

std::string Terms::name_of(Job job) const {
  return job == Job::book    ? book
         : job == Job::boost ? "boost"
         : job == Job::bid   ? "bid"
                             : "inspect";
}

std::string Terms::claim(const Order& order) const {
  if (order.job == Job::bid) return slots + "/*";
  if (order.job == Job::inspect) return fmt::format("sites/{}", order.campaign);
  if (order.job == Job::book && place == Place::desk) return "desks/" + order.user.id;
  const bool advert = order.job == Job::book && place == Place::advert;
  return fmt::format("{}/{}", advert ? "adverts" : "campaigns", order.campaign);
}

std::set<std::string> Terms::resources(const Order& order) const {
  const std::string tenant = tenants ? order.user.tenant + ": " : "";
  if (order.job != Job::bid) return {tenant + claim(order)};
  std::set<std::string> names;
  for (const auto& [slot, bid] : order.bids) {
    names.insert(fmt::format("{}{}/{}", tenant, slots, slot));
  }
  return names;
}

bool Terms::same_write(const Order& a, const Order& b) const {
  if (a.job != b.job || resources(a) != resources(b)) return false;
  if (a.job == Job::bid) return a.bids == b.bids;
  if (a.amount != b.amount) return false;
  if (a.job == Job::boost || same == Same::amount) return true;
  return a.hour == b.hour &&
         (same == Same::amount_and_start || (a.campaign == b.campaign && a.rush == b.rush));
}

bool Terms::has_budget(Job job) const {
  return !name_of(job).empty() &&
         std::any_of(limits.begin(), limits.end(),
                     [&](const Limit& limit) { return limit.job == job && limit.in_budget; });
}

}  // namespace wg::model
