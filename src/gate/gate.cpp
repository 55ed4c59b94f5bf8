#include "gate/gate.hpp"

#include "base/error.hpp"
#include "gate/checkpoints.hpp"
#include "gate/closures.hpp"
#include "gate/flood.hpp"
#include "gate/keys.hpp"
#include "log/checkpoint.hpp"
#include "pkcs11/key_location.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCheckpointDelay = 1s;
constexpr Duration kTidyingPeriod = 1min;
constexpr std::size_t kMaxCachedPolicies = 16;
constexpr std::size_t kMaxCachedKeys = 50000;

Tag secret_check(const crypto::Secret& secret) { return secret.tag({"check"}); }

}  // namespace

const crypto::Signer& LazyKey::get() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (!signer_) signer_ = pkcs11::open_key(location_);
  return *signer_;
}

Gate::Gate(Parts parts)
    : parts_(std::move(parts)),
      committer_(*parts_.store,
                 [this](const store::Batch& batch, auto took) { committed(batch, took); }),
      next_tidying_(clock().now() + kTidyingPeriod) {
  identity_ = inspect([](View& view) { return get_row<Identity>(view.rows, row_key::kIdentity); });
  // Under another secret every request would have a new name, and could run again.
  if (!identity_.id.empty() && identity_.secret_check != secret_check(secret())) {
    fail(Fault::key, "gate.key is not the secret of the gate in this store");
  }
}

std::unique_ptr<Gate> Gate::found(Parts parts, std::string_view audience, std::string_view by) {
  auto gate = std::make_unique<Gate>(std::move(parts));
  const std::string id = to_hex(random_bytes(16));
  const log::VerifierKey log_key{"writgate/" + id, gate->log_key().public_key()};
  const crypto::PublicKey receipt_key = gate->receipt_key().public_key();
  gate->commit([&](Ledger& ledger) {
    if (ledger.head.size != 0) fail(Fault::refused, "this store already holds a gate");
    ledger.append("init", {{"audience", audience},
                           {"by", by},
                           {"format", store::kFormatVersion},
                           {"gate", id},
                           {"log_key", log_key.to_string()},
                           {"secret_check", to_hex(secret_check(gate->secret()).view())}});
    register_key(ledger, receipt_key, {.role = Role::host, .name = "host"}, by);
    gate->identity_ = get_row<Identity>(ledger.rows, row_key::kIdentity);
  });
  if (!gate->folder().empty()) write_checkpoint(*gate);
  return gate;
}

std::unique_ptr<Gate> Gate::scratch(std::string_view audience, std::shared_ptr<const Clock> clock) {
  const auto key = [] {
    return std::make_unique<LazyKey>(crypto::generate_memory_key(crypto::Algorithm::ed25519));
  };
  return found(
      {"", store::open_scratch(), crypto::Secret::generate(), key(), key(), std::move(clock)},
      audience, "scratch");
}

Gate::~Gate() {
  housekeeper_.stop();
  const ForkGuard guard;
  try {
    if (checkpoint_due_) write_checkpoint(*this);
  } catch (const std::exception&) {
    // The records are durable, and the next checkpoint of any process covers them.
  }
  parts_.store.reset();
  parts_.receipt_key.reset();
  parts_.log_key.reset();
}

void Gate::write(const std::function<void(Ledger&)>& work, const std::vector<std::string>& keys) {
  check_not_rolled_back();
  commit(work, keys);
}

void Gate::commit(const std::function<void(Ledger&)>& work, const std::vector<std::string>& keys) {
  const ForkGuard guard;
  committer_.run(
      [&](store::Draft& draft) {
        Ledger ledger(*this, draft);
        // A database that fails over to a stale replica goes back in time under a running gate.
        if (const std::uint64_t seen = committed_size_;
            ledger.head.size < seen && !get_row<Control>(draft, row_key::kControl).restored) {
          declare_restore(ledger, {{"cause", "behind this process"}, {"lost_size", seen}});
        }
        work(ledger);
      },
      keys);
}

void Gate::check_not_rolled_back() {
  if (compared_with_checkpoint_ || folder().empty()) return;
  Checkpointer(*this).compare();
  compared_with_checkpoint_ = true;
}

void Gate::committed(const store::Batch& batch, Metrics::Elapsed took) {
  metrics_.count_commit(batch.entries.size(), took);
  if (!batch.entries.empty()) committed_size_ = batch.entries.back().index + 1;
  if (folder().empty()) return;
  if (!batch.entries.empty()) checkpoint_due_ = true;
  // Even if it was due already, since a forked child inherits the flag and not the thread.
  housekeeper_.schedule(batch.entries.empty() ? kTidyingPeriod : kCheckpointDelay);
}

void Gate::keep_house() {
  housekeeper_.schedule(kTidyingPeriod);
  checkpoint_due_ = false;
  write_checkpoint(*this);
  if (clock().now() < next_tidying_) return;
  next_tidying_ = clock().now() + kTidyingPeriod;
  record_lapses(*this);
  record_summaries(*this);
}

std::shared_ptr<const policy::Policy> Gate::policy_of(store::Reader& rows,
                                                      const PolicyRow& version) {
  const std::lock_guard lock(cache_mutex_);
  if (const auto known = policies_.find(version.digest); known != policies_.end()) {
    return known->second;
  }
  const Record record = read_record(secret(), rows, version.record);
  const json::Value* text = record.shows("text");
  if (text == nullptr) fail(Fault::store, "record {} has lost its policy's text", version.record);
  auto policy = policy::load(text->string(), fmt::format("record {}", version.record));
  if (policy->digest != version.digest) {
    fail(Fault::store, "record {} does not hold the policy that the store names", version.record);
  }
  if (policies_.size() >= kMaxCachedPolicies) policies_.clear();
  return policies_[version.digest] = std::move(policy);
}

crypto::PublicKey Gate::public_key(const KeyRow& row) {
  const std::lock_guard lock(cache_mutex_);
  if (const auto known = public_keys_.find(row.raw); known != public_keys_.end()) {
    return known->second;
  }
  if (public_keys_.size() >= kMaxCachedKeys) public_keys_.erase(public_keys_.begin());
  return public_keys_.emplace(row.raw, crypto::PublicKey::from_raw(row.algorithm, row.raw))
      .first->second;
}

}  // namespace wg::gate
