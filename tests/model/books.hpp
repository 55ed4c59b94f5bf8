#pragma once

#include <deque>
#include <map>

#include "model/agency.hpp"

// The agency's own books: a plain list of its requests, from which every answer of the gate is
// foretold. They share no logic with the gate, and keep no total.
namespace wg::model {

struct Person {
  std::string name;
  std::set<std::string> roles;
  std::string tenant;
  bool revoked = false;
};

// One link of a writ: the issuer's, or one that hands a part of that to a helper.
struct Link {
  std::optional<std::size_t> parent;
  policy::User user;
  Grant grant;
  Time expires;
  bool revoked = false;
  bool before_loss = false;  // the store has lost writes since it was issued
};

// What approvers were shown, and who agreed to it.
struct Asking {
  Facts facts;
  bool views_volatile = false;
  std::set<std::string> reasons;
  std::set<const Person*> approved;
};

struct Entry {
  // A closed request was declined or cancelled, and an unknown one has only been told "busy".
  enum class State { unknown, denied, closed, waiting, queued, running, done, failed };

  std::string id;
  Order order;
  std::string capability;
  std::string claim;
  std::string args;
  Facts facts;                      // as the host would load them now
  std::string request;              // the gate's name for it
  std::optional<std::size_t> writ;  // its last link

  State state = State::unknown;
  Facts judged;
  std::optional<Asking> asking;
  std::set<std::string> held;  // its resources, under each policy since it was decided
  bool outdated = false;       // a write on one of them has started or ended since
  bool counted = false;
  bool in_budget = false;
  Time last_signed;
  Time decided;
  Time charged;
  Time deadline;
  Time ended;
  std::uint64_t turn = 0;  // the order of endings
  std::optional<Time> started;
  int attempts = 0;
  std::optional<std::int64_t> marker;  // of its attempt, if it writes to the host's own database

  [[nodiscard]] bool is_pending() const {
    return state == State::waiting || state == State::queued;
  }
};

class Books {
 public:
  explicit Books(Terms first) : terms(std::move(first)) {}

  // Each enters what must come of a call, and returns the outcome as `summary` would give it.
  // `yields` settles the one thing that the gate may choose: which of two pending requests goes on
  // after an activation has made them the same.
  std::string decide(Entry& entry, bool by_worker, bool yields);
  std::string complete(Entry& entry, bool failed);
  // Each returns whether the gate must accept it.
  bool vote(Entry& entry, const Person& person, bool approves);
  bool cancel(Entry& entry);
  bool resolve(Entry& entry, bool failed);

  // Its marker shows that a write in doubt never happened.
  void fence(Entry& entry);

  void revoke(std::size_t link);

  // Returns whether anything lapsed.
  bool set_time(Time time);
  void mend_clock(Time time);
  void activate(Terms next);
  // A restore has found the request open.
  void doubt(Entry& entry);
  // A write that a restore lost, as it is entered again.
  void enter(const Entry& lost);

  static std::string summary(std::string_view outcome, const std::set<std::string>& reasons);

  Terms terms;
  Time now;
  std::deque<Entry> entries;
  std::vector<Link> links;

 private:
  struct Verdict {
    std::set<std::string> denials;
    std::set<std::string> approvals;
    bool will_clear = true;
  };

  std::string repeat(Entry& entry, bool by_worker);
  [[nodiscard]] std::set<std::size_t> chain_of(const Entry& entry) const;
  [[nodiscard]] bool is_revoked(const Entry& entry) const;
  [[nodiscard]] bool writ_admits(const Entry& entry) const;
  [[nodiscard]] bool is_writ_spent(const Entry& entry) const;
  [[nodiscard]] bool is_duplicate(const Entry& entry, bool yields) const;
  [[nodiscard]] bool is_latest(const Entry& done) const;
  [[nodiscard]] bool is_held(const Order& order) const;
  [[nodiscard]] Verdict judge(const Entry& entry) const;
  [[nodiscard]] int history(const Entry& entry, Job of, bool only_done = false) const;
  [[nodiscard]] bool is_over(const Entry& entry, const Limit& limit) const;
  [[nodiscard]] std::map<std::string, int> amounts(const Limit& limit, const Order& order,
                                                   const Facts& facts) const;
  [[nodiscard]] bool still_stands(const Entry& entry, const std::set<std::string>& reasons) const;
  [[nodiscard]] bool may_approve(const Entry& entry, const Person& person,
                                 const std::string& reason) const;
  [[nodiscard]] bool is_approved(const Entry& entry, const std::set<std::string>& reasons) const;
  [[nodiscard]] bool needs_finance(const std::string& reason) const;

  std::string deny(Entry& entry, const std::set<std::string>& reasons);
  void take(Entry& entry, Entry::State state);
  void finish(Entry& entry, bool failed);
  void touch(const Entry& write);

  std::uint64_t turns_ = 0;
};

}  // namespace wg::model
