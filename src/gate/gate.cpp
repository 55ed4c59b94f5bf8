#include "gate/gate.hpp"

#include "admin/keys.hpp"
#include "admin/upgrade.hpp"

namespace wg::gate {

Gate::Gate(Parts parts)
    : folder_(std::move(parts.folder)), receipt_key_(std::move(parts.receipt_key)) {
  const ForkGuard guard;
  auto opened = std::make_unique<ledger::Ledger>(
      std::move(parts.ledger), [this](std::size_t records, std::chrono::nanoseconds took) {
        metrics_.count_commit(records, took);
        if (housekeeper_) housekeeper_->committed(records > 0);
      });
  admin::upgrade(*opened);
  ledger_ = std::move(opened);
  if (!folder_.empty()) housekeeper_ = std::make_unique<Housekeeper>(*ledger_, metrics_);
}

std::unique_ptr<Gate> Gate::found(Parts parts, std::string_view audience, std::string_view by,
                                  bool trusts_storage) {
  auto gate = std::make_unique<Gate>(std::move(parts));
  const crypto::PublicKey receipt_key = gate->receipt_key().public_key();
  gate->ledger().found(audience, by, trusts_storage, [&](ledger::Writer& writer) {
    admin::register_key(writer, receipt_key, {.role = records::Role::host, .name = "host"}, by);
  });
  if (!gate->folder().empty()) gate->ledger().checkpoints().write();
  return gate;
}

std::unique_ptr<Gate> Gate::scratch(std::string_view audience, std::shared_ptr<const Clock> clock) {
  const auto key = [] {
    return std::make_unique<ledger::LazyKey>(
        crypto::generate_memory_key(crypto::Algorithm::ed25519));
  };
  return found(
      {"", {store::open_scratch(), crypto::Secret::generate(), key(), "", std::move(clock)}, key()},
      audience, "scratch");
}

Gate::~Gate() {
  if (housekeeper_) housekeeper_->finish();
  const ForkGuard guard;
  ledger_.reset();
  receipt_key_.reset();
}

}  // namespace wg::gate
