#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/background.hpp"
#include "base/fork.hpp"
#include "crypto/signer.hpp"
#include "gate/ledger.hpp"
#include "gate/metrics.hpp"
#include "gate/starts.hpp"
#include "policy/policy.hpp"
#include "store/committer.hpp"

namespace wg::gate {

// A key that is opened when first needed, since its HSM may be down while the gate is not.
class LazyKey {
 public:
  explicit LazyKey(std::string location) : location_(std::move(location)) {}
  explicit LazyKey(std::unique_ptr<crypto::Signer> signer) : signer_(std::move(signer)) {}
  const crypto::Signer& get();

 private:
  std::string location_;
  std::mutex mutex_;
  std::unique_ptr<crypto::Signer> signer_;
};

// One open gate: its store, secrets and caches. What a gate does is in the headers beside this
// one, as functions that take it. Safe in any thread, and in a forked child.
class Gate {
 public:
  struct Parts {
    std::string folder;  // empty for a scratch gate
    std::unique_ptr<store::Store> store;
    crypto::Secret secret;
    std::unique_ptr<LazyKey> receipt_key;
    std::unique_ptr<LazyKey> log_key;
    std::shared_ptr<const Clock> clock;
  };

  // Opens a store that has been through `found`.
  explicit Gate(Parts parts);
  // Starts the log in an empty store.
  static std::unique_ptr<Gate> found(Parts parts, std::string_view audience, std::string_view by);
  // A whole gate that keeps nothing, for tests and drills.
  static std::unique_ptr<Gate> scratch(std::string_view audience,
                                       std::shared_ptr<const Clock> clock);
  // Leaves a last checkpoint. Do not hold a ForkGuard.
  ~Gate();

  // Calls `work` with a View of one snapshot, and returns its result. `keys` are rows that it
  // expects to read.
  template <typename Work>
  auto read(Work&& work, const std::vector<std::string>& keys = {}) {
    check_not_rolled_back();
    return inspect(std::forward<Work>(work), keys);
  }
  // The same for a few rows, where `work` neither waits nor writes.
  template <typename Work>
  auto glance(Work&& work, const std::vector<std::string>& keys) {
    check_not_rolled_back();
    return look(&store::Store::glance, std::forward<Work>(work), keys);
  }
  // As `read`, but it never writes: an audit must see a store as it was left.
  template <typename Work>
  auto inspect(Work&& work, const std::vector<std::string>& keys = {}) {
    return look(&store::Store::read, std::forward<Work>(work), keys);
  }
  // Runs `work` alone, and returns when all that it recorded is durable. It must not call `read`.
  // `keys` are rows that it expects to read.
  void write(const std::function<void(Ledger&)>& work, const std::vector<std::string>& keys = {});

  std::shared_ptr<const policy::Policy> policy_of(store::Reader& rows, const PolicyRow& version);
  crypto::PublicKey public_key(const KeyRow& row);

  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const std::string& folder() const { return parts_.folder; }
  [[nodiscard]] const crypto::Secret& secret() const { return parts_.secret; }
  [[nodiscard]] const Clock& clock() const { return *parts_.clock; }
  Metrics& metrics() { return metrics_; }
  store::Store& store() { return *parts_.store; }
  Starts& starts() { return starts_; }
  const crypto::Signer& receipt_key() { return parts_.receipt_key->get(); }
  const crypto::Signer& log_key() { return parts_.log_key->get(); }

 private:
  friend class Checkpointer;

  template <typename Work>
  auto look(std::unique_ptr<store::Reader> (store::Store::*start)(), Work&& work,
            const std::vector<std::string>& keys) {
    const ForkGuard guard;
    const auto reader = (*parts_.store.*start)();
    reader->prefetch(keys);
    View view(*this, *reader);
    return work(view);
  }

  void check_not_rolled_back();
  void commit(const std::function<void(Ledger&)>& work, const std::vector<std::string>& keys = {});
  void committed(const store::Batch& batch, Metrics::Elapsed took);
  void keep_house();

  Parts parts_;
  Identity identity_;
  Metrics metrics_;
  store::Committer committer_;

  std::mutex cache_mutex_;
  std::map<Digest, std::shared_ptr<const policy::Policy>> policies_;
  std::unordered_map<std::string, crypto::PublicKey> public_keys_;
  Starts starts_;

  std::atomic<bool> compared_with_checkpoint_ = false;
  // A fork lets go of the store, and a worker may first use it much later.
  BeforeFork compare_again_{[this] { compared_with_checkpoint_ = false; }};
  std::atomic<std::uint64_t> committed_size_ = 0;
  std::atomic<bool> checkpoint_due_ = false;
  Time next_tidying_;
  Background housekeeper_{[this] { keep_house(); }};
};

}  // namespace wg::gate
