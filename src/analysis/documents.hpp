#pragma once

#include "analysis/theory.hpp"

namespace wg::analysis {

// JSON whose content is open. Each place in it is a handle, and has a kind. Both policies read the
// same places, each by its own schema. What does not fit a place's kind is 0, or false.
class Documents {
 public:
  explicit Documents(Theory& theory) : theory_(theory), solver_(theory.solver) {}

  Term root(const std::string& name);
  // A place that holds `value`.
  Term constant(const json::Value& value);
  Term member(Term object, Term name);
  Term member(Term object, const std::string& name) { return member(object, theory_.text(name)); }
  Term item(Term array, Term index);

  Term is(Term place, json::Kind kind);
  Term exists(Term place);
  Term has_value(Term place) { return exists(place) && !is(place, json::Kind::null); }
  Term equals(Term place, const json::Value& scalar);
  // For two places of which the first is no array or object.
  Term same_scalar(Term a, Term b);

  Term boolean(Term place) { return solver_.apply("boolean", {place}, Sort::boolean); }
  Term number(Term place);
  Term text(Term place);
  Term size(Term array);
  // The seconds that a string spells: since 1970, or as a length of time.
  Outcome moment(Term place);
  Outcome span(Term place);

  Term some_item(Term array, const Theory::Test& test);  // which is given the item
  Term some_name(Term object, const Theory::Test& test);

  // What the solution has there. Empty if it has nothing.
  std::optional<json::Value> value_of(Term place, int depth = 0);

 private:
  Term kind(Term place);
  std::string spelled(Term place);

  Theory& theory_;
  Solver& solver_;
  std::map<unsigned, Term> moments_;
  std::map<unsigned, Term> spans_;
};

}  // namespace wg::analysis
