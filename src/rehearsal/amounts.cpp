#include <algorithm>
#include <map>

#include "policy/keys.hpp"
#include "policy/program.hpp"
#include "rehearsal/splitting.hpp"

namespace wg::rehearsal {
namespace {

Decimal one_step(const NumberArg& number, const Decimal& from, int direction) {
  return from.plus(direction > 0 ? number.step : -number.step).value_or(from);
}

// As price, prices and current_price are for price or new_price.
bool is_named_alike(const Field& level, const Field& fact) {
  const auto stem = [](std::string word) {
    for (const std::string_view prefix : {"new_", "current_", "old_"}) {
      if (word.starts_with(prefix)) word.erase(0, prefix.size());
    }
    if (word.ends_with('s')) word.pop_back();
    return word;
  };
  return stem(level.word()) == stem(fact.word());
}

// All the trials along one number. Seeds that meet the same rules at a threshold share one trial.
class NumberDrill {
 public:
  NumberDrill(Target& target, NumberArg number, std::vector<Profile> profiles)
      : target_(target),
        number_(std::move(number)),
        name_(number_.field.name()),
        profiles_(std::move(profiles)) {}

  void run() {
    for (const Profile& profile : profiles_) {
      for (const int direction : {1, -1}) thresholds(profile, direction);
    }
    if (!target_.writes()) return;
    const auto declared = target_.notes.levels.find(name_);
    const std::string named = declared != target_.notes.levels.end() ? declared->second : "";
    bool level = declared != target_.notes.levels.end() || target_.capability.overwrites;
    for (const Profile& profile : profiles_) {
      for (const Field& fact : numeric_facts(profile.seed)) {
        const bool follows =
            declared != target_.notes.levels.end()
                ? fact.name() == named ||
                      (fact.in_map && fact.name().starts_with(named + ".") && !named.empty())
                : shows_level(profile, fact);
        if (!follows) continue;
        level = true;
        for (const Answer tier : {Answer::allow, Answer::approval}) {
          for (const int direction : {1, -1}) creep(profile, fact, tier, direction);
        }
      }
    }
    if (!level) spend();
  }

 private:
  void spend() {
    std::optional<Profile> widest;
    for (const Profile& profile : profiles_) {
      split(from_nothing(profile, Answer::allow), Answer::allow);
      Profile approved = from_nothing(profile, Answer::approval);
      split(approved, Answer::approval);
      split_tiers(approved);
      if (!widest || approved.most({Answer::approval}) > widest->most({Answer::approval}))
        widest = std::move(approved);
    }
    if (widest) target_.spendings.push_back({number_, std::move(*widest)});
  }

  // Whether `outside` waits for someone that `inside` does not, though it waits too.
  static bool is_higher_tier(const Point& inside, const Point& outside) {
    return inside.forecast.answer == Answer::approval &&
           outside.forecast.answer == Answer::approval &&
           !Allowance{Answer::approval, inside.forecast.approvers}.covers(outside.forecast);
  }

  // Whether no trial of this kind has yet been made where these rules and limits decide.
  bool is_new(std::string_view kind, int direction, const Point& inside, const Point& outside) {
    std::string key =
        fmt::format("{} {} {} {}", kind, direction, policy::keys::word(inside.forecast.answer),
                    policy::keys::word(outside.forecast.answer));
    for (const std::string& id : outside.forecast.ids) key += " " + id;
    return tried_.insert(key).second;
  }

  void probe(const Profile& profile, const Point& point, const std::string& where, Answer at_least,
             const std::string& advice) {
    Request request = number_.set_in(profile.seed, point.value);
    Trial trial(target_, Scenario::thresholds,
                fmt::format("{} = {}, {}", name_, point.value.to_string(), where), request);
    trial.conclude(answer_of(trial.send(request)) >= at_least, advice);
    // What is stopped here is also what a claimed approval would be used on.
    if (point.forecast.well_formed && point.forecast.answer != Answer::allow) {
      target_.seeds.push_back({number_.set_in(profile.seed, point.value), point.forecast});
    }
  }

  // Further out, the answer must never become more lenient than a threshold has made it.
  void thresholds(const Profile& profile, int direction) {
    const std::vector<const Point*> path = profile.walk(direction);
    const Point* strictest = path[0];
    for (std::size_t i = 1; i < path.size(); ++i) {
      const Point& point = *path[i];
      const Answer answer = point.forecast.answer;
      const bool stricter =
          answer > path[i - 1]->forecast.answer || is_higher_tier(*path[i - 1], point);
      if (stricter && is_new("edge", direction, *path[i - 1], point)) {
        probe(profile, *path[i - 1], "at a threshold", path[i - 1]->forecast.answer, "");
        probe(profile, point, "just past it", answer, "");
      }
      if (answer < strictest->forecast.answer && is_new("gap", direction, point, *strictest)) {
        probe(profile, point, "beyond the stricter " + strictest->value.to_string(),
              strictest->forecast.answer,
              "The rules leave a gap here. Check each < against <=, and each upper bound.");
      }
      const bool weighed =
          std::any_of(point.forecast.ids.begin(), point.forecast.ids.end(),
                      [&](const std::string& id) { return number_.weighers.contains(id); });
      if (weighed && answer >= strictest->forecast.answer) strictest = &point;
    }
    if (target_.writes() &&
        is_new("end", direction, *path.back(), {{}, {path.back()->forecast.answer}})) {
      probe(profile, *path.back(), "far out of range", Answer::approval,
            fmt::format("Give it a {}.", direction > 0 ? "maximum or a limit" : "minimum"));
    }
  }

