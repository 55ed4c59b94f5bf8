#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/z3_library.hpp"
#include "base/decimal.hpp"

// Formulas of arithmetic and unknown functions, and Z3 to solve them.
namespace wg::analysis {

using Deadline = std::chrono::steady_clock::time_point;

// Nothing is known of a `handle` but what it equals.
enum class Sort : std::uint8_t { boolean, integer, real, handle };

class Solver;

// Lives as long as its solver. Two that are built alike are one, and have one `id`.
struct Term {
  Solver* solver = nullptr;
  Z3_ast ast = nullptr;

  [[nodiscard]] unsigned id() const;
  [[nodiscard]] Sort sort() const;
  [[nodiscard]] bool is(bool truth) const;  // as it stands, with no solving
};
using Terms = std::vector<Term>;

Term operator!(Term a);
Term operator&&(Term a, Term b);
Term operator||(Term a, Term b);
Term operator==(Term a, Term b);
Term operator<=(Term a, Term b);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);  // of reals, exactly
Term operator-(Term a);
inline Term operator!=(Term a, Term b) { return !(a == b); }
inline Term operator>=(Term a, Term b) { return b <= a; }
inline Term operator<(Term a, Term b) { return !(b <= a); }
inline Term operator>(Term a, Term b) { return !(a <= b); }
inline Term implies(Term a, Term b) { return !a || b; }
Term choose(Term condition, Term then, Term otherwise);
Term to_real(Term integer);
Term floor_of(Term real);  // an integer
Term is_whole(Term real);
Term magnitude(Term real);
Term fits_64_bits(Term real, bool or_unsigned);

// Each call throws Unsolved once the deadline has passed.
class Solver {
 public:
  explicit Solver(Deadline deadline);
  ~Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  Term truth(bool value);
  Term integer(std::int64_t value);
  Term real(const Decimal& value);
  Term real(std::int64_t value) { return real(Decimal(value)); }
  Term power_of_ten(int exponent);
  Term any(const Terms& terms);
  Term all(const Terms& terms);
  // Of the function of that name, which is any function. With no arguments, a constant.
  Term apply(const std::string& name, const Terms& arguments, Sort result);

  void add(Term fact);
  // Whether the facts and `assumed` can all hold, or empty if `patience` is not enough to tell.
  std::optional<bool> can_hold(const Terms& assumed, std::chrono::milliseconds patience);

  // These read the solution that `can_hold` last found.
  Term value_of(Term term);
  bool holds(Term term) { return value_of(term).is(true); }
  std::optional<Decimal> number_of(Term term);  // empty unless it is exactly a decimal

  // Calls one of Z3's functions that make a term.
  template <typename Function, typename... Arguments>
  Term make(Function function, Arguments... arguments) {
    return checked(function(context_, arguments...));
  }

 private:
  friend struct Term;
  Term checked(Z3_ast made);
  Term connect(const Terms& terms, bool decisive);

  const Z3& z3_;
  Deadline deadline_;
  Z3_context context_ = nullptr;
  Z3_solver solver_ = nullptr;
  Z3_model model_ = nullptr;
  std::array<Z3_sort, 4> sorts_{};
  std::array<Z3_ast, 2> truths_{};
  std::set<unsigned> added_;
};

}  // namespace wg::analysis
