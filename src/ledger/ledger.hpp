#pragma once

#include <atomic>

#include "base/fork.hpp"
#include "crypto/signer.hpp"
#include "ledger/checkpoints.hpp"
#include "ledger/totals.hpp"
#include "ledger/trust.hpp"
#include "store/committer.hpp"

namespace wg::ledger {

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

// A gate's log and the state that it determines. Safe in any thread, and in a forked child.
// Construct and destroy one under a ForkGuard.
class Ledger {
 public:
  struct Parts {
    std::unique_ptr<store::Store> store;
    crypto::Secret secret;
    std::unique_ptr<LazyKey> log_key;
    std::string checkpoint_path;  // empty for a copy or a scratch gate, which keep none
    std::shared_ptr<const Clock> clock;
    std::string owners_path;  // of the owners' file, which need not exist
  };
  // Hears of each commit, with its number of records. Must not throw.
  using Observer = std::function<void(std::size_t records, std::chrono::nanoseconds took)>;

  explicit Ledger(Parts parts, Observer observer = {});

  // Starts the log in an empty store. `more` appends to the same commit.
  void found(std::string_view audience, std::string_view by, bool trusts_storage,
             const std::function<void(Writer&)>& more);

  // In the next few, `keys` are rows that `work` expects to read, and it may be run again, so only
  // its last run may have any effect.

  // Calls `work` with a View of one snapshot, and returns its result once all that it read is
  // durable.
  template <typename Work>
  auto read(Work&& work, const std::vector<std::string>& keys = {}) {
    check_not_rolled_back();
    return look(Look::confirmed, work, keys);
  }
  // For a few rows that a later `write` reads again. `work` neither waits nor writes.
  template <typename Work>
  auto glance(Work&& work, const std::vector<std::string>& keys) {
    check_not_rolled_back();
    return look(Look::glance, work, keys);
  }
  // As `read`, but it logs nothing: an audit must see a store as it was left.
  template <typename Work>
  auto inspect(Work&& work, const std::vector<std::string>& keys = {}) {
    show_own_records();
    return look(Look::plain, work, keys);
  }
  // As `inspect`, without first chaining this process's own records.
  template <typename Work>
  auto inspect_chained(Work&& work) {
    return look(Look::plain, work, {});
  }
  // Runs `work` as if alone, and returns when all that it read and recorded is durable. It must not
  // call any of these.
  void write(const std::function<void(Writer&)>& work, const std::vector<std::string>& keys = {});
  // The same, without first comparing the store with its checkpoint.
  void commit(const std::function<void(Writer&)>& work, const std::vector<std::string>& keys = {});

  // Returns once every record that was committed before the call is chained.
  void catch_up();
  // Whether this process has committed a record that it has not yet seen chained.
  [[nodiscard]] bool has_unchained() const { return queued_ > seen_chained_; }
  // Of a shared store's log, as this process last saw it. It takes no trip.
  [[nodiscard]] std::uint64_t last_seen_size();
  // Chains what this process committed, and removes its count from the store.
  void close();

  crypto::PublicKey public_key(const KeyRow& row);
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const crypto::Secret& secret() const { return parts_.secret; }
  [[nodiscard]] const Clock& clock() const { return *parts_.clock; }
  store::Store& store() { return *parts_.store; }
  const crypto::Signer& log_key() { return parts_.log_key->get(); }
  Checkpoints& checkpoints() { return checkpoints_; }
  Trust& trust() { return trust_; }
  PolicyCache& policies() { return policies_; }
  ExpiredAmounts& expired_amounts() { return expired_amounts_; }
  // Reads the gate's identity again, after its rows were made from its log.
  void identify();

 private:
  enum class Look { confirmed, plain, glance };

  template <typename Work>
  auto look(Look how, Work& work, const std::vector<std::string>& keys) {
    using Result = std::invoke_result_t<Work&, View&>;
    if constexpr (std::is_void_v<Result>) {
      look_with(how, std::ref(work), keys);
    } else {
      std::optional<Result> result;
      const auto keep = [&](View& view) { result.emplace(work(view)); };
      look_with(how, std::ref(keep), keys);
      return std::move(*result);
    }
  }
  void look_with(Look how, const std::function<void(View&)>& work,
                 const std::vector<std::string>& keys);
  // Makes ready for another attempt at work that threw NotChained, or else NotExamined.
  void prepare_again(int attempt, std::optional<NotExamined>& unexamined);
  void check_not_rolled_back();
  void show_own_records();
  bool notice_lost_records(Writer& writer, const std::string& own_count);
  std::string own_count_key();

  Parts parts_;
  const Observer observer_;
  Identity identity_;
  store::Committer committer_;
  Checkpoints checkpoints_;
  Trust trust_;
  PolicyCache policies_;
  ExpiredAmounts expired_amounts_;
  std::mutex mutex_;
  std::unordered_map<std::string, crypto::PublicKey> public_keys_;

  std::atomic<bool> compared_with_checkpoint_ = false;
  // A fork lets go of the store, and a worker may first use it much later.
  BeforeFork compare_again_{[this] { compared_with_checkpoint_ = false; }};
  std::atomic<bool> looked_at_queue_ = false;

  // What this process has committed: the size of a local log, or its records in a shared queue.
  std::atomic<std::uint64_t> committed_size_ = 0;
  std::atomic<std::int64_t> queued_ = 0;
  std::atomic<std::int64_t> seen_chained_ = 0;
  std::atomic<Time> last_commit_ = Time();
  std::string own_count_key_;
  std::uint64_t generation_ = 0;  // of forks, when that key was made
};

// The store has gone back in time. Pauses the gate until it is reconciled and, unless the store is
// `whole`, puts every open request in doubt, since any may have run since.
void declare_restore(Writer& writer, records::Restore restore);

// Applies the entries of a store that its head does not cover yet, which are all of them if it has
// no rows. It can be cut short and run again. `progress` hears how many records are done.
void derive_rows(store::Store& store, const crypto::Secret& secret,
                 const std::function<void(std::uint64_t)>& progress = {});

}  // namespace wg::ledger
