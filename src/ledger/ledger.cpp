#include "ledger/ledger.hpp"

#include "pkcs11/key_location.hpp"

namespace wg::ledger {
namespace {

constexpr std::size_t kMaxCachedKeys = 50000;
constexpr int kMaxCatchUps = 40;

Tag secret_check(const crypto::Secret& secret) { return secret.tag({"check"}); }

// A gate with a damaged row must still open, so that `log verify` can name it.
bool is_storage_trusted(const View& view) {
  const auto control = view.rows.get(row_key::kControl);
  try {
    return control && unpack<Control>(*control).trusts_storage;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

const crypto::Signer& LazyKey::get() {
  const ForkGuard guard;
  const std::lock_guard lock(mutex_);
  if (!signer_) signer_ = pkcs11::open_key(location_);
  return *signer_;
}

Ledger::Ledger(Parts parts, Observer observer)
    : parts_(std::move(parts)),
      observer_(std::move(observer)),
      committer_(*parts_.store,
                 [this](const store::Batch& batch, std::chrono::nanoseconds took) {
                   if (!batch.entries.empty()) committed_size_ = batch.entries.back().index + 1;
                   if (observer_) observer_(batch.entries.size() + batch.queued.size(), took);
                 }),
      checkpoints_(*this, parts_.checkpoint_path),
      trust_(*this, parts_.checkpoint_path.empty() ? "" : parts_.checkpoint_path + ".seen",
             parts_.owners_path),
      policies_(parts_.secret) {
  store().follow(parts_.clock);
  identify();
}

void Ledger::identify() {
  look_with(Look::plain,
            [&](const View& view) {
              identity_ = get_row<Identity>(view.rows, row_key::kIdentity);
              if (is_storage_trusted(view)) store().trust_storage();
            },
            {std::string(row_key::kIdentity), std::string(row_key::kControl)});
  // Under another secret every request would have a new name, and could run again.
  if (!identity_.id.empty() && identity_.secret_check != secret_check(secret())) {
    fail(Fault::key, "gate.key is not the secret of the gate in this store");
  }
}

void Ledger::found(std::string_view audience, std::string_view by, bool trusts_storage,
                   const std::function<void(Writer&)>& more) {
  const std::string id = to_hex(random_bytes(16));
  const log::VerifierKey verifier{"writgate/" + id, log_key().public_key()};
  if (trusts_storage) store().trust_storage();
  commit([&](Writer& writer) {
    if (writer.rows.get(row_key::kIdentity) || writer.rows.get(row_key::kFirstFormatHead)) {
      fail(Fault::refused, "this store already holds a gate");
    }
    writer.append({records::Init{id, std::string(audience), verifier.to_string(),
                                 secret_check(secret()), std::string(by)}});
    if (trusts_storage) writer.append({records::StorageTrust{std::string(by), true}});
    more(writer);
  });
  catch_up();
  identify();
}

void Ledger::look_with(Look how, const std::function<void(View&)>& work,
                       const std::vector<std::string>& keys) {
  const ForkGuard guard;
  const bool shared = store().is_shared();
  std::optional<NotExamined> unexamined;
  for (int attempt = 0;; prepare_again(++attempt, unexamined)) {
    // What a transaction of a shared store has seen, the next one need not fetch.
    const auto transaction = how == Look::glance && shared ? store().write() : nullptr;
    const auto snapshot = transaction           ? nullptr
                          : how == Look::glance ? store().glance()
                                                : store().read();
    store::Reader& rows = transaction ? transaction->latest() : *snapshot;
    if (shared) {
      rows.prefetch({std::string(row_key::kHead)});
      rows.prefetch(keys);
    }
    try {
      View view(*this, rows);
      work(view);
    } catch (const NotChained&) {
      continue;
    } catch (const NotExamined& why) {
      unexamined = why;
      continue;
    }
    if (how == Look::confirmed) rows.confirm();
    return;
  }
}

void Ledger::write(const std::function<void(Writer&)>& work, const std::vector<std::string>& keys) {
  check_not_rolled_back();
  commit(work, keys);
}

void Ledger::commit(const std::function<void(Writer&)>& work,
                    const std::vector<std::string>& keys) {
  const ForkGuard guard;
  const std::string own_count = store().is_shared() ? own_count_key() : "";
  std::optional<NotExamined> unexamined;
  for (int attempt = 0;; prepare_again(++attempt, unexamined)) {
    bool done = false;
    std::int64_t queued = 0;
    Time time;
    const auto job = [&](store::Draft& draft) {
      done = false;
      queued = 0;
      bool ran = false;
      Writer writer(*this, draft);
      try {
        // A restore is committed by itself, since it must last even if the work has to wait.
        ran = !notice_lost_records(writer, own_count);
        if (ran) work(writer);
      } catch (const NotChained&) {
        return draft.undo();
      } catch (const NotExamined& why) {
        unexamined = why;
        return draft.undo();
      }
      done = ran;
      if (writer.queued > 0) draft.add(own_count, Sum(writer.queued));
      queued = writer.queued;
      time = writer.clock;
    };
    committer_.run(std::ref(job), keys);
    queued_ += queued;
    if (!done) continue;
    last_commit_ = time;
    return;
  }
}

// A database that fails over to a stale replica goes back in time under a running gate. Returns
// whether it declared that.
bool Ledger::notice_lost_records(Writer& writer, const std::string& own_count) {
  store::Draft& draft = writer.draft;
  records::Restore restore{.cause = "behind this process"};
  if (!draft.is_shared()) {
    if (writer.head.size >= committed_size_) return false;
    restore.lost_size = committed_size_;
  } else {
    if (writer.control().trusts_storage) store().trust_storage();
    const Sum known(queued_.load());
    // What this process remembers is no proof of a loss: its commits are answered in any order.
    const Sum stored =
        draft.number(own_count) >= known
            ? known
            : store::number_in(writer.chained.get(own_count)) + draft.added_to(own_count);
    const Sum lost = known - stored;
    if (lost.sign() <= 0) {
      draft.require_at_least(own_count, known);
      return false;
    }
    draft.require_at_most(own_count, stored);  // so that of two commits at once, one mends it
    // The count is made whole again, and the row of closed processes takes the difference.
    draft.add(own_count, lost);
    draft.add(kQueuedCounts, -lost);
  }
  const Control control = writer.control();
  if (control.restored || control.restored_at > last_commit_.load()) return false;
  declare_restore(writer, std::move(restore));
  return true;
}

std::string Ledger::own_count_key() {
  const std::lock_guard lock(mutex_);
  if (own_count_key_.empty() || generation_ != fork_generation()) {
    own_count_key_ = std::string(kQueuedCounts) + random_bytes(8);
    generation_ = fork_generation();
    queued_ = 0;
    seen_chained_ = 0;
  }
  return own_count_key_;
}

void Ledger::catch_up() {
  const ForkGuard guard;
  if (!store().is_shared() && looked_at_queue_) return;  // only a copy of a shared store has one
  const std::int64_t own = queued_;
  const auto is_queued = [&] {
    const std::string end = store::prefix_end(store::kQueuePrefix);
    return !store().read()->range(store::kQueuePrefix, end, 1).empty();
  };
  std::string goal;
  for (bool more = store().is_shared() || is_queued(); more;) {
    const bool won = commit_at_head(
        store(), [&](store::Draft& draft) { more = chain_queued(draft, secret(), goal); });
    more = more || !won;
  }
  looked_at_queue_ = true;
  seen_chained_ = std::max<std::int64_t>(seen_chained_, own);
}

std::uint64_t Ledger::last_seen_size() {
  const ForkGuard guard;
  const auto head = store().write()->peek(row_key::kHead);
  return head ? unpack<Head>(*head).size : 0;
}

void Ledger::prepare_again(int attempt, std::optional<NotExamined>& unexamined) {
  if (attempt > kMaxCatchUps) {
    fail(Fault::store,
         "the log has not kept up with the state: other hosts keep changing what this call needs, "
         "or `writgate log verify` will show what was edited");
  }
  unexamined ? trust_.examine(std::exchange(unexamined, std::nullopt).value()) : catch_up();
}

void Ledger::close() {
  if (!store().is_shared() || queued_ == 0) return;
  const std::string own_count = own_count_key();
  const Sum count(queued_.load());
  if (count.sign() == 0) return;  // they were the parent process's
  committer_.run([&](store::Draft& draft) {
    draft.add(own_count, -count);
    draft.add(kQueuedCounts, count);
  });
  queued_ = 0;
  catch_up();
}

void Ledger::check_not_rolled_back() {
  if (compared_with_checkpoint_) return;
  catch_up();
  checkpoints_.compare();
  compared_with_checkpoint_ = true;
}

void Ledger::show_own_records() {
  if (has_unchained()) return catch_up();
  if (!store().is_shared() || checkpoints_.path().empty() || looked_at_queue_.exchange(true))
    return;
  try {
    catch_up();  // the hosts that committed them may all have died
  } catch (const Error& error) {
    // An auditor's role may not write, and still reads all that is chained.
    if (error.fault() != Fault::store) throw;
  }
}

crypto::PublicKey Ledger::public_key(const KeyRow& row) {
  const std::lock_guard lock(mutex_);
  if (const auto known = public_keys_.find(row.raw); known != public_keys_.end()) {
    return known->second;
  }
  if (public_keys_.size() >= kMaxCachedKeys) public_keys_.erase(public_keys_.begin());
  return public_keys_.emplace(row.raw, crypto::PublicKey::from_raw(row.algorithm, row.raw))
      .first->second;
}

}  // namespace wg::ledger
