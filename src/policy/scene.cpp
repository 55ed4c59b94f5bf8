#include "policy/scene.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "json/canonical.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostViews = 256;  // of one resource: each unsettled history doubles them

cel::Evaluated<Decimal> evaluate(const Quantity& quantity, cel::Inputs slots) {
  if (quantity.expression) return quantity.expression->decimal(slots);
  return {quantity.fixed};
}

void append_key(std::string& scope, std::string_view text, const schema::Format* format = nullptr) {
  if (scope.size() > 1) scope += ',';
  if (format == nullptr) return json::append_quoted(scope, text);
  json::append_quoted(scope, respelled(format, text));
}

// Items with one key add up, under the least of their maximums.
void merge_demands(std::vector<Demand>& demands, std::size_t first) {
  std::map<std::string, std::pair<Sum, Decimal>> merged;
  for (std::size_t i = first; i < demands.size(); ++i) {
    auto& [total, max] =
        merged.try_emplace(std::move(demands[i].scope), Sum(), demands[i].max).first->second;
    total += demands[i].amount;
    max = std::min(max, demands[i].max);
  }
  demands.resize(first);
  for (const auto& [scope, both] : merged) {
    demands.emplace_back(nullptr, "", scope, both.first.rounded_up(), both.second);
  }
}

}  // namespace

Scene::Scene(const Capability& capability, const Inputs& inputs, bool rename)
    : program_(*capability.program), inputs_(inputs), resources_(&inputs.resource, 1) {
  slots_[kArgsSlot] = &inputs.args;
  slots_[kFactsSlot] = &inputs.facts;
  slots_[kAgentSlot] = inputs.agent;
  slots_[kResourceSlot] = inputs.resource;
  slots_[kNowSlot] = inputs.now;
  slots_[program_.slots.writ] = inputs.task.words;
  if (program_.reads_user && inputs.user) {
    json::Value& user = rare().user;
    user = json::Object{{"id", inputs.user->id}, {"roles", json::array_of(inputs.user->roles)}};
    slots_[program_.slots.user] = &user;
  }
  if (!inputs.tenant.empty()) slots_[program_.slots.tenant] = inputs.tenant;
  if (rename || program_.resource.list || program_.resource.respells) name_resources();
  if (inputs.history != nullptr) {
    slots_[program_.slots.history] = inputs.history;
    if (!program_.histories.empty()) split_history();
  }
}

Scene::Rare& Scene::rare() {
  if (!rare_) rare_ = std::make_unique<Rare>();
  return *rare_;
}

void Scene::name_resources() {
  std::optional<ResourceTemplate::Names>& names = rare().names;
  std::vector<std::string_view>& named = rare_->named;
  names = program_.resource.fill(inputs_.args, inputs_.user);
  slots_[kResourceSlot] = std::monostate();
  if (names) {
    // Expressions see it as they see the arguments.
    slots_[kResourceSlot] =
        std::string_view(names->written.empty() ? names->claim : names->written);
    named.assign(names->items.begin(), names->items.end());
    if (named.empty()) named.emplace_back(names->claim);
    std::sort(named.begin(), named.end());
    named.erase(std::unique(named.begin(), named.end()), named.end());
  }
  resources_ = named;
}

std::string Scene::name_of(const History& history, std::size_t index) const {
  return history.same.resource && program_.resource.list
             ? fmt::format("{}[{}]", history.name, index)
             : history.name;
}

std::vector<json::Value> Scene::views_of(std::size_t resource) const {
  std::vector<json::Value> views{json::Value(json::Object())};
  for (const History& history : program_.histories) {
    const std::string name = name_of(history, resource);
    const json::Value* most = inputs_.history->find(name);
    if (most == nullptr) continue;
    for (json::Value& view : views) view.object().set(history.name, *most);
    const json::Value* least = inputs_.history->find(name + kDoneSuffix);
    if (least == nullptr || *least == *most) continue;
    // With no counts, whatever reads one fails to evaluate, which denies.
    if (views.size() == kMostViews) return {json::Value(json::Object())};
    for (json::Value& view : std::vector(views)) {
      view.object().set(history.name, *least);
      views.push_back(std::move(view));
    }
  }
  return views;
}

void Scene::split_history() {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < resources_.size(); ++i) {
    for (json::Value& view : views_of(i)) {
      if (seen.insert(json::canonical(view)).second) rare().views.push_back(std::move(view));
    }
  }
}

void Scene::show_view(std::size_t view) {
  if (rare_ && !rare_->views.empty()) slots_[program_.slots.history] = &rare_->views[view];
}

std::optional<std::string> Scene::append_scope(const Meter& meter, std::string_view resource,
                                               std::string& scope) const {
  scope += '[';
  if (meter.per_tenant) {
    if (inputs_.tenant.empty()) return "there is no tenant";
    append_key(scope, inputs_.tenant);
  }
  for (const ScopePart& part : meter.per) {
    if (part.of == ScopePart::Of::agent) {
      append_key(scope, inputs_.agent, part.format);
    } else if (part.of == ScopePart::Of::resource) {
      append_key(scope, resource, part.format);
    } else if (part.of == ScopePart::Of::user) {
      if (!inputs_.user) return "there is no user";
      append_key(scope, inputs_.user->id, part.format);
    } else if (auto key = part.expression.json(slots_); !key.value) {
      return std::move(key.error);
    } else if (key.value->is_string()) {
      append_key(scope, key.value->string(), part.format);
    } else if (meter.in_budget && key.value->is_number()) {
      // One capability's customer 7 is another's user "7".
      append_key(scope, key.value->number().to_string());
    } else {
      if (scope.size() > 1) scope += ',';
      json::append_canonical(scope, *key.value);
    }
  }
  scope += ']';
  return std::nullopt;
}