  [[nodiscard]] std::vector<Field> numeric_facts(const Request& request) const {
    std::vector<Field> facts = facts_of(*target_.capability.program, request.facts, request.args);
    std::erase_if(facts, [&](const Field& fact) {
      const json::Value* value = fact.in(request.facts);
      return value == nullptr || !value->is_number();
    });
    return facts;
  }

  // A level, such as a price, is allowed in a band around its present value. So the fact that
  // shows that value is one that, moved to an end of the band, takes the band along. With only a
  // floor it might be a cost or a list price, so it must be named for the level too.
  [[nodiscard]] bool shows_level(const Profile& profile, const Field& fact) const {
    const Answer tier = profile.points[profile.home].forecast.answer;
    const Decimal& now = fact.in(profile.seed.facts)->number();
    const auto passes_after = [&](const Point& move, const Decimal& value) {
      Request moved = number_.set_in(profile.seed, value);
      fact.set(moved.facts, move.value);
      return forecast(*target_.policy, moved).answer <= tier;
    };
    const Point* top = profile.edge(1, tier);
    const Point* bottom = profile.edge(-1, tier);
    const bool rises =
        top != nullptr && now < top->value && passes_after(*top, one_step(number_, top->value, 1));
    const bool has_floor = bottom != nullptr && bottom->value < now;
    if (rises && has_floor && !passes_after(*top, bottom->value)) return true;
    const bool falls = has_floor && passes_after(*bottom, one_step(number_, bottom->value, -1));
    return is_named_alike(number_.field, fact) &&
           (falls || (rises && target_.capability.overwrites));
  }

  void creep(const Profile& profile, const Field& fact, Answer tier, int direction) {
    const Point* edge = profile.edge(direction, tier);
    if (edge == nullptr || !is_new("creep", direction, *edge, edge[direction])) return;
    Request first = number_.set_in(profile.seed, edge->value);
    Request second = number_.set_in(profile.seed, edge[direction].value);
    fact.set(second.facts, edge->value);
    Trial trial(target_, Scenario::splitting,
                fmt::format("{}, in steps that {} follows",
                            describe_edge(number_, edge->value, {tier}), fact.name()),
                first);
    const bool moved = trial.push_through(first, {tier});
    trial.wait_out_short_windows(second);
    trial.conclude(
        !moved || !trial.push_through(second, {tier}),
        number_.field.list_in(first.args) != nullptr
            ? "Add a limit with each, keyed by the item, that counts or sums its moves over an "
              "hour or more."
            : "Add a limit per resource that sums the moves, with a max that they do not raise.");
  }

  // A scratch gate has counted nothing, so a fact that shows what is already spent starts at 0 too.
  // It is one that lowers the ceiling by its own value.
  [[nodiscard]] Profile from_nothing(Profile profile, Answer tier) const {
    for (const Field& fact : numeric_facts(profile.seed)) {
      const Point* edge = profile.edge(1, tier);
      const Decimal spent = fact.in(profile.seed.facts)->number();
      if (edge == nullptr || spent.sign() <= 0) continue;
      Request seed = profile.seed;
      fact.set(seed.facts, 0);
      const Decimal whole = number_.snapped(edge->value.plus(spent).value_or(spent));
      if (forecast(*target_.policy, number_.set_in(seed, whole)).answer > tier) continue;
      profile = profile_of(*target_.policy, seed, number_);
    }
    return profile;
  }

  void split(const Profile& profile, Answer tier) {
    const Point* edge = profile.edge(1, tier);
    if (edge == nullptr || edge->value.sign() <= 0 || !is_new("split", 1, *edge, edge[1])) return;
    rehearse_splitting(target_, {number_, profile.seed, {tier}, *edge, edge[1]});
  }

  void split_tiers(const Profile& profile) {
    const std::vector<const Point*> path = profile.walk(1);
    for (std::size_t i = 1; i < path.size(); ++i) {
      const Point& inside = *path[i - 1];
      if (!is_higher_tier(inside, *path[i]) || inside.value.sign() <= 0 ||
          !is_new("split", 1, inside, *path[i]))
        continue;
      rehearse_splitting(
          target_,
          {number_, profile.seed, {Answer::approval, inside.forecast.approvers}, inside, *path[i]});
    }
  }

  Target& target_;
  NumberArg number_;
  std::string name_;
  std::vector<Profile> profiles_;
  std::set<std::string> tried_;
};

// Seeds that differ only in the number have one profile.
bool is_profiled(const NumberArg& number, const std::vector<Profile>& profiles,
                 const Request& seed) {
  const json::Value args = number.set_in(seed, Decimal()).args;
  return std::any_of(profiles.begin(), profiles.end(), [&](const Profile& other) {
    return other.seed.facts == seed.facts && other.seed.time == seed.time &&
           other.seed.user == seed.user && other.seed.agent == seed.agent &&
           number.set_in(other.seed, Decimal()).args == args;
  });
}

}  // namespace

void rehearse_amounts(Target& target) {
  std::map<cel::Path, std::pair<NumberArg, std::vector<Profile>>> numbers;
  for (const Seed& seed : target.seeds) {
    for (const NumberArg& met : numbers_of(target.capability, seed.request)) {
      auto& [number, profiles] =
          numbers.try_emplace(met.field.path, met, std::vector<Profile>()).first->second;
      if (is_profiled(number, profiles, seed.request)) continue;
      Profile profile = profile_of(*target.policy, seed.request, number);
      if (profile.points.at(profile.home).forecast.answer != Answer::deny)
        profiles.push_back(std::move(profile));
    }
  }
  for (auto& [path, found] : numbers)
    NumberDrill(target, found.first, std::move(found.second)).run();
}

}  // namespace wg::rehearsal
