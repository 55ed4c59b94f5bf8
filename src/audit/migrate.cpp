#include "audit/migrate.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "gate/folder.hpp"
#include "ledger/move.hpp"
#include "ledger/tree.hpp"
#include "store/copy.hpp"
#include "store/postgres_address.hpp"

namespace wg::audit {
namespace {

using ledger::kMoveKey;
using ledger::MoveRow;
using ledger::row_key::kHead;

// The old store's gate and head. It names a target only if it has given that head up.
MoveRow departure_of(store::Reader& old) {
  if (auto head = old.get(kHead)) {
    return {.gate = ledger::get_row<ledger::Identity>(old, ledger::row_key::kIdentity).id,
            .head = std::move(*head)};
  }
  auto move = ledger::get_row<MoveRow>(old, kMoveKey);
  if (move.head.empty()) fail(Fault::store, "the store to move holds no gate");
  return move;
}

std::unique_ptr<store::Store> create_or_open(const std::string& url) {
  try {
    return store::open(url, store::Opening::create);
  } catch (const Error& error) {
    if (error.fault() != Fault::refused) throw;
    return store::open(url, store::Opening::existing);
  }
}

// The new store, for one attempt. A later attempt takes it over, and this one then writes no more.
class Destination final : public store::Store {
 public:
  Destination(const std::string& url, const MoveRow& departure, bool trusts_storage)
      : label_(store::describe(url)), store_(create_or_open(url)) {
    if (trusts_storage) store_->trust_storage();
    while (!take_over(departure)) {
    }
  }

  // False if another attempt came between.
  bool take_over(const MoveRow& departure) {
    const auto transaction = store_->write();
    mark_ = ledger::get_row<MoveRow>(*transaction, kMoveKey);
    is_open_ = transaction->get(kHead).has_value();
    if (departure.target.empty() &&
        (is_open_ || (mark_.gate != departure.gate && !store::is_empty(*transaction)))) {
      fail(Fault::refused, "{} already holds a gate's tables; choose another database or schema",
           label_);
    }
    check_is_target(departure);
    if (is_open_) return true;
    if (mark_.target.empty()) mark_ = {.gate = departure.gate, .target = random_bytes(16)};
    mark_.attempt = random_bytes(16);
    return transaction->commit({.rows = {{kMoveKey, pack(mark_)}}});
  }

  std::unique_ptr<store::Reader> read() override { return store_->read(); }
  std::unique_ptr<store::Transaction> write() override {
    auto transaction = store_->write();
    if (ledger::get_row<MoveRow>(*transaction, kMoveKey).attempt != mark_.attempt) {
      fail(Fault::refused, "another `writgate store migrate` has taken over the move to {}",
           label_);
    }
    return transaction;
  }
  void scrub() override { store_->scrub(); }
  // A commit fails only if the mark is not as this process last saw it, and `write` then throws.
  void commit(const store::Batch& batch) {
    while (!write()->commit(batch)) {
    }
  }

  void check_is_target(const MoveRow& departure) const {
    if (departure.target.empty() || departure.target == mark_.target) return;
    fail(Fault::refused, "the gate has already left for another store, at {}; move it to that one",
         inert(departure.label));
  }
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] const std::string& name() const { return mark_.target; }
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  std::string label_;
  std::unique_ptr<store::Store> store_;
  MoveRow mark_;
  bool is_open_ = false;
};

// What was copied may have been erased since. This goes before the records that say so
// are copied, since a later attempt looks only at the records that it lacks.
void repeat_erasures(store::Reader& old, Destination& to, std::uint64_t copied) {
  store::Batch batch;
  old.scan({.first = copied, .members = {{"type", std::string(records::Erasure::kType)}}},
           [&](const store::EntryView& entry) {
             const auto record = records::parse_record(entry.index, entry.line, "");
             for (const std::uint64_t index : record.as<records::Erasure>()->records) {
               if (index < copied) batch.erasures.push_back(index);
             }
             return true;
           });
  if (batch.erasures.empty()) return;
  to.commit(batch);
  to.scrub();
}

void catch_up(store::Reader& old, Destination& to, const Progress& progress) {
  const std::uint64_t copied = store::log_end(*to.read());
  if (copied > 0) {
    // A record holds the hash of all that came before it.
    const auto last = old.entry(copied - 1);
    if (!last || last->line != to.read()->entry(copied - 1).value().line) {
      fail(Fault::refused,
           "{} holds records that the gate's store does not; choose another database or schema",
           to.label());
    }
    repeat_erasures(old, to, copied);
  }
  const std::uint64_t size = store::log_end(old);
  store::copy_entries(old, to, copied, [&](std::uint64_t done) {
    if (progress) progress(done, size);
  });
  store::copy_rows(old, to, {kHead, kMoveKey});
}

// Writers wait meanwhile, and then find that the store has no head.
MoveRow leave(store::Store& old, Destination& to) {
  const auto transaction = old.write();
  MoveRow departure = departure_of(*transaction);
  to.check_is_target(departure);
  catch_up(*transaction, to, {});
  departure.target = to.name();
  departure.label = to.label();
  transaction->commit({.rows = {{kHead, std::nullopt}, {kMoveKey, pack(departure)}}});
  return departure;
}

}  // namespace

json::Value migrate(const std::string& folder, const std::string& url, const Progress& progress) {
  const ForkGuard guard;
  if (!store::names_a_server(url)) fail(Fault::invalid, "a gate moves to a postgresql:// URL");
  gate::Settings settings = gate::read_settings(folder);
  if (store::names_a_server(settings.store)) {
    fail(Fault::refused, "the gate is already on {}", store::describe(settings.store));
  }
  const std::string path = std::filesystem::absolute(gate::locate(folder, settings.store));
  const auto old = store::open(path, store::Opening::existing);
  if (old->read()->get(ledger::row_key::kFirstFormatHead))
    gate::open_copy(folder, path);  // upgrades it
  MoveRow departure = departure_of(*old->read());
  // Found out now, while the old store can still go on.
  if (access(folder.c_str(), W_OK) != 0) fail_file("write in", folder);

  const auto control = ledger::get_row<ledger::Control>(*old->read(), ledger::row_key::kControl);
  Destination to(url, departure, control.trusts_storage);
  if (!to.is_open()) {
    catch_up(*old->read(), to, progress);
    departure = leave(*old, to);
  }
  try {
    if (!to.is_open()) to.commit({.rows = {{kHead, departure.head}}});
    settings.store = url;
    gate::write_settings(folder, settings);
  } catch (const Error& error) {
    fail(error.fault(), "{}; the gate decides nothing until `writgate store migrate` is run again",
         error.what());
  }
  const auto head = unpack<ledger::Head>(departure.head);
  return json::Object{{"replaced", path},
                      {"root", to_hex(ledger::head_root(head).view())},
                      {"size", head.size},
                      {"store", to.label()}};
}

}  // namespace wg::audit
