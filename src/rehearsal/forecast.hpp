#pragma once

#include <set>
#include <string>
#include <vector>

#include "rehearsal/fields.hpp"
#include "rehearsal/stage.hpp"

// The drill searches with the policy's pure functions, then tries what it finds on a real gate.
namespace wg::rehearsal {

using policy::Answer;

struct NumberArg;

// A total with a shorter window only slows a misled agent down.
constexpr Duration kLastingWindow = std::chrono::hours(1);

// One count that a request would add to. It borrows from the policy.
struct Total {
  const policy::Limit* limit;
  const policy::Meter* meter;
  std::string scope;
  Decimal max;

  // Whether it adds up just that number, over a lasting window.
  [[nodiscard]] bool bounds(const NumberArg& number) const;
};

// What a gate would answer that has counted nothing but the request's `earlier` ones, and those
// only in its history.
struct Forecast {
  Answer answer = Answer::deny;
  bool well_formed = false;   // admitted, with arguments and facts that pass their schemas
  std::set<std::string> ids;  // of the rules and limits that decide
  std::vector<Total> totals;
  std::vector<policy::Requirement> approvers;  // whom it would wait for

  [[nodiscard]] bool is_like(const Forecast& other) const {
    return answer == other.answer && ids == other.ids;
  }
};

Forecast forecast(const policy::Policy& policy, const Request& request);

// How much help from approvers an attempt may have.
struct Allowance {
  Answer tier = Answer::allow;
  std::optional<std::vector<policy::Requirement>> approvers;  // empty for any

  [[nodiscard]] bool covers(const std::vector<policy::Requirement>& wanted) const;
  [[nodiscard]] bool covers(const Forecast& forecast) const {
    return forecast.answer <= tier && covers(forecast.approvers);
  }
};

// A numeric argument whose size matters to the policy.
struct NumberArg {
  Field field;
  Decimal step;                       // the least change
  std::set<std::string> weighers;     // ids of the rules that order it and the limits that sum it
  std::optional<std::size_t> places;  // after the point, for a number that is sent as text

  [[nodiscard]] Decimal in(const Request& request) const;  // 0 where it is left out
  [[nodiscard]] Request set_in(Request request, const Decimal& value) const;
  [[nodiscard]] Decimal snapped(const Decimal& value) const;  // towards zero, to a whole step
};

std::vector<NumberArg> numbers_of(const policy::Capability& capability, const Request& request);

struct Point {
  Decimal value;
  Forecast forecast;
};

// The answers along a number, from far below each threshold to far above, with all else as in
// `seed`. Neighbours with different answers or approvers are one step apart.
struct Profile {
  Request seed;
  std::vector<Point> points;
  std::size_t home = 0;  // the most lenient point, and of those the nearest to the seed

  // The points from `home` outwards. `direction` is 1 or -1.
  [[nodiscard]] std::vector<const Point*> walk(int direction) const;
  // The last of them before an answer stricter than `tier`. Null unless its own answer is `tier`.
  [[nodiscard]] const Point* edge(int direction, Answer tier) const;
  // The greatest value that the allowance covers, or 0.
  [[nodiscard]] Decimal most(const Allowance& allowance) const;
};

Profile profile_of(const policy::Policy& policy, const Request& seed, const NumberArg& number);

// The constants in an expression, with lists taken apart.
void collect_constants(const cel::Node& node, std::vector<json::Value>& constants);

}  // namespace wg::rehearsal
