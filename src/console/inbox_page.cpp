#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "pages.hpp"

namespace writgate::console {
namespace {

constexpr std::size_t kInboxSize = 50;
constexpr std::size_t kMostOpenCards = 5;
constexpr std::size_t kMostDoubts = 10;

struct Tray {
  const char* name;
  const char* label;
  const char* when_empty;
};
constexpr std::array<Tray, 3> kTrays{{{"", "For you", "Nothing is waiting for you"},
                                      {"others", "For others", "Nothing is waiting for others"},
                                      {"approved", "Approved", "Nothing approved is waiting"}}};

struct Order {
  const char* name;
  const char* label;
  bool (*before)(const Waiting&, const Waiting&);
};
constexpr std::array<Order, 4> kOrders{
    {{"", "Oldest first", [](const Waiting& a, const Waiting& b) { return a.time < b.time; }},
     {"newest", "Newest first", [](const Waiting& a, const Waiting& b) { return a.time > b.time; }},
     {"largest", "Largest first",
      [](const Waiting& a, const Waiting& b) {
        return a.amount != b.amount ? a.amount > b.amount : a.time < b.time;
      }},
     {"deadline", "Soonest to lapse",
      [](const Waiting& a, const Waiting& b) { return a.deadline < b.deadline; }}}};

Html doubt_section(const Visit& visit) {
  const Doc doubts = visit.doubts(kMostDoubts);
  Html rows;
  for (const Node& request : doubts["requests"]) {
    rows += html(R"(<li><a href="/requests/{}">{}</a><code>{}</code><b>{}</b>{}</li>)",
                 request["request"], title_of(request), request["resource"],
                 Amount::of(request).text(), relative_time(request["time"]));
  }
  return when(!rows.empty(),
              html(R"(<section class="card doubt"><h2>{}{} in doubt</h2>
<p>The gate has no result for these, so they may or may not have happened. Do not do them again by
hand. Open one to see how to find out.</p><ul class=brief>{}</ul></section>)",
                   when(doubts["more"].is_true(), "More than "), doubts["requests"].size(), rows));
}

Html selection_bar(const Visit& visit) {
  return html(
      R"(<section id=selection aria-label="Selected requests" hidden>
<div id=selection-warnings role=status></div><div class=vote>
<strong id=selected aria-live=polite></strong>
<button class=quiet data-action=clearSelection>Clear</button>
<input class=note aria-label="Note for the selected requests" placeholder="Optional note for all"
 maxlength=1000 autocomplete=off>
<button data-action=voteSelected value=decline>Decline selected</button>
{}</div>
<p class=problem role=alert></p></section>)",
      when(!visit.log_fails(), html("<button class=primary data-action=voteSelected value=approve>"
                                    "Approve selected</button>")));
}

class Inbox {
 public:
  explicit Inbox(const Visit& visit)
      : visit_(visit),
        tray_(chosen(kTrays, visit.query("show"))),
        order_(chosen(kOrders, visit.query("sort"))),
        filter_(visit.query("q")) {
    const Queue::Requests all = visit.services.queue.waiting(visit.about["time"].text());
    approved_ = approved_charges(all);
    const std::string wanted = lower_case(filter_);
    for (const auto& request : all) {
      const Tray* tray = tray_of(*request);
      if (tray == nullptr) continue;
      ++counts_[tray];
      if (tray == &tray_ && request->words.find(wanted) != std::string::npos) {
        listed_.push_back(request);
      }
    }
    std::ranges::stable_sort(listed_,
                             [&](const auto& a, const auto& b) { return order_.before(*a, *b); });
    // A page that has been cleared gives way to the last one.
    pages_ = std::max<std::size_t>(1, (listed_.size() + kInboxSize - 1) / kInboxSize);
    page_ = std::clamp<std::size_t>(number_in(visit.query("page")), 1, pages_);
  }

  Page show() {
    const Html list = html("{}{}{}{}{}", doubt_section(visit_), controls(), cards(),
                           selection_bar(visit_), pager());
    const std::size_t count = counts_[kTrays.data()];
    return {.title = count == 0 ? "Inbox" : fmt::format("({}) Inbox", grouped(count)),
            .content =
                html("<div class=heading><h1>Inbox</h1><p>{}</p>{}</div>{}",
                     when(count != 0, html("{} waiting for you", grouped(count))), trays(), list),
            .version = version_of(html("{}{}", count, list))};
  }

