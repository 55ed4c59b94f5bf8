#pragma once

#include "analysis/documents.hpp"
#include "cel/tree.hpp"
#include "schema/shape.hpp"

namespace wg::analysis {

// What an expression gives, for any request.
struct Value {
  cel::Type type;
  // A boolean; a real for an int, a decimal or seconds; a string; or else a handle. Of an optional,
  // its value. It means nothing where there is an error.
  Term term;
  Term error;
  Term present;  // of an optional

  // A list, map or object that is read in place: `term` is a place of Documents.
  bool in_place = false;
  bool takes_defaults = false;
  const schema::Shape* shape = nullptr;  // that it has passed, if that is known

  std::optional<int> places;  // the most digits after a number's point
  // Those of a list that is written out, or a constant map's keys and values in turn.
  std::shared_ptr<const std::vector<Value>> items;
  double longest = 500'000;  // for a list: by default, all that an envelope has room for
};

struct Scope {
  std::map<std::string, Value> variables;
  std::map<std::size_t, Value> locals;  // by slot
};

// A text that two checked expressions share only if they compute the same from the same inputs.
std::string fingerprint(const cel::Node& node);

// cel/evaluator.cpp as formulas. What it does not model is an unknown function of its operands.
// Inputs and lists are in values.cpp, macros in macros.cpp, and arithmetic and calls in calls.cpp.
class Translator {
 public:
  Translator(Theory& theory, Documents& documents)
      : theory_(theory), solver_(theory.solver), documents_(documents) {}

  // The node must last as long as the theory.
  Value evaluate(const cel::Node& root, const Scope& scope);

  Value plain(const cel::Type& type, Term term, Term error);
  Value load(Term place, const cel::Type& type, const schema::Shape* shape, bool takes_defaults);
  // One term for the whole of a value that is not optional.
  Term flat(const Value& value);
  // Whether it is an error, or has no form as JSON.
  Term fails_as_json(const Value& value);
  Term length(const Value& list);
  Value item(const Value& list, Term index);
  // Whether `test` holds for the index and the value of some item.
  Term some_item(const Value& list, const std::function<Term(Term, const Value&)>& test);

  // The words of a writ that names just those texts which it does in the solution.
  std::string named_words();

 private:
  using Node = cel::Node;
  using Values = std::vector<Value>;

  Value translate(const Node& node, const Scope& scope);
  std::optional<Value> modelled(const Node& node, const Values& operands);
  Value unmodelled(const Node& node, const Values& operands);
  Value unknown(const cel::Type& type, const std::string& name, const Terms& arguments,
                Oracle oracle = {});
  Value logic(const Node& node, const Values& operands);
  std::optional<Value> comparison(const Node& node, const Value& a, const Value& b);
  std::optional<Value> membership(const Value& item, const Value& container);
  std::optional<Value> lookup(const Node& node, Value container, const Value& key);
  Value either(Term condition, const Value& a, const Value& b, const cel::Type& type);
  Terms arguments_for(const Value& value);
  Term errors_in(const Values& values);

  Value constant(const cel::Value& value, const cel::Type& type);
  Value written_list(const cel::Type& type, const std::string& name, const Values& items);
  // With `present`, and an error only where a value that is there does not fit.
  Value member(const Value& object, Term key, const std::string* name, const cel::Type& type);
  // As many items as an example can tell apart, each with whether the list has it.
  std::vector<std::pair<Term, Value>> first_items(const Value& list);

  Value macro(const Node& node, const Scope& scope);
  std::optional<Value> quantifier(const Node& node, const Value& range, const Scope& scope);
  Value unmodelled_macro(const Node& node, const Value& range, const Scope& scope);
  void describe_collected(const Node& node, const Value& range, const Scope& scope, Value& made);
  Scope inside(const Node& node, Scope scope, const Value& key, const Value& value);

  std::optional<Value> arithmetic(const Node& node, const Values& operands);
  Value integer_result(const cel::Type& type, Term result, const Values& operands);
  Value decimal_result(Term result, std::optional<int> places);
  Value decimal_quotient(const Node& node, const Values& operands);
  std::optional<Value> call(const Node& node, const Values& operands);
  std::optional<Value> optional_call(const Node& node, const Values& operands);
  std::optional<Value> number_call(const Node& node, const Values& operands);
  Value text_test(const Node& node, const Values& operands);
  Value writ_names(const Node& node, const Values& operands);

  struct Affix {
    std::string function;
    Term subject;
    std::string part;
    Term found;
  };

  Theory& theory_;
  Solver& solver_;
  Documents& documents_;
  std::map<unsigned, Affix> affixes_;
  std::map<unsigned, std::pair<Term, Term>> named_;      // a text, and whether the writ names it
  std::map<unsigned, std::pair<Term, Term>> quotients_;  // exact, and rounded
  double repeats_ = 1;  // how often the loops around the node in hand may run it
  double steps_ = 0;    // about the most that the expression in hand takes
  bool reads_numbers_from_text_ = false;
};

Sort sort_of(const cel::Type& type);
// Whether its values are terms with a meaning, and not handles.
bool is_scalar(const cel::Type& type);
// The type in full, unlike Type::name.
std::string type_text(const cel::Type& type, int depth = 4);

}  // namespace wg::analysis
