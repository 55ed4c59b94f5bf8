#include "admin/translation.hpp"

#include <algorithm>

#include "policy/succession.hpp"
#include "requests/naming.hpp"

namespace wg::admin {
namespace {

// An approver is told of a declined write for at least this long after its capability changes.
constexpr Duration kDeclineMemory = std::chrono::hours(7 * 24);

std::optional<Time> earliest_counted(const policy::Counter& counter, Time now) {
  std::optional<Time> since = now;
  for (const policy::Window& window : counter.windows) since = std::min(since, window.since(now));
  return since;
}

std::vector<const policy::Capability*> adders_among(std::vector<const policy::Capability*> heirs,
                                                    const policy::Counter& counter) {
  const std::vector<std::string>& adders = counter.capabilities;
  std::erase_if(heirs, [&](const policy::Capability* heir) {
    return std::find(adders.begin(), adders.end(), heir->name) == adders.end();
  });
  return heirs;
}

}  // namespace

// One logged request, under the policy that decided it.
struct Translation::Source {
  const records::Record& decision;
  std::shared_ptr<const policy::Policy> policy;
  const policy::Capability* capability;
  std::vector<const policy::Capability*> heirs;
  std::optional<records::LoggedRequest> logged;  // none if its evidence cannot serve
  json::Value sent;                              // its arguments, without defaults
};

Translation::Translation(const View& view, std::shared_ptr<const policy::Policy> after,
                         Occasion occasion)
    : secret_(view.secret()),
      policy_(std::move(after)),
      now_(occasion == Occasion::clock_mend ? view.clock : view.now),
      horizon_(now_) {
  const auto before = view.active(view.control());
  if (!before) {
    after_ = std::make_unique<ledger::ActivePolicy>(policy_, std::vector<records::Generation>());
    return;
  }
  choose_counters(*before, occasion);
  choose_capabilities(*before->policy, occasion);
  if (is_needed()) read_history(view);
  if (occasion == Occasion::clock_mend) mends_.emplace_back(UINT64_MAX, now_);
}

void Translation::choose_counters(const ledger::ActivePolicy& before, Occasion occasion) {
  const std::string salt = to_hex(random_bytes(8));
  std::map<std::string_view, const records::Generation*> made;
  for (const records::Generation& kept : before.generations) made[kept.counter] = &kept;

  std::vector<records::Generation> generations;
  for (const auto& [name, counter] : policy_->counters) {
    const auto since = earliest_counted(counter, now_);
    const auto old = before.policy->counters.find(name);
    const records::Generation* kept = made[name];
    const bool goes_on =
        occasion != Occasion::clock_mend && !(occasion == Occasion::upgrade && counter.respelled) &&
        old != before.policy->counters.end() && old->second.recipe == counter.recipe &&
        (kept == nullptr || kept->since <= since);
    if (!goes_on) {
      generations.push_back({name, salt, since});
      counters_.push_back({name, &counter, since, {ledger::counter_kind(name, "")}});
      horizon_ = std::min(horizon_, since);
    } else if (kept != nullptr) {
      generations.push_back(*kept);
    }
  }
  after_ = std::make_unique<ledger::ActivePolicy>(policy_, std::move(generations));
}

void Translation::choose_capabilities(const policy::Policy& before, Occasion occasion) {
  for (const auto& [name, capability] : policy_->capabilities) {
    const policy::Capability* old = before.find(name);
    const bool goes_on = occasion == Occasion::activation && old != nullptr &&
                         old->target_recipe == capability.target_recipe &&
                         old->repeat_window >= capability.repeat_window &&
                         before.tenants == policy_->tenants;
    if (goes_on || capability.effect != policy::Effect::write) continue;
    renamed_.push_back(&capability);
    horizon_ = std::min(horizon_,
                        std::optional(now_ - std::max(capability.repeat_window, kDeclineMemory)));
  }
}

void Translation::read_history(const View& view) {
  view.chained.each(ledger::row_key::kActivations, [&](const store::Row& row) {
    const auto activation = unpack<ledger::ActivationRow>(row.value);
    const records::Record record = view.record(activation.record);
    if (record.is<records::ClockMend>()) mends_.emplace_back(record.index, record.time);
    const auto evidence = record.shows<records::Activation>().value();
    if (counters_.empty()) return true;
    const auto then = view.ledger.policies().version(view.chained, activation.policy);
    for (Recounted& recounted : counters_) {
      for (const records::Generation& generation : evidence.generations) {
        if (recounted.name != generation.counter) continue;
        recounted.earlier_kinds.push_back(
            ledger::counter_kind(generation.counter, generation.salt));
      }
      std::vector<Former>& formers = recounted.formers;
      const auto counter = then->counters.find(recounted.name);
      const bool has_it = counter != then->counters.end();
      if (!formers.empty() && formers.back().until == UINT64_MAX) {
        const policy::Counter& last = formers.back().policy->counters.find(recounted.name)->second;
        if (has_it && last.recipe == counter->second.recipe) continue;
        formers.back().until = record.index;
      }
      if (has_it) formers.push_back({then});
    }
    return true;
  });
}

Time Translation::mended(Time time, std::uint64_t record) const {
  for (const auto& [index, real] : mends_) {
    if (record < index) time = std::min(time, real);
  }
  return time;
}

void Translation::note_archived(const View& view, Gaps& gaps) const {
  const auto reaches = [&](std::optional<Time> since) {
    return view.records_between(since, std::nullopt).first < view.head.archived;
  };
  if (view.head.archived == 0) return;
  for (const Recounted& recounted : counters_) {
    if (reaches(recounted.since)) gaps.counts.insert(recounted.counter->label);
  }
  for (const policy::Capability* capability : renamed_) {
    if (reaches(now_ - capability->repeat_window)) gaps.holds.insert(capability->name);
  }
}

ledger::Binding Translation::translate(const View& view, const Request& request, Gaps& gaps) const {
  ledger::Binding binding;
  const auto counts_in = [&](const Recounted& recounted) {
    return request.charged && (!request.ended || request.charged > recounted.since);
  };
  if (!request.decision) {
    for (const Recounted& recounted : counters_) {
      if (counts_in(recounted)) gaps.counts.insert(recounted.counter->label);
    }
    return binding;
  }

  Source source{*request.decision, view.policy(records::policy_of(*request.decision))};
  source.capability = source.policy->find(source.decision.capability);
  source.heirs = policy::heirs_of(*source.policy, *source.capability, *policy_);
  source.logged = records::LoggedRequest::of(source.decision);
  if (source.logged && policy_->tenants && source.logged->evidence.tenant.empty()) {
    source.logged.reset();
  }
  if (source.logged) {
    source.sent = source.logged->args;
    source.logged->fill_defaults(*source.capability);
  }
  // A pending request is decided again before it runs, and then takes what it needs.
  const bool has_run = !records::is_pending(request.state);

  for (const Recounted& recounted : counters_) {
    if (counts_in(recounted) && !add_charges(source, recounted, binding) && has_run) {
      gaps.counts.insert(recounted.counter->label);
    }
  }
  for (const policy::Capability* heir : source.heirs) {
    if (std::find(renamed_.begin(), renamed_.end(), heir) == renamed_.end()) continue;
    const bool declined = request.state == records::State::declined;
    const bool matters =
        !request.ended || declined ||
        (request.state == records::State::done && now_ < *request.ended + heir->repeat_window);
    if (matters && !add_target(source, *heir, binding) && has_run && !declined) {
      gaps.holds.insert(heir->name);
    }
  }
  return binding;
}

bool Translation::add_charges(const Source& source, const Recounted& recounted,
                              ledger::Binding& into) const {
  const policy::Policy* under = policy_.get();
  auto adders = adders_among(source.heirs, *recounted.counter);
  // What a budget or a history has once counted stays counted, though its capability has left it.
  for (auto former = recounted.formers.rbegin();
       adders.empty() && former != recounted.formers.rend() &&
       former->until > source.decision.index;
       ++former) {
    under = former->policy.get();
    adders = adders_among(policy::heirs_of(*source.policy, *source.capability, *under),
                          under->counters.find(recounted.name)->second);
  }
  if (adders.empty()) return true;
  for (const policy::Capability* heir : adders) {
    if (!source.logged) break;
    if (const auto counts =
            policy::count_again(*heir, recounted.name, source.logged->inputs(*under))) {
      const auto charges = requests::keyed_charges(secret_, *after_, *counts);
      into.charges.insert(into.charges.end(), charges.begin(), charges.end());
      return true;
    }
  }
  // What it was charged outlasts its evidence, and serves if the same thing was counted.
  const auto then = source.policy->counters.find(recounted.name);
  if (then == source.policy->counters.end() ||
      then->second.recipe != under->counters.find(recounted.name)->second.recipe) {
    return false;
  }
  const auto& kinds = recounted.earlier_kinds;
  for (ledger::Charge charge : records::open_sealed(secret_, source.decision).binding.charges) {
    if (std::find(kinds.begin(), kinds.end(), charge.counter.kind) == kinds.end()) continue;
    charge.counter.kind = after_->kind_of(recounted.name);
    into.charges.push_back(charge);
  }
  return true;
}

bool Translation::add_target(const Source& source, const policy::Capability& heir,
                             ledger::Binding& into) const {
  if (source.logged) {
    if (const auto target = policy::target_of(heir, source.logged->args, source.logged->user)) {
      const std::string_view tenant = source.logged->inputs(*policy_).tenant;
      into.targets.push_back(requests::keyed_target(secret_, tenant, heir.name, *target));
      // A retry of what the agent sent gets today's defaults, which may be others.
      const auto retried = policy::check_args(heir, source.sent).empty()
                               ? policy::with_defaults(heir, source.sent)
                               : std::nullopt;
      if (const auto other =
              retried ? policy::target_of(heir, *retried, source.logged->user) : std::nullopt) {
        auto keyed = requests::keyed_target(secret_, tenant, heir.name, *other);
        if (keyed != into.targets.back()) into.targets.push_back(std::move(keyed));
      }
      return true;
    }
  }
  if (heir.name != source.capability->name ||
      heir.target_recipe != source.capability->target_recipe ||
      source.policy->tenants != policy_->tenants) {
    return false;
  }
  for (ledger::Target& target : records::open_sealed(secret_, source.decision).binding.targets) {
    into.targets.push_back(std::move(target));
  }
  return true;
}

}  // namespace wg::admin