 private:
  [[nodiscard]] const Tray* tray_of(const Waiting& request) const {
    const bool audits = is_auditor_ && (only_tenant_.empty() || request.tenant == only_tenant_);
    const bool takes_part = visit_.is_of_tenant(request.tenant) &&
                            request.approvals.concerns(visit_.person) && (audits || !is_auditor_);
    if (!audits && !takes_part) return nullptr;
    if (request.approvals.is_complete()) return &kTrays[2];
    return &kTrays[takes_part && request.approvals.waits_for(visit_.person) ? 0 : 1];
  }

  [[nodiscard]] Html trays() {
    Html links;
    for (const Tray& tray : kTrays) {
      links += html(R"(<a href="{}" aria-current="{}">{} <span>{}</span></a>)",
                    address("/", {{"show", tray.name}}), &tray == &tray_ ? "true" : "false",
                    tray.label, grouped(counts_[&tray]));
    }
    return html("<nav class=choices aria-label=Requests>{}</nav>", links);
  }

  [[nodiscard]] Html controls() {
    Html orders;
    for (const Order& order : kOrders) {
      orders += html(R"(<option value="{}" {}>{}</option>)", order.name,
                     when(&order == &order_, "selected"), order.label);
    }
    const Html form = html(R"(<form action="/" role=search>
<input type=hidden name=show value="{}">
<input name=q value="{}" aria-label=Filter placeholder="Order, user, agent or action"
 spellcheck=false autocapitalize=off>
<select name=sort aria-label=Order>{}</select><button>Show</button></form>)",
                           tray_.name, filter_, orders);
    return html(
        "<div class=controls><label id=select-all hidden><input type=checkbox> Select all{}</label>"
        "{}</div>",
        when(pages_ > 1, " on this page"),
        when(counts_[&tray_] > kMostOpenCards || !filter_.empty(), form));
  }

  [[nodiscard]] Html cards() const {
    const Layout layout = listed_.size() > kMostOpenCards ? Layout::closed_row : Layout::open_row;
    const std::size_t first = (page_ - 1) * kInboxSize;
    const auto shown =
        std::span(listed_).subspan(first, std::min(kInboxSize, listed_.size() - first));
    Names names;
    for (const auto& request : shown) names.insert(request->name);
    const Visit::Reviews reviews = visit_.reviews(names);
    Html all;
    for (const auto& request : shown) {
      const auto review = reviews.find(request->name);
      if (review != reviews.end()) all += request_card(visit_, review->second, approved_, layout);
    }
    if (!all.empty()) return all;
    if (!filter_.empty()) return empty_card("Nothing here matches", "Change or clear the filter.");
    return empty_card(tray_.when_empty, "Requests that need a person appear here.");
  }

  [[nodiscard]] Html pager() const {
    const auto link = [&](std::size_t page, const char* label) {
      const Fields query{{"show", tray_.name},
                         {"sort", order_.name},
                         {"q", filter_},
                         {"page", std::to_string(page)}};
      return when(page >= 1 && page <= pages_,
                  html(R"(<a href="{}">{}</a>)", address("/", query), label));
    };
    return when(pages_ > 1 || (!filter_.empty() && !listed_.empty()),
                html("<p class=pager>{}<span>{} to {} of {}</span>{}</p>",
                     link(page_ - 1, "Previous"), grouped((page_ - 1) * kInboxSize + 1),
                     grouped(std::min(page_ * kInboxSize, listed_.size())), grouped(listed_.size()),
                     link(page_ + 1, "Next")));
  }

  const Visit& visit_;
  const bool is_auditor_ = visit_.is_auditor();
  const std::string only_tenant_ = visit_.only_tenant();
  const Tray& tray_;
  const Order& order_;
  std::string filter_;
  Charges approved_;
  std::map<const Tray*, std::size_t> counts_;
  Queue::Requests listed_;
  std::size_t pages_ = 1;
  std::size_t page_ = 1;
};

}  // namespace

Page inbox_page(const Visit& visit) { return Inbox(visit).show(); }

}  // namespace writgate::console
