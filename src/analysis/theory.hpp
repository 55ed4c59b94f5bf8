#pragma once

#include <functional>
#include <map>
#include <memory>

#include "analysis/solver.hpp"
#include "json/value.hpp"

// What policies need beyond arithmetic: strings, functions that are not modelled, and "some item".
//
// Every `fact` is true of every real request, so a formula that cannot hold is a proof. One that
// can hold proves nothing, since much is left open. A `hint` closes some of that, to steer the
// solver to a request that can be written down and tried. No proof rests on one.
namespace wg::analysis {

// How many items of a list an example can set apart. Any others repeat the last of them.
inline constexpr std::int64_t kDistinctItems = 3;

enum class Hint : std::uint8_t {
  concrete,  // strings are known ones, and what is not modelled does not fail
  in_range,  // no decimal overflows, and no expression runs out of steps
  small,     // short lists, and numbers in cents
};

struct Reply {
  std::optional<json::Value> value;  // empty for an error
  bool known = true;                 // false if the function cannot be run on those arguments
};
// The real function, which takes and gives booleans, numbers and strings.
using Oracle = std::function<Reply(const json::Array&)>;

struct Outcome {
  Term value;
  Term error;
};

// A theory for examples looks only at the first items of a list. It is quicker, and proves nothing.
enum class Purpose : std::uint8_t { proof, example };

class Theory {
 public:
  Theory(Purpose purpose, Deadline deadline) : solver(deadline), purpose_(purpose) {}

  Solver solver;

  void fact(Term term);
  void hint(Hint kind, Term term);
  // All the hints of a kind. Call `settle` first.
  Term hints(Hint kind);

  // The solver is told what follows for other steps, which it can search for without end.
  Term is_multiple(Term number, const Decimal& step);

  // A string is an integer, and those that have been named here are numbered from 0.
  Term text(const std::string& value);
  Term is_one_of(Term string, const std::vector<std::string>& values);
  // Marks a string that a request gives, so that an example takes a known one.
  Term given_text(Term string);
  // Marks a moment that a request gives, in seconds, so that an example takes a likely one.
  Term given_moment(Term seconds);
  std::optional<std::string> text_of(Term string);  // in the solution

  // A function of which only what `oracle` has answered is known, or without one, nothing. Each
  // integer among its arguments and result is a string.
  Outcome call(const std::string& name, const Terms& arguments, Sort result, Oracle oracle = {});
  // Asks the oracles about the solution. True if it was wrong about one, and cannot come again.
  bool learn();

  // Whether `test` holds for some integer, which is an index or a key of `container`. It is tried
  // on each of the container's `keys`, and on one more that stands for the integer that passes.
  using Test = std::function<Term(Term)>;
  Term some(Term container, bool of_list, const Test& test);
  // A name that two tests share only if they are the same function.
  std::string name_of(const std::function<Terms(Term)>& function);
  void use_key(Term container, Term key);
  // The keys of all containers that are `container` in the solution.
  Terms keys_of(Term container);
  // Tries each test on each key. Call it before solving.
  void settle();

 private:
  struct Application {
    std::string name;
    Terms arguments;
    Sort result;
    Oracle oracle;
  };
  struct Keys {
    Term container;
    Terms keys;
  };
  struct Search {
    Term container;
    Test test;
    Term found;
    Term witness;
    int depth;
    std::size_t tried = 0;
  };

  Term constant(const json::Value& value);
  Outcome outcome(const std::string& name, const Terms& arguments, Sort result);
  std::optional<json::Array> arguments_of(const Application& application);
  Term teach(const Application& application, const json::Array& arguments);
  void teach_neighbours(const Application& application, const json::Array& arguments);

  Purpose purpose_;
  std::vector<std::string> texts_;
  std::map<std::string, std::int64_t> text_numbers_;
  std::map<unsigned, std::map<Decimal, Term>> multiples_;  // by number and step
  std::map<unsigned, Term> given_texts_;
  std::set<unsigned> given_moments_;
  std::array<std::map<unsigned, Term>, 3> hints_;
  std::map<unsigned, Application> applications_;
  std::map<unsigned, Keys> keys_;
  std::map<unsigned, Search> searches_;
  int depth_ = 0;        // how many tests are under way, one inside another
  bool naming_ = false;  // a test is run on a placeholder, so nothing it says is kept
};

}  // namespace wg::analysis
