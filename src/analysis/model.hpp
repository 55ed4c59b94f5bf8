#pragma once

#include <deque>

#include "analysis/coverage.hpp"
#include "analysis/example.hpp"
#include "analysis/translator.hpp"
#include "analysis/validator.hpp"

namespace wg::analysis {

// What one version of a capability makes of any request: policy/judge.cpp as formulas.
struct Decision {
  struct Limit {
    Term error;
    Term over;
    Term amount;  // with `each`, that of the first item
    std::optional<Value> each;
    Term before;  // what an example's counter holds
    // The total under an item's key, with all that the request adds. Without `each`, the item is 0.
    std::function<Term(Term)> total;
  };

  Version version;
  Term admitted;  // by agents, roles and schemas
  Term measured;  // it has passed the schemas, and each limit can be worked out
  Terms matches;  // by rule
  std::vector<Limit> limits;
  Terms histories;
  Term denied;   // by rules and limits, whatever the mode
  Term asked;    // a rule or limit asks for an approval
  Term runs;     // with no approval
  Term may_run;  // with or without
  std::vector<std::pair<policy::Requirement, Term>> requirements;  // and when each applies
};

// One request of which nothing is known, made after any others, and versions that decide it.
class Model {
 public:
  Model(Purpose purpose, Deadline deadline);

  Theory theory;

  // The counts of each version are tied to its own, and to those of the versions before it.
  const Decision& decide(Version version, const policy::Capability* rival = nullptr);
  // Whether `after` runs a request that `before` does not, or runs it with less approval.
  Term is_more_lenient(const Decision& after, const Decision& before);

  // What makes the request the last of a series that starts on a new gate.
  Term ends(const Series& series);
  // The request in the solution.
  std::optional<Example> example();

 private:
  Term admits(const policy::Capability& capability, const policy::Capability* rival);
  Term names_resource(const policy::ResourceTemplate& resource);
  Value resource_name(const policy::ResourceTemplate& resource);
  Scope scope_for(Decision& decision);
  Decision::Limit measure(const Decision& decision, std::size_t index, const Scope& scope);
  void weigh(Decision& decision, const Scope& scope);
  void tie(const Decision& high, const Decision& low);
  void tie_histories(const Decision& one, const Decision& other);

  Solver& solver_;
  Documents documents_;
  Translator translator_;
  Validator arguments_;
  Validator facts_;
  Term agent_, tenant_, now_, has_user_, user_, args_, given_facts_;
  std::deque<Decision> decisions_;
};

struct Expression {
  std::string owner;      // such as "the rule large"
  std::string_view role;  // its key, such as "deny" or "max"
  const cel::Program* program;
};
std::vector<Expression> expressions_of(const policy::Program& program);

}  // namespace wg::analysis
