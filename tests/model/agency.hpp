#pragma once

#include <random>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "policy/judge.hpp"

// The business of the model test: an advertising agency, whose policy is plain data here.
//
//   book     books advertising on a campaign; its provider takes an idempotency key
//   boost    pays to promote a campaign, through a dedicated executor
//   bid      sets the bids of several slots at once
//   inspect  reads a site
namespace wg::model {

using namespace std::chrono_literals;

// The clock moves in whole ticks, and no length of time is a multiple of one. So nothing happens at
// the very edge of a window, where a shared store's clock may be two seconds off.
constexpr Duration kTick = 10s;
constexpr Duration kLease = 5min + 5s;
constexpr Duration kExpiry = 3h + 5s;
constexpr Duration kIdempotentFor = 1h + 10s;
constexpr Duration kHistoryWindow = 20min + 5s;
constexpr Duration kWritLife = 15h + 5s;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <typename Value>
  Value of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::mt19937_64 random_;
};

enum class Job { book, boost, bid, inspect };

struct Facts {
  int client = 0;
  int risk = 0;   // a rule denies 9
  int views = 0;  // volatile in some versions

  [[nodiscard]] std::string text() const;
};

// What an agent wants done, however it is spelled.
struct Order {
  Job job = Job::book;
  policy::User user;
  int campaign = 0;
  int amount = 0;
  int hour = 0;  // at which a booking starts
  bool rush = false;
  std::vector<std::pair<int, int>> bids;  // each slot once, with its bid, sorted

  // Its arguments, in one of their spellings.
  [[nodiscard]] std::string spell(Dice& dice) const;
};

// What one link of a writ grants. It never grants bids.
struct Grant {
  int booked = 0;     // the total of the amounts
  int boosts = 0;     // the uses
  int campaigns = 0;  // that may be boosted, from the first

  [[nodiscard]] std::string text() const;
};

struct Limit {
  enum class Per { agent, user, resource, client, slot };
  enum class Over { deny, approval, finance };  // the last takes two people in finance

  std::string id;
  Job job = Job::book;
  Per per = Per::agent;
  int max = 0;
  std::string window;  // "forever", a length, or "day", which is Tokyo's
  Over over = Over::deny;
  bool in_budget = false;

  [[nodiscard]] bool covers(Time charged, Time now) const;
};

// One version of the policy.
struct Terms {
  enum class Place { campaign, advert, desk };
  enum class Same { all, amount, amount_and_start };

  int version = 1;
  bool tenants = false;
  std::string book = "book";  // its name, or empty while the policy lacks it
  Place place = Place::campaign;
  Same same = Same::all;
  std::string slots = "slots";  // the first part of a slot's name
  Duration repeat_window = 15min + 5s;
  bool observes_book = false;
  bool views_volatile = true;
  bool has_histories = true;
  bool boost_needs_writ = false;
  std::string role = "manager";  // that approves
  std::vector<Limit> limits;

  static Terms first(Dice& dice);
  // Changes a thing or two.
  void vary(Dice& dice);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] std::string name_of(Job job) const;
  [[nodiscard]] std::string claim(const Order& order) const;
  [[nodiscard]] std::set<std::string> resources(const Order& order) const;  // with their tenant
  [[nodiscard]] bool same_write(const Order& a, const Order& b) const;
  [[nodiscard]] bool has_budget(Job job) const;
};

}  // namespace wg::model
