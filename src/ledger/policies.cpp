#include "ledger/policies.hpp"

#include "crypto/hash.hpp"
#include "ledger/done_counters.hpp"
#include "policy/done_counters.hpp"

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxCachedPolicies = 16;

records::Activation::Evidence activation_evidence(const crypto::Secret& secret, store::Reader& rows,
                                                  std::uint64_t index) {
  const auto record = find_record(secret, rows, index);
  if (!record) fail(Fault::store, "record {} is missing from the log", index);
  auto evidence = record->shows<records::Activation>();
  if (!evidence) fail(Fault::store, "record {} has lost its policy's text", index);
  return std::move(*evidence);
}

}  // namespace

FixedBytes<8> counter_kind(std::string_view counter, std::string_view salt) {
  std::string kind(policy::is_done_counter(counter) ? kDoneKind : "");
  kind += crypto::sha256({counter, salt}).view().substr(0, 8 - kind.size());
  return *FixedBytes<8>::from(kind);
}

ActivePolicy::ActivePolicy(std::shared_ptr<const policy::Policy> loaded,
                           std::vector<records::Generation> made)
    : policy(std::move(loaded)), generations(std::move(made)) {
  std::unordered_map<std::string_view, std::string_view> salts;
  for (const records::Generation& generation : generations) {
    salts[generation.counter] = generation.salt;
  }
  for (const auto& [name, counter] : policy->counters)
    kinds_[name] = counter_kind(name, salts[name]);
}

CounterName ActivePolicy::counter_name(const crypto::Secret& secret, std::string_view counter,
                                       std::string_view scope) const {
  return {secret.tag({"scope", scope}), kind_of(counter)};
}

std::shared_ptr<const policy::Policy> PolicyCache::version(store::Reader& rows,
                                                           const PolicyRow& version) {
  const std::lock_guard lock(mutex_);
  if (const auto known = versions_.find(version.digest); known != versions_.end()) {
    return known->second;
  }
  auto policy = policy::load(activation_evidence(secret_, rows, version.record).text.value_or(""),
                             fmt::format("record {}", version.record), Origin::stored);
  if (policy->digest != version.digest) {
    fail(Fault::store, "record {} does not hold the policy that the store names", version.record);
  }
  if (versions_.size() >= kMaxCachedPolicies) versions_.clear();
  return versions_[version.digest] = std::move(policy);
}

std::shared_ptr<const ActivePolicy> PolicyCache::load(store::Reader& rows,
                                                      const ActivationRow& activation) {
  auto policy = version(rows, activation.policy);
  return std::make_shared<ActivePolicy>(
      std::move(policy), activation_evidence(secret_, rows, activation.record).generations);
}

std::shared_ptr<const ActivePolicy> PolicyCache::active(store::Reader& rows,
                                                        const Control& control) {
  const std::pair wanted(control.activation, control.activated);
  if (const std::lock_guard lock(mutex_); active_ && activation_ == wanted) return active_;
  const auto activation = find_row<ActivationRow>(rows, row_key::activation(control.activation));
  if (!activation) return nullptr;
  auto loaded = load(rows, *activation);

  const std::lock_guard lock(mutex_);
  // Callers tell by the pointer whether the policy has changed, so the first to load it wins.
  if (!active_ || activation_ != wanted) active_ = std::move(loaded);
  activation_ = wanted;
  return active_;
}

std::optional<Record> find_record(const crypto::Secret& secret, store::Reader& rows,
                                  std::uint64_t index) {
  std::optional<Record> record;
  rows.scan({.first = index, .end = index + 1, .with_evidence = true},
            [&](const store::EntryView& entry) {
              record = records::parse_record(secret, entry);
              return false;
            });
  return record;
}

}  // namespace wg::ledger
