// The part of ConditionReader that reads a limit.
#include <algorithm>

#include "base/text.hpp"
#include "json/canonical.hpp"
#include "policy/counters.hpp"
#include "policy/keys.hpp"
#include "policy/reads.hpp"
#include "policy/recipes.hpp"
#include "policy/rules.hpp"
#include "policy/window.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostScopeParts = 8;

std::string default_message(const Limit& limit) {
  const Window::Kind kind = limit.window.kind;
  const std::string span =
      kind == Window::Kind::forever
          ? ""
          : (kind == Window::Kind::sliding ? " for any " : " for this ") + limit.window.text();
  return fmt::format("This would pass the limit {}{}{}.", limit.id, span,
                     limit.asks_approval ? ", so it needs an approval" : "");
}

// For a meter that makes one demand, after those that are `earlier`.
void share_work(const std::vector<Meter>& earlier, Meter& meter) {
  if (!earlier.empty() && !earlier.back().place) return;
  meter.place = earlier.size();
  const auto same_part = [](const ScopePart& a, const ScopePart& b) {
    return a.expression.normalized() == b.expression.normalized();
  };
  for (const Meter& other : earlier) {
    if (meter.sum.expression && other.sum.expression &&
        meter.sum.expression->normalized() == other.sum.expression->normalized()) {
      meter.same_sum = other.place;
    }
    if (!meter.in_budget && !other.in_budget &&
        std::equal(meter.per.begin(), meter.per.end(), other.per.begin(), other.per.end(),
                   same_part)) {
      meter.same_scope = other.place;
    }
  }
}

}  // namespace

Quantity ConditionReader::quantity(const Mapping& fields, std::string_view key) {
  Quantity made{Decimal(1)};
  const Node* node = fields.find(key);
  if (node == nullptr) return made;
  if (node->is(json::Kind::number)) {
    made.fixed = node->number;
  } else if (node->is(json::Kind::string)) {
    made.expression = expression(*node, cel::Expect::decimal, key == "sum" ? key : "");
  } else {
    source_.error(node->offset, fmt::format("\"{}\" must be a number or an expression", key));
  }
  if (made.expression && made.expression->root().op == cel::Op::constant) {
    if (const auto value = made.expression->decimal({}).value) made = {*value};
  }
  if (made.fixed.sign() < 0) {
    source_.error(node->offset, fmt::format("\"{}\" cannot be negative", key));
  }
  return made;
}

void ConditionReader::read_each(const Mapping& fields, Meter& meter) {
  cel::Type item;
  if (const Node* node = fields.find("each", json::Kind::string)) {
    meter.each = expression(*node, cel::Expect::anything, "each");
    const cel::Type type = meter.each ? meter.each->type() : cel::Type();
    if (type.kind() == cel::Kind::list) {
      item = type.element();
    } else if (type.kind() != cel::Kind::error) {
      source_.error(node->offset, R"("each" must give a list, not )" + type.name());
    }
  }
  read_.slots.item = declare(fields, "each", "item", item);
  const auto field = meter.each ? cel::path_of(meter.each->root()) : std::nullopt;
  if (field && is_among(field->front(), {"args", "facts"})) meter.each_field = *field;
  meter.each_resource = resource_.list && meter.each_field == cel::Path{"args", *resource_.list};
}

const schema::Format* ConditionReader::format_of(const cel::Node& part, const Meter& meter) const {
  auto path = part.type.kind() == cel::Kind::string ? cel::path_of(part) : std::nullopt;
  if (!path) return nullptr;
  path = meter.traced(*path);
  const schema::Shape* root = path->front() == "args"    ? args_.root()
                              : path->front() == "facts" ? facts_.root()
                                                         : nullptr;
  return root != nullptr ? loose_format(shape_at(*root, *path)) : nullptr;
}

