#include "policy/amounts.hpp"

#include <algorithm>
#include <deque>

#include "policy/mapping.hpp"
#include "policy/reads.hpp"

namespace wg::policy {
namespace {

using Weighings = std::vector<std::pair<std::string, Read>>;  // by a rule or limit of this id

Weighings weighings_in(const Program& program) {
  Weighings found;
  const auto add = [&](const std::string& id, std::vector<Read> reads) {
    for (Read& read : reads) {
      if (read.ordered) found.emplace_back(id, std::move(read));
    }
  };
  for (const Rule& rule : program.rules) add(rule.reason.rule, reads_of(rule.condition.root()));
  for (const Meter& meter : program.meters) {
    if (!meter.sum.expression) continue;
    std::vector<Read> reads = reads_of(meter.sum.expression->root(), true);
    for (Read& read : reads) read.path = meter.traced(read.path);
    add(meter.reason.rule, std::move(reads));
  }
  return found;
}

// Fills in the place's weighers.
bool weigh_place(Amount& place, const Weighings& weighings) {
  const schema::Shape& shape = *place.shape;
  for (const auto& [id, read] : weighings) {
    if (shape.is(schema::kString) ? read.converted && read.path == place.path
                                  : is_within(place.path, read.path)) {
      place.weighers.insert(id);
    }
  }
  if (shape.is(schema::kString)) return !place.weighers.empty();
  if (!shape.is(schema::kInteger)) return shape.is(schema::kNumber);
  return !place.weighers.empty() || is_named_like_money(place.path.back());
}

}  // namespace

bool is_named_like_money(std::string name) {
  if (name.ends_with("Id") || name.ends_with("ID")) return false;
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? char(letter | 0x20) : letter;
  const auto holds_any = [&](const Words& words) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return name.find(word) != std::string::npos; });
  };
  return holds_any({"amount", "cents", "price", "cost", "total", "credits", "quantity", "qty"}) &&
         !holds_any({"_id", "code", "type", "center", "centre"});
}

std::vector<Amount> amounts_of(const Program& program) {
  // A recursive schema has no end of places, so each shape is opened a few times, nearest first.
  constexpr int kMostOpenings = 32;
  std::map<const schema::Shape*, int> openings;
  const Weighings weighings = weighings_in(program);
  std::set<cel::Path> naming;
  for (const ResourceTemplate::Part& part : program.resource.parts) {
    if (part.of != ResourceTemplate::Part::Of::user) naming.insert(program.resource.path_of(part));
  }
  std::vector<Amount> found;
  for (std::deque<Amount> places{{{"args"}, "args", &program.args.root(), Decimal(1)}};
       !places.empty(); places.pop_front()) {
    Amount& place = places.front();
    const schema::Shape& shape = *place.shape;
    if (naming.contains(place.path)) continue;
    if (weigh_place(place, weighings)) {
      found.push_back(std::move(place));
      continue;
    }
    if (++openings[&shape] > kMostOpenings) continue;
    if (shape.is(schema::kArray) && shape.items != nullptr) {
      const auto& most = shape.item_count.max;
      places.push_back({place.path, place.name + "[]", shape.items,
                        most && place.copies ? place.copies->times(Decimal::from_unsigned(*most))
                                             : std::nullopt});
    }
    for (const schema::Property& member : shape.properties) {
      places.push_back({place.path, place.name + "." + member.name, member.shape, place.copies});
      places.back().path.push_back(member.name);
    }
  }
  return found;
}

std::optional<Decimal> step_of(const schema::Shape& shape) {
  const bool whole = shape.is(schema::kInteger);
  for (const Decimal& step : shape.multiple_of) {
    if (!whole || step.is_integer()) return step;
  }
  return whole ? std::optional(Decimal(1)) : std::nullopt;
}

}  // namespace wg::policy
