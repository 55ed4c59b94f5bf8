#include "analysis/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "analysis/shapes.hpp"
#include "json/canonical.hpp"
#include "policy/keys.hpp"
#include "policy/recipes.hpp"
#include "policy/rules.hpp"
#include "policy/typing.hpp"

namespace wg::analysis {
namespace {

using Part = policy::ResourceTemplate::Part;

constexpr std::chrono::milliseconds kSumPatience{300};

// An expression's steps are reckoned for a user with at most this many roles.
constexpr std::int64_t kLikelyRoles = 1000;

schema::Schema compile_user(std::optional<std::int64_t> most_roles) {
  const json::Object text{{"type", "string"}};
  json::Object roles{{"type", "array"}, {"items", text}};
  if (most_roles) roles.set("maxItems", *most_roles);
  return schema::Schema::compile(
      json::Object{{"properties", json::Object{{"id", text}, {"roles", std::move(roles)}}},
                   {"required", json::Array{"id", "roles"}}},
      schema::Mode::closed, "a user");
}

const schema::Schema& user_schema() {
  static const schema::Schema any = compile_user(std::nullopt);
  return any;
}

const schema::Schema& likely_user_schema() {
  static const schema::Schema likely = compile_user(kLikelyRoles);
  return likely;
}

}  // namespace

std::vector<Expression> expressions_of(const policy::Program& program) {
  std::vector<Expression> all;
  for (const policy::Rule& rule : program.rules) {
    all.push_back(
        {"the rule " + rule.reason.rule, policy::keys::word(rule.answer), &rule.condition});
  }
  for (const policy::Meter& meter : program.meters) {
    const std::string owner = "the limit " + meter.reason.rule;
    if (meter.each) all.push_back({owner, "each", &*meter.each});
    for (const policy::ScopePart& part : meter.per) all.push_back({owner, "per", &part.expression});
    if (meter.sum.expression) all.push_back({owner, "sum", &*meter.sum.expression});
    if (meter.max.expression) all.push_back({owner, "max", &*meter.max.expression});
  }
  if (program.subject) all.push_back({"the subject", "subject", &*program.subject});
  return all;
}

Model::Model(Purpose purpose, Deadline deadline)
    : theory(purpose, deadline),
      solver_(theory.solver),
      documents_(theory),
      translator_(theory, documents_),
      arguments_(theory, documents_, schema::Mode::closed),
      facts_(theory, documents_, schema::Mode::pruning),
      agent_(theory.given_text(solver_.apply("agent", {}, Sort::integer))),
      tenant_(theory.given_text(solver_.apply("tenant", {}, Sort::integer))),
      now_(theory.given_moment(solver_.apply("now", {}, Sort::real))),
      has_user_(solver_.apply("has a user", {}, Sort::boolean)),
      user_(documents_.root("user")),
      args_(documents_.root("args")),
      given_facts_(documents_.root("facts")) {
  for (const char* spare : {"a", "b", "c"}) theory.text(spare);
  // A gate's clock is between 1970 and the year 9000.
  theory.fact(now_ >= solver_.real(0) && now_ <= solver_.real(221'845'392'000));
  theory.fact(arguments_.accepts(user_schema(), user_));
  const Term nobody = theory.text("");
  theory.hint(Hint::concrete, documents_.size(documents_.member(user_, "roles")) <=
                                  solver_.integer(kDistinctItems));
  theory.hint(Hint::concrete,
              tenant_ != nobody && documents_.text(documents_.member(user_, "id")) != nobody);
}

Term Model::admits(const policy::Capability& capability, const policy::Capability* rival) {
  // In two parts, so that two long lists that differ by a name are still known to overlap.
  const std::vector<std::string>& agents = capability.agents;
  const std::vector<std::string>& others = rival != nullptr ? rival->agents : agents;
  std::vector<std::string> shared, own;
  std::set_intersection(agents.begin(), agents.end(), others.begin(), others.end(),
                        std::back_inserter(shared));
  std::set_difference(agents.begin(), agents.end(), others.begin(), others.end(),
                      std::back_inserter(own));
  const Term listed = theory.is_one_of(agent_, shared) || theory.is_one_of(agent_, own);
  if (capability.unattended) return listed;
  return listed && has_user_ &&
         documents_.some_item(documents_.member(user_, "roles"), [this, &capability](Term role) {
           return theory.is_one_of(documents_.text(role), capability.roles);
         });
}

Term Model::names_resource(const policy::ResourceTemplate& resource) {
  const auto fits = [this, &resource](Part::Of of, Term holder) {
    Terms checks;
    for (const Part& part : resource.parts) {
      if (part.of != of) continue;
      const Term place = part.member ? documents_.member(holder, *part.member) : holder;
      checks.push_back(implies(documents_.is(place, json::Kind::number),
                               fits_64_bits(documents_.number(place), true)));
    }
    return solver_.all(checks);
  };
  const Term named = fits(Part::Of::argument, args_);
  if (!resource.list) return named;
  const Term list = documents_.member(args_, *resource.list);
  return named && documents_.size(list) >= solver_.integer(1) &&
         documents_.size(list) <= solver_.integer(policy::kMaxListed) &&
         !documents_.some_item(list, [=](Term item) { return !fits(Part::Of::item, item); });
}

Value Model::resource_name(const policy::ResourceTemplate& resource) {
  const std::string name = "resource " + json::canonical(policy::recipe_of(resource));
  Terms parts;
  for (const Part& part : resource.parts) {
    if (part.of == Part::Of::item) break;  // then no expression reads it
    const Term place = part.of == Part::Of::user
                           ? documents_.member(user_, "id")
                           : documents_.member(args_, part.member.value_or(""));
    parts.insert(parts.end(), {documents_.is(place, json::Kind::string), documents_.text(place),
                               documents_.number(place)});
  }
  const auto fill = [&resource](const json::Array& given) {
    std::string text = resource.literals[0];
    for (std::size_t i = 0; i < given.size(); i += 3) {
      text += given[i].boolean() ? given[i + 1].string() : given[i + 2].number().to_string();
      text += resource.literals[i / 3 + 1];
    }
    return Reply{text};
  };
  return translator_.plain(cel::Type::string(), theory.call(name, parts, Sort::integer, fill).value,
                           solver_.truth(false));
}

Scope Model::scope_for(Decision& decision) {
  const policy::Program& program = *decision.version.capability->program;
  const Term never = solver_.truth(false);
  const auto document = [&](Term root, const schema::Schema& schema, bool takes_defaults) {
    const auto defaults = takes_defaults ? policy::Defaults::filled : policy::Defaults::ignored;
    return translator_.load(root, policy::type_of(schema.root(), defaults), &schema.root(),
                            takes_defaults);
  };
  Scope scope;
  scope.variables = {{"args", document(args_, program.args, true)},
                     {"facts", document(given_facts_, program.facts, false)},
                     {"user", document(user_, likely_user_schema(), false)},
                     {"agent", translator_.plain(cel::Type::string(), agent_, never)},
                     {"tenant", translator_.plain(cel::Type::string(), tenant_, never)},
                     {"writ", translator_.plain(cel::Type(cel::Kind::writ),
                                                solver_.apply("writ", {}, Sort::handle), never)},
                     {"now", translator_.plain(cel::Type::timestamp(), now_, never)}};
  const auto reads_resource = [](const Expression& one) {
    return policy::mentions(one.program->root(), "resource") &&
           (one.role != "per" || one.program->root().op != cel::Op::variable);
  };
  const std::vector<Expression> expressions = expressions_of(program);
  if (std::any_of(expressions.begin(), expressions.end(), reads_resource))
    scope.variables["resource"] = resource_name(program.resource);

  // Two versions that count alike have one history, so that what reads it is the same function.
  std::string name = "history " + json::canonical(policy::recipe_of(program.resource));
  for (const policy::History& history : program.histories) {
    name +=
        json::canonical(json::Array{history.name, history.window.text(), history.counter,
                                    decision.version.policy->counters.at(history.counter).recipe});
  }
  const Term counts = documents_.root(name);
  for (const policy::History& history : program.histories) {
    const Term place = documents_.member(counts, history.name);
    const Term count = documents_.number(place);
    theory.fact(documents_.is(place, json::Kind::number) && is_whole(count) &&
                count >= solver_.real(0) && count <= solver_.power_of_ten(18));
    decision.histories.push_back(count);
  }
  Value& history = scope.variables["history"] = translator_.plain(cel::Type(), counts, never);
  history.in_place = true;
  return scope;
}

Decision::Limit Model::measure(const Decision& decision, std::size_t index, const Scope& scope) {
  const policy::Program& program = *decision.version.capability->program;
  const policy::Meter& meter = program.meters[index];
  const std::string name = fmt::format("limit {} of version {}", index, decisions_.size());
  Decision::Limit limit;
  limit.before = solver_.apply("before " + name, {}, Sort::real);
  limit.total = [this, name](Term item) { return solver_.apply(name, {item}, Sort::real); };

  struct Demand {
    Term error, amount, over;
  };
  const auto demand = [this, &meter, limit](const Scope& seen, Term item) {
    const auto quantity = [&](const policy::Quantity& written) {
      if (written.expression) return translator_.evaluate(written.expression->root(), seen);
      Value fixed = translator_.plain(cel::Type::decimal(), solver_.real(written.fixed),
                                      solver_.truth(false));
      fixed.places = places_of(written.fixed);
      return fixed;
    };
    const Value sum = quantity(meter.sum);
    const Value max = quantity(meter.max);
    Terms errors{sum.error, max.error, sum.term < solver_.real(0)};
    for (const policy::ScopePart& part : meter.per) {
      if (part.of != policy::ScopePart::Of::expression) continue;
      errors.push_back(
          translator_.fails_as_json(translator_.evaluate(part.expression.root(), seen)));
    }
    const Term total = limit.total(item);
    theory.hint(
        Hint::concrete,
        total == limit.before + sum.term && limit.before >= solver_.real(0) &&
            is_whole(limit.before * solver_.power_of_ten(std::min(sum.places.value_or(2), 6))));
    return Demand{solver_.any(errors), sum.term, total > max.term};
  };
  if (!meter.each) {
    const Demand one = demand(scope, solver_.integer(0));
    limit.error = one.error;
    limit.amount = one.amount;
    limit.over = one.over;
    theory.fact(limit.total(solver_.integer(0)) >= one.amount);
    if (has_whole_totals(decision.version, index)) {
      theory.fact(is_whole(limit.total(solver_.integer(0))));
    }
    return limit;
  }

  const Value list = translator_.evaluate(meter.each->root(), scope);
  const auto some = [&](Term Demand::*which) {
    return translator_.some_item(list, [=, this](Term item, const Value& value) {
      Scope seen = scope;
      seen.variables["item"] = value;
      const Demand one = demand(seen, item);
      theory.fact(limit.total(item) >= one.amount);
      return one.*which;
    });
  };
  Term count = translator_.length(list);
  if (meter.per_resource && program.resource.list && !meter.each_resource) {
    const Term resources = documents_.member(args_, *program.resource.list);
    count = solver_.apply("demands " + json::canonical(policy::recipe_of(program.resource)),
                          {count, resources}, Sort::integer);
    theory.hint(Hint::concrete, count == solver_.integer(0));
  }
  limit.each = list;
  Scope first = scope;
  first.variables["item"] = translator_.item(list, solver_.integer(0));
  limit.amount = demand(first, solver_.integer(0)).amount;
  limit.error =
      solver_.any({meter.each_field.empty() ? translator_.fails_as_json(list) : list.error,
                   count > solver_.integer(policy::kMaxListed), some(&Demand::error)});
  limit.over = some(&Demand::over);
  return limit;
}

void Model::weigh(Decision& decision, const Scope& scope) {
  const policy::Capability& capability = *decision.version.capability;
  const policy::Program& program = *capability.program;
  const policy::Requirement usual{capability.approvers.roles, capability.approvers.count};
  Terms denials, asking;
  const auto ask = [&](const std::optional<policy::Requirement>& by, Term when) {
    asking.push_back(when);
    decision.requirements.emplace_back(by.value_or(usual), when);
  };
  for (const policy::Rule& rule : program.rules) {
    const Value condition = translator_.evaluate(rule.condition.root(), scope);
    const Term matches = !condition.error && condition.term;
    decision.matches.push_back(matches);
    denials.push_back(condition.error);
    if (rule.answer == policy::Answer::deny) denials.push_back(matches);
    if (rule.answer == policy::Answer::approval) ask(rule.by, matches);
  }
  denials.push_back(!solver_.any(decision.matches));
  if (program.subject)
    denials.push_back(translator_.evaluate(program.subject->root(), scope).error);
  for (std::size_t i = 0; i < program.meters.size(); ++i) {
    const Decision::Limit& limit = decision.limits.emplace_back(measure(decision, i, scope));
    decision.measured = decision.measured && !limit.error;
    denials.push_back(limit.error);
    if (capability.limits[i].asks_approval) {
      ask(program.meters[i].by, limit.over);
    } else {
      denials.push_back(limit.over);
    }
  }
  decision.denied = solver_.any(denials);
  decision.asked = solver_.any(asking);
  if (capability.mode == policy::Mode::propose) {
    decision.requirements.emplace_back(usual, !decision.asked);
  }
}

const Decision& Model::decide(Version version, const policy::Capability* rival) {
  Decision& decision = decisions_.emplace_back(Decision{version});
  const Term never = solver_.truth(false);
  decision.runs = decision.may_run = never;
  if (version.capability == nullptr) return decision;
  const policy::Program& program = *version.capability->program;
  decision.measured = arguments_.accepts(program.args, args_) &&
                      facts_.accepts(program.facts, given_facts_) &&
                      names_resource(program.resource);
  decision.admitted = decision.measured && admits(*version.capability, rival);
  weigh(decision, scope_for(decision));

  const policy::Mode mode = version.capability->mode;
  if (mode == policy::Mode::observe) {
    decision.runs = decision.may_run = decision.admitted;
  } else if (mode != policy::Mode::read_only) {
    decision.may_run = decision.admitted && !decision.denied;
    if (mode == policy::Mode::automatic) decision.runs = decision.may_run && !decision.asked;
  }
  for (const Decision& other : decisions_) {
    if (other.version.capability == nullptr) continue;
    tie(decision, other);
    if (&other == &decision) continue;
    tie(other, decision);
    tie_histories(other, decision);
  }
  return decision;
}

void Model::tie(const Decision& high, const Decision& low) {
  const policy::Program& above = *high.version.capability->program;
  const policy::Program& below = *low.version.capability->program;
  const Term measured = high.measured && low.measured;
  const auto adds_no_less = [&](const policy::Meter& more, const policy::Meter& less) {
    if (&high == &low) return false;
    const Term short_of = high.limits[&more - above.meters.data()].amount <
                          low.limits[&less - below.meters.data()].amount;
    return solver_.can_hold({measured, short_of}, kSumPatience) == false;
  };
  for (std::size_t i = 0; i < high.limits.size(); ++i) {
    for (std::size_t j = 0; j < low.limits.size(); ++j) {
      if (&high == &low && i == j) continue;
      if (!limit_covers(high.version, i, low.version, j, adds_no_less)) continue;
      const Decision::Limit& more = high.limits[i];
      const Decision::Limit& less = low.limits[j];
      const auto falls_short = [&more, &less](Term item) {
        return more.total(item) < less.total(item);
      };
      theory.hint(Hint::concrete, more.before >= less.before);
      if (!more.each || !less.each) {
        theory.fact(implies(measured, !falls_short(solver_.integer(0))));
      } else {
        const auto of_item = [falls_short](Term item, const Value&) { return falls_short(item); };
        theory.fact(implies(measured, !translator_.some_item(*less.each, of_item)));
      }
    }
  }
}

// A history that has unfinished writes is judged at both its ends, whatever the others are at. So
// it is tied to only one other, and to none of its own version.
void Model::tie_histories(const Decision& one, const Decision& other) {
  for (const HistoryPair& pair : pair_histories(one.version, other.version)) {
    const Term& own = one.histories[pair.first];
    const Term& theirs = other.histories[pair.second];
    if (pair.first_covers) theory.fact(own >= theirs);
    if (pair.second_covers) theory.fact(theirs >= own);
  }
}

Term Model::is_more_lenient(const Decision& after, const Decision& before) {
  Terms unmet{after.runs};
  for (const auto& [needed, applies] : before.requirements) {
    Terms met;
    for (const auto& [asked, when] : after.requirements) {
      if (meets(asked, needed)) met.push_back(when);
    }
    unmet.push_back(applies && !solver_.any(met));
  }
  return after.may_run && !before.runs && (!before.may_run || solver_.any(unmet));
}

Term Model::ends(const Series& series) {
  Terms known;
  for (const Decision& decision : decisions_) {
    for (std::size_t i = 0; i < decision.limits.size(); ++i) {
      const policy::Window& window = decision.version.capability->limits[i].window;
      const policy::Meter& meter = decision.version.capability->program->meters[i];
      std::int64_t held = series.repeats;
      if (window.kind == policy::Window::Kind::sliding && series.spacing > Duration()) {
        held = std::min(held, (window.length - Duration(1)) / series.spacing);
      }
      if (!series.shares_key(*decision.version.capability->program, meter)) held = 0;
      const Decision::Limit& limit = decision.limits[i];
      known.push_back(limit.before == solver_.real(held) * limit.amount);
    }
    for (const Term& history : decision.histories) known.push_back(history == solver_.real(0));
  }
  return solver_.all(known);
}

std::optional<Example> Model::example() {
  const auto agent = theory.text_of(agent_);
  const auto now = solver_.number_of(now_).value_or(Decimal()).to_int();
  const auto user = documents_.value_of(user_);
  if (!agent || !now || !user || !user_schema().validate(*user).empty()) return std::nullopt;
  Example made{.agent = *agent,
               .user = solver_.holds(has_user_) ? *user : json::Value(),
               .tenant = theory.text_of(tenant_).value_or("a"),
               .args = documents_.value_of(args_).value_or(nullptr),
               .facts = documents_.value_of(given_facts_).value_or(nullptr),
               .now = Time(std::chrono::seconds(*now)),
               .words = translator_.named_words()};
  for (const Decision& decision : decisions_) {
    Counts& counts = &decision == &decisions_.front() ? made.before : made.after;
    for (const Decision::Limit& limit : decision.limits) {
      counts.limits.push_back(solver_.number_of(limit.before).value_or(Decimal()));
    }
    for (const Term& history : decision.histories) {
      counts.histories.push_back(solver_.number_of(history).value_or(Decimal()));
    }
  }
  return made;
}

}  // namespace wg::analysis