void ConditionReader::read_per(const Mapping& fields, Meter& meter) {
  static const Words kPlain{"agent", "user.id", "resource"};  // in the order of ScopePart::Of
  // By each part's normalized text, so that neither order nor spelling renames a counter.
  std::map<std::string, ScopePart> sorted;
  for (const Node* node : fields.texts("per", kMostScopeParts)) {
    // A user is counted by id: a change of roles must not start a new count.
    const bool user = trim_saved_text(node->text) == "user";
    const auto program = compile(*node, user ? "user.id" : node->text, cel::Expect::json);
    if (!program) continue;
    std::string text = program->normalized();
    const auto of =
        static_cast<ScopePart::Of>(std::find(kPlain.begin(), kPlain.end(), text) - kPlain.begin());
    if (of == ScopePart::Of::expression) check_reads(*node, *program, "per");
    meter.per_resource = meter.per_resource || of == ScopePart::Of::resource;
    meter.per_tenant = meter.per_tenant || (read_.tenants && of != ScopePart::Of::agent);
    ScopePart part{of, *program, format_of(program->root(), meter)};
    if (meter.in_budget) {
      meter.per.push_back(std::move(part));
    } else {
      sorted.emplace(std::move(text), std::move(part));
    }
  }
  for (auto& [text, part] : sorted) meter.per.push_back(std::move(part));
}

std::string ConditionReader::counter_name(const Limit& limit, const Meter& meter) const {
  if (meter.in_budget) return shared_counter({"budget", limit.budget}, capability_.mode);
  json::Array per;
  for (const ScopePart& part : meter.per) per.emplace_back(part.expression.normalized());
  json::Array name{
      capability_.name, std::move(per),
      meter.sum.expression ? meter.sum.expression->normalized() : meter.sum.fixed.to_string()};
  if (meter.each) name.emplace_back(meter.each->normalized());
  return json::canonical(std::move(name));
}

std::string ConditionReader::meter_recipe(const Meter& meter) const {
  const cel::Constants& constants = *definitions_.constants();
  bool reads_resource = meter.sum.expression && mentions(meter.sum.expression->root(), "resource");
  json::Array per;
  for (const ScopePart& part : meter.per) {
    const cel::Type& type = part.expression.type();
    per.emplace_back(
        json::Array{recipe_of(part.expression, constants),
                    type.kind() == cel::Kind::integer ? cel::Type::decimal().name() : type.name(),
                    part.format != nullptr ? part.format->name : ""});
    reads_resource = reads_resource || mentions(part.expression.root(), "resource");
  }
  reads_resource = reads_resource || (meter.each && mentions(meter.each->root(), "resource"));
  return json::canonical(json::Array{std::move(per), recipe_of(meter.sum, constants),
                                     meter.each ? recipe_of(*meter.each, constants) : nullptr,
                                     reads_resource ? recipe_of(resource_) : nullptr,
                                     meter.per_tenant});
}

void ConditionReader::read_limit(const Node& node) {
  const Mapping fields(source_, node, "a limit", keys::kLimit);
  fields.require({"id", "max", "window"});
  Limit limit{unique_id(fields)};
  limit.window = read_window(source_, fields, "window");
  const auto over = fields.choice("over", keys::kOver);
  limit.asks_approval = over == 1U;
  limit.budget = fields.name("budget");

  Meter meter{.in_budget = !limit.budget.empty(), .offset = node.offset};
  std::optional<cel::Environment> without_item;
  if (fields.has("each")) {
    without_item = environment_;
    read_each(fields, meter);
  }
  meter.sum = quantity(fields, "sum");
  meter.max = quantity(fields, "max");
  read_per(fields, meter);
  if (without_item) environment_ = std::move(*without_item);
  meter.reason = reason(fields, {"limit", limit.id, default_message(limit)});
  if (over || !fields.meant("over")) meter.by = approvers(fields, limit.asks_approval);
  if (!meter.each && !(meter.per_resource && resource_.list)) share_work(read_.meters, meter);
  meter.recipe = meter_recipe(meter);
  limit.counter = counter_name(limit, meter);
  limit.spans_tenants = read_.tenants && !meter.per_tenant;
  capability_.limits.push_back(std::move(limit));
  read_.meters.push_back(std::move(meter));
}

}  // namespace wg::policy