std::optional<std::string> Scene::measure_on(const Meter& meter, bool with_max,
                                             std::span<const std::string_view> resources,
                                             std::vector<Demand>& demands) {
  auto amount = evaluate(meter.sum, slots_);
  if (!amount.value) return std::move(amount.error);
  if (amount.value->sign() < 0) return "the amount is negative";
  Decimal least;
  for (std::size_t view = 0; with_max && view < views(); ++view) {
    show_view(view);
    auto max = evaluate(meter.max, slots_);
    if (!max.value) return std::move(max.error);
    if (view == 0 || *max.value < least) least = *max.value;
  }
  if (meter.per_resource && resources.empty()) return "the arguments name no resource";
  for (std::size_t i = 0; i < (meter.per_resource ? resources.size() : 1); ++i) {
    Demand& demand = demands.emplace_back();
    demand.amount = *amount.value;
    demand.max = least;
    if (auto error = append_scope(meter, meter.per_resource ? resources[i] : "", demand.scope))
      return error;
  }
  return std::nullopt;
}

std::optional<std::string> Scene::measure_each(const Meter& meter, bool with_max,
                                               std::vector<Demand>& demands) {
  cel::Evaluated<json::Value> made;
  const json::Value* list = nullptr;
  if (!meter.each_field.empty()) {
    list = meter.each_field[0] == "args" ? &inputs_.args : &inputs_.facts;
    for (std::size_t i = 1; i < meter.each_field.size() && list != nullptr; ++i) {
      list = list->find(meter.each_field[i]);
    }
  } else if (made = meter.each->json(slots_); made.value) {
    list = &*made.value;
  } else {
    return std::move(made.error);
  }
  if (list == nullptr || !list->is_array()) return "an input does not fit its type";
  const json::Array& items = list->array();
  const auto* names = meter.each_resource && rare_->names ? &rare_->names->items : nullptr;
  const bool paired = names != nullptr;
  if (items.size() * (meter.per_resource && !paired ? resources_.size() : 1) > kMaxListed) {
    return fmt::format("a limit can go through at most {} items", kMaxListed);
  }
  const std::size_t first = demands.size();
  std::optional<std::string> error;
  for (std::size_t i = 0; i < items.size() && !error; ++i) {
    slots_[program_.slots.item] = &items[i];
    const std::string_view own = paired ? std::string_view((*names)[i]) : "";
    error = measure_on(meter, with_max, paired ? std::span(&own, 1) : resources_, demands);
  }
  slots_[program_.slots.item] = std::monostate();
  if (!error) merge_demands(demands, first);
  return error;
}

// The usual case, in which the request makes one demand. It must agree with `measure_on`.
bool Scene::measure_quickly(const Limit& limit, const Meter& meter,
                            std::vector<Demand>& demands) const {
  if (meter.place != demands.size() || views() > 1 || resources_.empty()) return false;
  const auto work_out = [&](const Quantity& quantity) {
    return quantity.expression ? quantity.expression->decimal(slots_).value : quantity.fixed;
  };
  const auto amount = meter.same_sum ? demands[*meter.same_sum].amount : work_out(meter.sum);
  const auto max = work_out(meter.max);
  if (!amount || !max || amount->sign() < 0) return false;
  std::string scope = meter.same_scope ? demands[*meter.same_scope].scope : std::string();
  if (!meter.same_scope && append_scope(meter, resources_[0], scope)) return false;
  demands.emplace_back(&limit, limit.id, std::move(scope), *amount, *max);
  return true;
}

std::optional<std::string> Scene::measure(const Meter& meter, bool with_max,
                                          std::vector<Demand>& demands) {
  const std::size_t first = demands.size();
  auto error = meter.each ? measure_each(meter, with_max, demands)
                          : measure_on(meter, with_max, resources_, demands);
  if (error) demands.resize(first);
  return error;
}

std::vector<std::string> Scene::keys(Same same) const {
  if ((program_.tenants && inputs_.tenant.empty()) || (same.user && !inputs_.user)) return {};
  std::string start = "[";
  if (program_.tenants) append_key(start, inputs_.tenant);
  if (same.agent) append_key(start, inputs_.agent);
  if (same.user) append_key(start, inputs_.user->id);
  if (same.writ) append_key(start, inputs_.task.id);
  if (!same.resource) return {start + ']'};
  std::vector<std::string> found;
  for (const std::string_view resource : resources_) {
    append_key(found.emplace_back(start), resource);
    found.back() += ']';
  }
  return found;
}

void add_up(std::vector<Count>& counts) {
  std::map<std::pair<std::string_view, std::string>, Sum> totals;
  for (Count& count : counts) totals[{count.counter, std::move(count.scope)}] += count.amount;
  counts.clear();
  for (const auto& [key, total] : totals)
    counts.emplace_back(key.first, key.second, total.rounded_up());
}

}  // namespace wg::policy
