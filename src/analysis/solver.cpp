#include "analysis/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace wg::analysis {
namespace {

constexpr const char* kOutOfTime = "the time ran out";

template <typename Function>
Term of_pair(Function function, Term a, Term b) {
  const std::array<Z3_ast, 2> both{a.ast, b.ast};
  return a.solver->make(function, 2U, both.data());
}

// Z3 reads digits, a point and a slash, and no exponent.
std::string numeral_text(const Decimal& value) {
  std::string text = value.to_string();
  const std::size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  std::string digits = text.substr(0, mark);
  int exponent = std::stoi(text.substr(mark + 1));
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    exponent -= static_cast<int>(digits.size() - point - 1);
    digits.erase(point, 1);
  }
  return digits + (exponent < 0 ? "/1" : "") + std::string(std::abs(exponent), '0');
}

}  // namespace

unsigned Term::id() const { return z3().Z3_get_ast_id(solver->context_, ast); }
bool Term::is(bool truth) const { return ast == solver->truths_[truth ? 1 : 0]; }

Sort Term::sort() const {
  const auto& sorts = solver->sorts_;
  return static_cast<Sort>(
      std::find(sorts.begin(), sorts.end(), z3().Z3_get_sort(solver->context_, ast)) -
      sorts.begin());
}

Term operator!(Term a) {
  if (a.is(true) || a.is(false)) return a.solver->truth(a.is(false));
  return a.solver->make(z3().Z3_mk_not, a.ast);
}

Term operator&&(Term a, Term b) { return a.solver->all({a, b}); }
Term operator||(Term a, Term b) { return a.solver->any({a, b}); }
Term operator<=(Term a, Term b) { return a.solver->make(z3().Z3_mk_le, a.ast, b.ast); }
Term operator+(Term a, Term b) { return of_pair(z3().Z3_mk_add, a, b); }
Term operator-(Term a, Term b) { return of_pair(z3().Z3_mk_sub, a, b); }
Term operator*(Term a, Term b) { return of_pair(z3().Z3_mk_mul, a, b); }
Term operator/(Term a, Term b) { return a.solver->make(z3().Z3_mk_div, a.ast, b.ast); }
Term operator-(Term a) { return a.solver->real(0) - a; }

Term operator==(Term a, Term b) {
  return a.ast == b.ast ? a.solver->truth(true) : a.solver->make(z3().Z3_mk_eq, a.ast, b.ast);
}

Term choose(Term condition, Term then, Term otherwise) {
  if (condition.is(true) || then.ast == otherwise.ast) return then;
  if (condition.is(false)) return otherwise;
  return condition.solver->make(z3().Z3_mk_ite, condition.ast, then.ast, otherwise.ast);
}

Term to_real(Term integer) { return integer.solver->make(z3().Z3_mk_int2real, integer.ast); }
Term floor_of(Term real) { return real.solver->make(z3().Z3_mk_real2int, real.ast); }
Term is_whole(Term real) { return to_real(floor_of(real)) == real; }
Term magnitude(Term real) { return choose(real < real.solver->real(0), -real, real); }

Term fits_64_bits(Term real, bool or_unsigned) {
  const std::uint64_t greatest = ~std::uint64_t{0} >> (or_unsigned ? 0 : 1);
  return real >= real.solver->real(std::numeric_limits<std::int64_t>::min()) &&
         real <= real.solver->real(Decimal::from_unsigned(greatest));
}

Solver::Solver(Deadline deadline) : z3_(z3()), deadline_(deadline) {
  if (std::chrono::steady_clock::now() >= deadline_) throw Unsolved(kOutOfTime);
  Z3_config config = z3_.Z3_mk_config();
  context_ = z3_.Z3_mk_context(config);  // which keeps each term until it is deleted
  z3_.Z3_del_config(config);
  if (context_ == nullptr) throw Unsolved("Z3 could not start");
  z3_.Z3_set_error_handler(context_, nullptr);  // its own ends the process
  sorts_ = {z3_.Z3_mk_bool_sort(context_), z3_.Z3_mk_int_sort(context_),
            z3_.Z3_mk_real_sort(context_),
            z3_.Z3_mk_uninterpreted_sort(context_, z3_.Z3_mk_string_symbol(context_, "handle"))};
  truths_ = {z3_.Z3_mk_false(context_), z3_.Z3_mk_true(context_)};
  solver_ = z3_.Z3_mk_simple_solver(context_);
  z3_.Z3_solver_inc_ref(context_, solver_);
}

Solver::~Solver() {
  if (model_ != nullptr) z3_.Z3_model_dec_ref(context_, model_);
  z3_.Z3_solver_dec_ref(context_, solver_);
  z3_.Z3_del_context(context_);
}

