#pragma once

#include "analysis/documents.hpp"
#include "schema/schema.hpp"

namespace wg::analysis {

// schema/validate.cpp as formulas.
class Validator {
 public:
  Validator(Theory& theory, Documents& documents, schema::Mode mode)
      : theory_(theory), solver_(theory.solver), documents_(documents), mode_(mode) {}

  // Whether the gate takes the document as a request's arguments or, when pruning, its facts.
  Term accepts(const schema::Schema& schema, Term root);

 private:
  using Shape = schema::Shape;
  using Trail = std::vector<const Shape*>;  // from the root to the shape in hand

  struct Related {
    const schema::Pattern* pattern;
    std::vector<const schema::Pattern*> wider;
    std::vector<const schema::Pattern*> narrower;
  };

  Term passes(const Shape& shape, Term place, Trail trail);
  Term has_type(unsigned types, Term place);
  Term is_among(const json::Array& values, Term place);
  Term passes_choice(const Shape& shape, Term place, const Trail& trail);
  Term passes_number(const Shape& shape, Term number);
  Term matches(const schema::Pattern& pattern, Term text);
  Term passes_text(const Shape& shape, Term text);
  Term passes_array(const Shape& shape, Term array, const Trail& trail);
  Term passes_object(const Shape& shape, Term object, const Trail& trail);
  Term has_a_declared_member(const Shape& shape, Term object, bool root);
  Term is_within(const schema::Extent& extent, Term count);
  Term is_unique(Term array);
  Term unknown(const std::string& name, Term place, Term likely);

  Theory& theory_;
  Solver& solver_;
  Documents& documents_;
  schema::Mode mode_;
  std::set<const Shape*> sampled_;
  std::map<std::string, Related> patterns_;  // by their source
};

// In characters, as a real.
Term length_of(Theory& theory, Term text);

}  // namespace wg::analysis
