#include "model/books.hpp"

#include <algorithm>

namespace wg::model {
namespace {

using State = Entry::State;

bool meet(const std::set<std::string>& a, const std::set<std::string>& b) {
  return std::find_first_of(a.begin(), a.end(), b.begin(), b.end()) != a.end();
}

}  // namespace

std::string Books::summary(std::string_view outcome, const std::set<std::string>& reasons) {
  std::string text(outcome);
  for (const std::string& reason : reasons) text += " " + reason;
  return text;
}

std::string Books::decide(Entry& entry, bool by_worker, bool yields) {
  const Job job = entry.order.job;
  const bool afresh = entry.state == State::unknown ||
                      (entry.state == State::denied && !by_worker && now > entry.ended);
  if (entry.capability != terms.name_of(job) && (afresh || entry.is_pending())) {
    return deny(entry, {"unknown_capability"});
  }
  if (!afresh && !entry.is_pending()) return repeat(entry, by_worker);
  if (afresh && entry.claim != terms.claim(entry.order)) return deny(entry, {"resource_mismatch"});
  if (!writ_admits(entry)) return deny(entry, {"writ"});
  if (job == Job::inspect) {
    take(entry, State::done);
    return "execute";
  }
  if (is_duplicate(entry, yields)) return deny(entry, {"duplicate"});
  if (is_held(entry.order)) return "busy";
  if (is_writ_spent(entry)) return deny(entry, {"writ"});

  const Verdict verdict = job == Job::book && terms.observes_book ? Verdict() : judge(entry);
  if (!verdict.denials.empty()) {
    return verdict.will_clear && entry.is_pending() ? summary("denied", verdict.denials)
                                                    : deny(entry, verdict.denials);
  }
  if (!verdict.approvals.empty()) {
    const bool stands = still_stands(entry, verdict.approvals);
    if (!stands) entry.asking = {entry.facts, terms.views_volatile, verdict.approvals};
    if (!is_approved(entry, verdict.approvals)) {
      if (!stands || entry.state != State::waiting) take(entry, State::waiting);
      return summary("needs_approval", verdict.approvals);
    }
  }
  const bool queues = job == Job::boost && !by_worker;
  if (queues && entry.state == State::queued) return "queued";
  if (verdict.approvals.empty()) entry.asking.reset();
  if (queues) {
    take(entry, State::queued);
    return "queued";
  }
  take(entry, State::running);
  entry.deadline = now + kLease;
  entry.started = now;
  entry.attempts = 1;
  touch(entry);
  return "execute";
}

std::string Books::repeat(Entry& entry, bool by_worker) {
  if (entry.capability != terms.name_of(entry.order.job)) return "anything but execute";
  // A helper whose writ is revoked is not even told what became of a request.
  if (is_revoked(entry) && links[*entry.writ].parent && !by_worker &&
      entry.state != State::denied) {
    return "rejected";
  }
  if (entry.state == State::done || entry.state == State::failed) return "replayed";
  if (entry.state != State::running) return "denied as before";
  if (now < entry.deadline) return "busy";
  if (entry.order.job != Job::book || !entry.started || is_revoked(entry) ||
      now + kLease > *entry.started + kIdempotentFor) {
    return "in_doubt";
  }
  entry.deadline = now + kLease;
  ++entry.attempts;
  return "execute again";
}

std::set<std::size_t> Books::chain_of(const Entry& entry) const {
  std::set<std::size_t> chain;
  for (auto link = entry.writ; link; link = links[*link].parent) chain.insert(*link);
  return chain;
}

bool Books::is_revoked(const Entry& entry) const {
  return std::ranges::any_of(chain_of(entry), [&](std::size_t at) { return links[at].revoked; });
}

bool Books::writ_admits(const Entry& entry) const {
  const Order& order = entry.order;
  if (!entry.writ) return order.job != Job::boost || !terms.boost_needs_writ;
  return std::ranges::all_of(chain_of(entry), [&](std::size_t at) {
    const Link& link = links[at];
    return !link.revoked && (entry.is_pending() || (now < link.expires && !link.before_loss)) &&
           link.user.id == order.user.id &&
           (!terms.tenants || link.user.tenant == order.user.tenant) && order.job != Job::bid &&
           (order.job != Job::boost || order.campaign < link.grant.campaigns);
  });
}

bool Books::is_writ_spent(const Entry& entry) const {
  const bool books = entry.order.job == Job::book;
  return std::ranges::any_of(chain_of(entry), [&](std::size_t at) {
    int spent = 0;
    for (const Entry& other : entries) {
      if ((&other == &entry || other.counted) && other.capability == entry.capability &&
          chain_of(other).contains(at)) {
        spent += books ? other.order.amount : 1;
      }
    }
    return spent > (books ? links[at].grant.booked : links[at].grant.boosts);
  });
}

void Books::revoke(std::size_t link) {
  links[link].revoked = true;
  for (Entry& entry : entries) {
    if (entry.is_pending() && is_revoked(entry)) deny(entry, {});
  }
}

bool Books::is_duplicate(const Entry& entry, bool yields) const {
  // Its marker will say whether there is anything to repeat. Until then it only holds its resource.
  const auto awaits_marker = [&](const Entry& other) {
    return other.state == State::running && other.marker && now >= other.deadline &&
           terms.same_write(other.order, entry.order);
  };
  if (!yields && std::ranges::any_of(entries, awaits_marker)) return false;
  return std::any_of(entries.begin(), entries.end(), [&](const Entry& other) {
    if (&other == &entry || awaits_marker(other) || !terms.same_write(other.order, entry.order)) {
      return false;
    }
    // One that waits under a name which the policy no longer has will never run.
    if (other.is_pending()) {
      return other.capability == entry.capability && (!entry.is_pending() || yields);
    }
    return other.state == State::running ||
           (other.state == State::done && now < other.ended + terms.repeat_window &&
            (other.order.job != Job::bid || is_latest(other)));
  });
}

bool Books::is_latest(const Entry& done) const {
  return std::none_of(entries.begin(), entries.end(), [&](const Entry& other) {
    const bool later = other.state == State::running ||
                       (other.state == State::done &&
                        std::pair(other.ended, other.turn) > std::pair(done.ended, done.turn));
    return later && meet(terms.resources(other.order), terms.resources(done.order));
  });
}

bool Books::is_held(const Order& order) const {
  const std::set<std::string> wanted = terms.resources(order);
  return std::any_of(entries.begin(), entries.end(), [&](const Entry& other) {
    return other.state == State::running && meet(other.held, wanted);
  });
}

Books::Verdict Books::judge(const Entry& entry) const {
  const Order& order = entry.order;
  Verdict verdict;
  if (entry.facts.risk == 9) verdict.denials.insert("risky");
  if (terms.has_histories && order.rush && history(entry, Job::inspect) == 0) {
    verdict.denials.insert("unread");
  }
  // The rule is put to the count with the bids that have not ended, and to the one without.
  for (const bool only_done : {false, true}) {
    if (!terms.has_histories || order.job != Job::boost) break;
    const int bids = history(entry, Job::bid, only_done);
    if (bids == 1 || bids == 3) verdict.denials.insert("rebid");
  }
  verdict.will_clear = verdict.denials.empty();
  if (order.amount >= 70) verdict.approvals.insert("large");
  if (order.rush) verdict.approvals.insert("confirm");
  for (const Limit& limit : terms.limits) {
    if (limit.job != order.job || !is_over(entry, limit)) continue;
    const bool denies = limit.over == Limit::Over::deny;
    (denies ? verdict.denials : verdict.approvals).insert(limit.id);
    if (denies && limit.window == "forever") verdict.will_clear = false;
  }
  return verdict;
}

int Books::history(const Entry& entry, Job of, bool only_done) const {
  const policy::User& user = entry.order.user;
  return static_cast<int>(std::count_if(entries.begin(), entries.end(), [&](const Entry& other) {
    return other.counted && other.order.job == of && other.charged > now - kHistoryWindow &&
           (!only_done || other.state == State::done) && other.order.user.id == user.id &&
           (!terms.tenants || other.order.user.tenant == user.tenant);
  }));
}

bool Books::is_over(const Entry& entry, const Limit& limit) const {
  std::map<std::string, int> totals = amounts(limit, entry.order, entry.facts);
  for (const Entry& other : entries) {
    const bool adds = limit.in_budget ? other.in_budget : other.order.job == limit.job;
    if (&other == &entry || !other.counted || !adds || !limit.covers(other.charged, now)) continue;
    for (const auto& [key, amount] : amounts(limit, other.order, other.judged)) {
      if (totals.contains(key)) totals[key] += amount;
    }
  }
  return std::any_of(totals.begin(), totals.end(),
                     [&](const auto& total) { return total.second > limit.max; });
}

std::map<std::string, int> Books::amounts(const Limit& limit, const Order& order,
                                          const Facts& facts) const {
  const std::string tenant = terms.tenants ? order.user.tenant : "";
  switch (limit.per) {
    case Limit::Per::agent:
      return {{"", order.amount}};
    case Limit::Per::user:
      return {{tenant + order.user.id, order.amount}};
    case Limit::Per::resource:
      return {{tenant + terms.claim(order), order.amount}};
    case Limit::Per::client:
      return {{tenant + std::to_string(facts.client), order.amount}};
    case Limit::Per::slot:
      break;
  }
  std::map<std::string, int> each;
  for (const auto& [slot, bid] : order.bids) each[tenant + std::to_string(slot)] = 1;
  return each;
}

bool Books::still_stands(const Entry& entry, const std::set<std::string>& reasons) const {
  if (!entry.is_pending() || !entry.asking || entry.outdated) return false;
  const Asking& asking = *entry.asking;
  return asking.facts.client == entry.facts.client && asking.facts.risk == entry.facts.risk &&
         (asking.facts.views == entry.facts.views ||
          (asking.views_volatile && terms.views_volatile)) &&
         std::includes(asking.reasons.begin(), asking.reasons.end(), reasons.begin(),
                       reasons.end());
}

bool Books::needs_finance(const std::string& reason) const {
  return std::any_of(terms.limits.begin(), terms.limits.end(), [&](const Limit& limit) {
    return limit.id == reason && limit.over == Limit::Over::finance;
  });
}

bool Books::may_approve(const Entry& entry, const Person& person, const std::string& reason) const {
  const policy::User& user = entry.order.user;
  if (person.revoked || (terms.tenants && person.tenant != user.tenant)) return false;
  if (reason == "confirm") return person.name == user.id;
  return person.name != user.id &&
         person.roles.contains(needs_finance(reason) ? "finance" : terms.role);
}

bool Books::is_approved(const Entry& entry, const std::set<std::string>& reasons) const {
  return std::all_of(reasons.begin(), reasons.end(), [&](const std::string& reason) {
    std::set<std::string> names;
    for (const Person* person : entry.asking.value().approved) {
      if (may_approve(entry, *person, reason)) names.insert(person->name);
    }
    return names.size() >= (needs_finance(reason) ? 2U : 1U);
  });
}

std::string Books::deny(Entry& entry, const std::set<std::string>& reasons) {
  entry.state = State::denied;
  entry.counted = false;
  entry.ended = now;
  return summary("denied", reasons);
}

void Books::take(Entry& entry, State state) {
  if (!entry.is_pending()) entry.deadline = now + kExpiry;
  entry.state = state;
  entry.judged = entry.facts;
  entry.held = terms.resources(entry.order);
  entry.outdated = false;
  entry.counted = state != State::waiting;
  entry.in_budget = terms.has_budget(entry.order.job);
  entry.decided = entry.charged = now;
}

void Books::touch(const Entry& write) {
  for (Entry& other : entries) {
    if (other.is_pending() && meet(other.held, write.held)) other.outdated = true;
  }
}

void Books::finish(Entry& entry, bool failed) {
  entry.state = failed ? State::failed : State::done;
  entry.counted = !failed;
  entry.ended = now;
  entry.turn = ++turns_;
  touch(entry);
}

std::string Books::complete(Entry& entry, bool failed) {
  if (failed && (entry.attempts > 1 || entry.marker)) return "in_doubt";
  finish(entry, failed);
  return "execute";
}

bool Books::resolve(Entry& entry, bool failed) {
  if (entry.state != State::running || now < entry.deadline) return false;
  finish(entry, failed);
  return true;
}

void Books::fence(Entry& entry) {
  touch(entry);
  const bool queues = entry.order.job == Job::boost;
  entry.state = queues ? State::queued : entry.asking ? State::waiting : State::denied;
  entry.counted = queues;
  entry.outdated = false;
  entry.decided = now;
  entry.deadline = now + kExpiry;
  entry.ended = Time();
  if (!is_revoked(entry)) return;
  entry.state = State::denied;
  entry.counted = false;
}

bool Books::vote(Entry& entry, const Person& person, bool approves) {
  if (!entry.is_pending() || !entry.asking || entry.capability != terms.name_of(entry.order.job) ||
      (approves && (entry.outdated || entry.state != State::waiting))) {
    return false;
  }
  const std::set<std::string>& reasons = entry.asking->reasons;
  if (std::none_of(reasons.begin(), reasons.end(),
                   [&](const std::string& reason) { return may_approve(entry, person, reason); })) {
    return false;
  }
  if (!approves) return cancel(entry);
  entry.asking->approved.insert(&person);
  return true;
}

bool Books::cancel(Entry& entry) {
  if (!entry.is_pending()) return false;
  entry.state = State::closed;
  entry.counted = false;
  return true;
}

bool Books::set_time(Time time) {
  now = time;
  bool lapsed = false;
  for (Entry& entry : entries) {
    if (!entry.is_pending() || now < entry.deadline) continue;
    deny(entry, {});
    lapsed = true;
  }
  return lapsed;
}

void Books::mend_clock(Time time) {
  now = time;
  for (Entry& entry : entries) {
    entry.charged = std::min(entry.charged, now);
    if (entry.state != State::denied) entry.ended = std::min(entry.ended, now);
    if (entry.decided <= now) continue;
    entry.deadline -= entry.decided - now;
    entry.decided = now;
    entry.started.reset();
  }
}

void Books::activate(Terms next) {
  terms = std::move(next);
  for (Entry& entry : entries) {
    // What a budget has once counted stays spent, even if its capability leaves.
    entry.in_budget = entry.in_budget || terms.has_budget(entry.order.job);
    if ((entry.is_pending() || entry.state == State::running) &&
        !terms.name_of(entry.order.job).empty()) {
      entry.held.merge(terms.resources(entry.order));
    }
  }
}

void Books::doubt(Entry& entry) {
  if (entry.is_pending()) entry.charged = now;
  entry.state = State::running;
  entry.deadline = now;
}

void Books::enter(const Entry& lost) {
  const auto known = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.id == lost.id && entry.order.user.tenant == lost.order.user.tenant;
  });
  Entry& entry = known != entries.end() ? * known = lost : entries.emplace_back(lost);
  entry.state = State::done;
  entry.ended = entry.charged;
  entry.turn = ++turns_;
}

}  // namespace wg::model
