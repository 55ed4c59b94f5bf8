// What a page's script asks for between loads.
#include <fmt/ranges.h>

#include "pages.hpp"

namespace writgate::console {
namespace {

void check_size(const Node& list) {
  constexpr std::size_t kMostRequests = 100;
  if (list.size() > kMostRequests) throw Error(WRITGATE_INVALID, "select at most 100 requests");
}

std::string own_vote(const Visit& visit, const Node& review, const Node& since) {
  const Node approvals = review["approvals"];
  if (has_item(approvals["revoked"], visit.person.name) &&
      !has_item(approvals["given"], visit.person.name)) {
    return "";
  }
  Doc options = Doc::parse(R"({"type": "approval", "details": true})");
  options.set("/request", review["request"].text());
  options.set_json("/from",
                   std::to_string(std::min(count_of(since), count_of(visit.about["size"]))));
  std::string decision;
  for (const Node& record : visit.call(writgate_gate_log_search, options)["records"]) {
    if (record["approver"].text() == visit.person.name) decision = record["decision"].text();
  }
  return decision;
}

// Adds up some requests, as if each ran in turn after those that are approved already.
class Selection {
 public:
  explicit Selection(Charges approved) : approved_(std::move(approved)) {}

  void add(const Node& review) {
    if (const Amount amount = Amount::of(review); !amount.number.empty()) {
      sums_[amount.currency] = sums_[amount.currency] + Figure(amount.number);
    }
    if (!resources_.emplace(review["tenant"].text(), review["resource"].text()).second) ++repeats_;
    for (const Node& total : review["totals_now"]) {
      // A limit that only asks for approval has been answered by this one.
      if (total["over"].text() == "approval" || !total["counter"].exists()) continue;
      const std::string counter(total["counter"].text());
      const Figure before = Figure(total["total"].json()) + approved_[counter];
      // Two limits may share a counter.
      Limit& limit = limits_[{counter, std::string(total["limit"].text())}];
      limit.before = before;
      limit.max = Figure(total["max"].json());
      limit.added = limit.added + Figure(total["amount"].json());
    }
  }

  [[nodiscard]] std::string sum() const {
    std::vector<std::string> parts;
    for (const auto& [currency, sum] : sums_) parts.push_back(Amount{sum.text(), currency}.text());
    return fmt::to_string(fmt::join(parts, " and "));
  }

  [[nodiscard]] Names warnings() const {
    Names lines;
    for (const auto& [key, limit] : limits_) {
      const std::string& name = key.second;
      const Figure after = limit.before + limit.added;
      if (!after.is_known() || !limit.max.is_known()) {
        lines.insert(fmt::format("These cannot be added up against the limit {}.", name));
      } else if (after > limit.max) {
        lines.insert(fmt::format(
            "This would pass the limit {}: {} used or approved and {} selected, of at most {}. "
            "What does not fit will not run now.",
            name, limit.before.text(), limit.added.text(), limit.max.text()));
      }
    }
    if (repeats_ > 0) {
      lines.insert("Some are on the same resource. Once one runs, the others are asked again.");
    }
    return lines;
  }

 private:
  struct Limit {
    Figure before;
    Figure added;
    Figure max;
  };

  Charges approved_;
  std::map<std::string, Figure> sums_;                           // by currency
  std::map<std::pair<std::string, std::string>, Limit> limits_;  // by counter and name
  std::set<std::pair<std::string, std::string>> resources_;
  std::size_t repeats_ = 0;
};

}  // namespace

Doc progress_report(const Visit& visit, const Node& asked) {
  check_size(asked);
  Doc report = Doc::parse(R"({"requests": []})");
  const Visit::Reviews reviews = visit.reviews_for(asked);
  for (const Node& one : asked) {
    Doc item = Doc::parse(R"({"tone": "plain", "words": "Not yours to see", "detail": ""})");
    if (const auto found = reviews.find(one["request"].text()); found != reviews.end()) {
      const Node& review = found->second;
      const std::string_view progress = progress_of(review);
      item.set("/tone", tone_of(progress)).set("/words", plain_words(progress));
      item.set("/detail", progress_detail(review));
      if (one["since"].exists()) item.set("/voted", own_vote(visit, review, one["since"]));
    }
    report.set_json("/requests/-", item.json());
  }
  return report;
}

Doc selection_report(const Visit& visit, const Node& terms) {
  check_size(terms);
  Doc report = Doc::parse(R"({"stale": [], "warnings": []})");
  Selection selection(approved_charges(visit.services.queue.waiting(visit.about["time"].text())));
  const Visit::Reviews reviews = visit.reviews_for(terms);
  for (const Node& one : terms) {
    const auto found = reviews.find(one["request"].text());
    if (found != reviews.end() && found->second["terms"].json() == one.json() &&
        can_approve(visit, found->second)) {
      selection.add(found->second);
    } else {
      report.set("/stale/-", one["request"].text());
    }
  }
  for (const std::string& warning : selection.warnings()) report.set("/warnings/-", warning);
  report.set("/sum", selection.sum());
  return report;
}

}  // namespace writgate::console