Term Solver::checked(Z3_ast made) {
  if (const Z3_error_code code = z3_.Z3_get_error_code(context_); code != Z3_OK) {
    throw Unsolved(fmt::format("Z3 failed: {}", z3_.Z3_get_error_msg(context_, code)));
  }
  if (made == nullptr) throw Unsolved("Z3 failed");
  if (std::chrono::steady_clock::now() >= deadline_) throw Unsolved(kOutOfTime);
  return {this, made};
}

Term Solver::truth(bool value) { return {this, truths_[value ? 1 : 0]}; }

Term Solver::integer(std::int64_t value) {
  return make(z3_.Z3_mk_numeral, std::to_string(value).c_str(), sorts_[1]);
}

Term Solver::real(const Decimal& value) {
  return make(z3_.Z3_mk_numeral, numeral_text(value).c_str(), sorts_[2]);
}

Term Solver::power_of_ten(int exponent) {
  const std::string text = (exponent < 0 ? "1/1" : "1") + std::string(std::abs(exponent), '0');
  return make(z3_.Z3_mk_numeral, text.c_str(), sorts_[2]);
}

Term Solver::connect(const Terms& terms, bool decisive) {
  std::vector<Z3_ast> open;
  for (const Term& term : terms) {
    if (term.is(decisive)) return term;
    if (!term.is(!decisive)) open.push_back(term.ast);
  }
  if (open.size() < 2) return open.empty() ? truth(!decisive) : Term{this, open[0]};
  return make(decisive ? z3_.Z3_mk_or : z3_.Z3_mk_and, static_cast<unsigned>(open.size()),
              open.data());
}

Term Solver::any(const Terms& terms) { return connect(terms, true); }
Term Solver::all(const Terms& terms) { return connect(terms, false); }

Term Solver::apply(const std::string& name, const Terms& arguments, Sort result) {
  std::vector<Z3_sort> domain;
  std::vector<Z3_ast> given;
  for (const Term& argument : arguments) {
    domain.push_back(z3_.Z3_get_sort(context_, argument.ast));
    given.push_back(argument.ast);
  }
  const auto count = static_cast<unsigned>(given.size());
  Z3_func_decl function =
      z3_.Z3_mk_func_decl(context_, z3_.Z3_mk_string_symbol(context_, name.c_str()), count,
                          domain.data(), sorts_[static_cast<std::size_t>(result)]);
  if (function == nullptr) throw Unsolved("Z3 failed");
  return make(z3_.Z3_mk_app, function, count, given.data());
}

void Solver::add(Term fact) {
  if (fact.is(true) || !added_.insert(fact.id()).second) return;
  z3_.Z3_solver_assert(context_, solver_, fact.ast);
  checked(fact.ast);
}

std::optional<bool> Solver::can_hold(const Terms& assumed, std::chrono::milliseconds patience) {
  std::vector<Z3_ast> switches;
  for (const Term& term : assumed) {
    const Term on = apply(fmt::format("assume {}", term.id()), {}, Sort::boolean);
    add(implies(on, term));
    switches.push_back(on.ast);
  }
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
  Z3_params limits = z3_.Z3_mk_params(context_);
  z3_.Z3_params_inc_ref(context_, limits);
  z3_.Z3_params_set_uint(
      context_, limits, z3_.Z3_mk_string_symbol(context_, "timeout"),
      static_cast<unsigned>(std::max<std::int64_t>(std::min(left, patience).count(), 1)));
  z3_.Z3_solver_set_params(context_, solver_, limits);
  z3_.Z3_params_dec_ref(context_, limits);

  const Z3_lbool answer = z3_.Z3_solver_check_assumptions(
      context_, solver_, static_cast<unsigned>(switches.size()), switches.data());
  checked(truths_[1]);
  if (answer == Z3_L_UNDEF) return std::nullopt;
  if (answer == Z3_L_FALSE) return false;
  Z3_model found = z3_.Z3_solver_get_model(context_, solver_);
  if (found == nullptr) return std::nullopt;
  z3_.Z3_model_inc_ref(context_, found);
  if (model_ != nullptr) z3_.Z3_model_dec_ref(context_, model_);
  model_ = found;
  return true;
}

Term Solver::value_of(Term term) {
  Z3_ast value = nullptr;
  z3_.Z3_model_eval(context_, model_, term.ast, true, &value);
  return checked(value);
}

std::optional<Decimal> Solver::number_of(Term term) {
  const Term value = value_of(term);
  if (!z3_.Z3_is_numeral_ast(context_, value.ast)) return std::nullopt;
  const std::string text = z3_.Z3_get_numeral_string(context_, value.ast);
  const std::size_t slash = text.find('/');
  const auto top = Decimal::parse(text.substr(0, slash));
  if (!top || slash == std::string::npos) return top;
  const auto bottom = Decimal::parse(text.substr(slash + 1));
  const auto quotient = bottom ? top->divided_by(*bottom) : std::nullopt;
  return quotient && quotient->times(*bottom) == top ? quotient : std::nullopt;
}

}  // namespace wg::analysis
