#include "analysis/coverage.hpp"

#include <algorithm>
#include <set>

#include <map>
#include "analysis/translator.hpp"
#include "json/canonical.hpp"
#include "policy/recipes.hpp"
#include "policy/rules.hpp"
#include "policy/succession.hpp"

namespace wg::analysis {
namespace {

using policy::Capability;
using policy::Meter;

std::string resource_text(const Capability& capability) {
  return json::canonical(policy::recipe_of(capability.program->resource));
}

std::string expression_text(const Capability& capability, const cel::Program& expression) {
  return fingerprint(expression.root()) +
         (policy::mentions(expression.root(), "resource") ? resource_text(capability) : "");
}

std::string quantity_text(const Capability& capability, const policy::Quantity& quantity) {
  return quantity.expression ? expression_text(capability, *quantity.expression)
                             : quantity.fixed.to_string();
}

// A meter, with the capability whose requests it measures.
struct Source {
  const Capability* capability;
  const Meter* meter;

  [[nodiscard]] std::string each() const {
    return meter->each ? expression_text(*capability, *meter->each) : "";
  }
  // With `by_value`, it must also match the keys of other capabilities, as in a budget.
  [[nodiscard]] std::vector<std::string> key(bool by_value) const {
    std::vector<std::string> parts;
    if (meter->per_tenant) parts.emplace_back("tenant");
    for (const policy::ScopePart& part : meter->per) {
      const cel::Node& root = part.expression.root();
      if (root.op == cel::Op::variable && root.name == "tenant") {
        parts.emplace_back("tenant");
        continue;
      }
      const bool any_name = part.of == policy::ScopePart::Of::resource && !by_value;
      parts.push_back((any_name ? "resource " + parts_text(capability->program->resource)
                                : expression_text(*capability, part.expression)) +
                      std::string(part.format != nullptr ? part.format->name : ""));
    }
    return parts;
  }
};

std::vector<Source> sources_of(const policy::Policy& policy, const std::string& counter) {
  std::vector<Source> sources;
  for (const std::string& name : policy.counters.at(counter).capabilities) {
    const Capability* capability = policy.find(name);
    for (const Meter& meter : capability->program->meters) {
      if (std::count(meter.adds_to.begin(), meter.adds_to.end(), counter) > 0) {
        sources.push_back({capability, &meter});
      }
    }
  }
  return sources;
}

// For each part of a key, where it is in a finer one.
using Projection = std::vector<std::size_t>;

std::optional<Projection> project(const Source& coarse, const Source& fine) {
  const bool by_value = coarse.meter->in_budget || fine.meter->in_budget;
  const std::vector<std::string> parts = fine.key(by_value);
  Projection places;
  // With one agent, a count for each agent is one count.
  const std::vector<std::string>& agents = coarse.capability->agents;
  if (coarse.meter->is_per(policy::ScopePart::Of::agent) && !coarse.meter->in_budget &&
      agents.size() == 1 && agents == fine.capability->agents) {
    return places;
  }
  for (const std::string& part : coarse.key(by_value)) {
    places.push_back(std::find(parts.begin(), parts.end(), part) - parts.begin());
    if (places.back() == parts.size()) return std::nullopt;
  }
  return places;
}

// Whether each request adds at least as much through `high`, under the key that `projection` makes
// of its key in `low`.
bool source_covers(const Source& high, const Source& low, const Projection& projection,
                   const AddsNoLess* adds_no_less) {
  if (high.each() != low.each() || project(high, low) != projection) return false;
  const Meter& above = *high.meter;
  const Meter& below = *low.meter;
  const bool same_sum =
      quantity_text(*high.capability, above.sum) == quantity_text(*low.capability, below.sum);
  if (high.capability->mode == policy::Mode::observe) {
    // A request runs there even if its limit fails to evaluate, and is then not counted.
    return same_sum && (!above.max.expression || quantity_text(*high.capability, above.max) ==
                                                     quantity_text(*low.capability, below.max));
  }
  if (same_sum) return true;
  if (!above.sum.expression && !below.sum.expression) return above.sum.fixed >= below.sum.fixed;
  return adds_no_less != nullptr && !above.each && (*adds_no_less)(above, below);
}

bool is_counted_in(const Capability* capability, std::string_view counter) {
  return capability != nullptr &&
         std::any_of(capability->program->tallies.begin(), capability->program->tallies.end(),
                     [&](const policy::Tally& tally) { return tally.counter == counter; });
}

// Whether a request of `source` shares its resource with one of `reader` in one version just when
// it does in the other.
bool meets_alike(const Capability& reader, const Capability& source, const Capability& other_reader,
                 const Capability& other_source) {
  const auto is_kept = [](const Capability& was, const Capability& is) {
    return parts_text(was.program->resource) == parts_text(is.program->resource);
  };
  const auto has_one_form = [](const Capability& one, const Capability& other) {
    return one.program->resource.literals == other.program->resource.literals;
  };
  return is_kept(reader, other_reader) && is_kept(source, other_source) &&
         ((has_one_form(reader, other_reader) && has_one_form(source, other_source)) ||
          (has_one_form(reader, source) && has_one_form(other_reader, other_source)));
}

// Whether `above` counts every request that `below` does.
bool history_covers(Version high, const policy::History& above, Version low,
                    const policy::History& below) {
  const policy::Same& more = below.same;
  const policy::Same& less = above.same;
  if (!covers(above.window, below.window) || (less.agent && !more.agent) ||
      (less.user && !more.user) || (less.writ && !more.writ) || (less.resource && !more.resource) ||
      (high.policy->tenants && !low.policy->tenants)) {
    return false;
  }
  const std::vector<std::string>& counted = low.policy->counters.at(below.counter).capabilities;
  return std::all_of(counted.begin(), counted.end(), [&](const std::string& name) {
    const Capability* source = counterpart(*low.policy, *low.policy->find(name), *high.policy);
    return is_counted_in(source, above.counter) &&
           (!less.resource ||
            meets_alike(*high.capability, *source, *low.capability, *low.policy->find(name)));
  });
}

// Whether `is` may count as `was` does, in a way that the solver cannot see.
bool may_count_alike(const Source& was, const Source& is) {
  const auto differs = [&](policy::Quantity Meter::*part) {
    return quantity_text(*was.capability, was.meter->*part) !=
           quantity_text(*is.capability, is.meter->*part);
  };
  // A key that reads something more can be made to differ where the old one did not.
  const KeyInputs old_inputs = key_inputs(*was.capability->program, *was.meter);
  const KeyInputs new_inputs = key_inputs(*is.capability->program, *is.meter);
  const bool rekeyed = !project(is, was) && std::ranges::includes(old_inputs, new_inputs);
  return was.each() != is.each() || rekeyed || (differs(&Meter::sum) && differs(&Meter::max));
}

}  // namespace

const Capability* counterpart(const policy::Policy& policy, const Capability& own,
                              const policy::Policy& other) {
  const auto heirs = policy::heirs_of(policy, own, other);
  const bool mutual =
      heirs.size() == 1 && policy::heirs_of(other, *heirs[0], policy) == std::vector{&own};
  return mutual ? heirs[0] : nullptr;
}

bool has_unclear_heirs(const policy::Policy& before, const policy::Policy& after) {
  return std::any_of(before.capabilities.begin(), before.capabilities.end(), [&](const auto& one) {
    return counterpart(before, one.second, after) == nullptr &&
           !policy::heirs_of(before, one.second, after).empty();
  });
}

std::string parts_text(const policy::ResourceTemplate& resource) {
  policy::ResourceTemplate bare = resource;
  bare.literals.clear();
  return json::canonical(policy::recipe_of(bare));
}

bool has_whole_totals(Version version, std::size_t index) {
  // A budget keeps what a capability added before it left.
  const Meter& meter = version.capability->program->meters[index];
  return !meter.in_budget && !meter.sum.expression && meter.sum.fixed.is_integer();
}

bool covers(const policy::Window& wide, const policy::Window& narrow) {
  using Span = policy::Window::Kind;
  if (wide.kind == Span::forever || narrow.kind == Span::forever) return wide.kind == Span::forever;
  if (wide.kind != Span::sliding) {
    return narrow.kind != Span::sliding && wide.zone == narrow.zone &&
           (wide.kind == narrow.kind || narrow.kind == Span::day ||
            (narrow.kind == Span::month && wide.kind == Span::year));
  }
  if (narrow.kind == Span::sliding) return wide.length >= narrow.length;
  const int days = narrow.kind == Span::day     ? 1
                   : narrow.kind == Span::week  ? 7
                   : narrow.kind == Span::month ? 31
                                                : 366;
  // Clocks that are put back lengthen a period.
  return wide.length >= std::chrono::hours(24 * days + (narrow.zone.empty() ? 0 : 3));
}

bool limit_covers(Version high, std::size_t high_index, Version low, std::size_t low_index,
                  const AddsNoLess& adds_no_less) {
  const policy::Limit& above = high.capability->limits[high_index];
  const policy::Limit& below = low.capability->limits[low_index];
  const Source high_reader{high.capability, &high.capability->program->meters[high_index]};
  const Source low_reader{low.capability, &low.capability->program->meters[low_index]};
  if (!covers(above.window, below.window) || high_reader.each() != low_reader.each()) return false;
  const auto projection = project(high_reader, low_reader);
  if (!projection) return false;
  std::vector<Source> spare = sources_of(*high.policy, above.counter);
  for (const Source& needed : sources_of(*low.policy, below.counter)) {
    const Capability* same = counterpart(*low.policy, *needed.capability, *high.policy);
    const auto match = std::find_if(spare.begin(), spare.end(), [&](const Source& source) {
      return source.capability == same &&
             source_covers(source, needed, *projection,
                           needed.capability == low.capability ? &adds_no_less : nullptr);
    });
    if (match == spare.end()) return false;
    spare.erase(match);
  }
  return true;
}

KeyInputs key_inputs(const policy::Program& program, const Meter& meter) {
  KeyInputs inputs;
  if (meter.per_tenant) inputs.insert({"tenant"});
  for (const policy::ScopePart& part : meter.per) {
    for (const cel::Path& path : part.expression.paths()) inputs.insert(meter.traced(path));
  }
  if (inputs.erase({"resource"}) == 0) return inputs;
  for (const policy::ResourceTemplate::Part& part : program.resource.parts) {
    inputs.insert(part.of == policy::ResourceTemplate::Part::Of::user
                      ? cel::Path{"user", "id"}
                      : program.resource.path_of(part));
  }
  return inputs;
}

const Meter* meter_named(const policy::Program& program, std::string_view id) {
  const auto found = std::find_if(program.meters.begin(), program.meters.end(),
                                  [&](const Meter& meter) { return meter.reason.rule == id; });
  return found != program.meters.end() ? &*found : nullptr;
}

bool may_be_rewritten(const Capability& before, const Capability& after, std::string_view id) {
  if (resource_text(before) != resource_text(after)) return true;
  const Source was = {&before, meter_named(*before.program, id)};
  if (was.meter == nullptr) return false;
  const Meter* namesake = meter_named(*after.program, id);
  if (namesake != nullptr) return may_count_alike(was, {&after, namesake});
  // Any limit with a new id may be this one, renamed.
  return std::ranges::any_of(after.program->meters, [&](const Meter& meter) {
    return meter_named(*before.program, meter.reason.rule) == nullptr &&
           may_count_alike(was, {&after, &meter});
  });
}

std::vector<HistoryPair> pair_histories(Version first, Version second) {
  const std::vector<policy::History>& ours = first.capability->program->histories;
  const std::vector<policy::History>& theirs = second.capability->program->histories;
  std::multimap<int, HistoryPair, std::greater<>> likeliest;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    for (std::size_t j = 0; j < theirs.size(); ++j) {
      const HistoryPair pair{i, j, history_covers(first, ours[i], second, theirs[j]),
                             history_covers(second, theirs[j], first, ours[i])};
      if (!pair.first_covers && !pair.second_covers) continue;
      likeliest.emplace(
          2 * int{pair.first_covers && pair.second_covers} + int{ours[i].name == theirs[j].name},
          pair);
    }
  }
  std::vector<HistoryPair> pairs;
  for (const auto& ranked : likeliest) {
    const auto clashes = [&](const HistoryPair& made) {
      return made.first == ranked.second.first || made.second == ranked.second.second;
    };
    if (std::ranges::none_of(pairs, clashes)) pairs.push_back(ranked.second);
  }
  return pairs;
}

}  // namespace wg::analysis
