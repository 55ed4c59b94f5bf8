#pragma once

#include <filesystem>

#include "audit/verify.hpp"
#include "support/gate/rig.hpp"

namespace wg::testing {

// Another host of the rig's gate, with a copy of its folder, as docs/postgresql.md makes one.
struct Host {
  // `store` is its own URL for the same store.
  explicit Host(const Rig& rig, const std::string& store = "") {
    std::filesystem::copy(rig.home, home);
    if (!store.empty()) gate::write_settings(home, {.store = store});
    gate = gate::open_gate(home, rig.clock);
  }

  [[nodiscard]] requests::Outcome send(std::string_view envelope, const Refund& refund = {}) const {
    auto verification = requests::verify(gate->ledger(), envelope, refund.user);
    if (auto* outcome = std::get_if<requests::Outcome>(&verification)) return *outcome;
    return gate->decide(std::get<requests::Verified>(verification), refund.facts());
  }
  requests::Outcome complete(const std::string& request) const {
    return gate->complete({request, requests::Ending::done, json::Object{{"payment", "pay_7"}}});
  }

  TemporaryFolder folder;
  std::string home = folder / "gate";
  std::unique_ptr<gate::Gate> gate;
};

// The rig's own folder must be still while it is copied.
struct SharedRig : Rig {
  explicit SharedRig(const std::string& policy = shop_policy()) : Rig(policy, On::postgres) {
    reopen();
  }
  [[nodiscard]] std::string url() const { return gate::read_settings(home).store; }
};

// 40 EUR on an order of its own.
inline Refund numbered(int i) {
  return {.id = std::to_string(i), .amount = "40", .order = fmt::format("ord_{}", i + 1)};
}

inline json::Value problems_of(gate::Gate& gate) {
  return audit::verify_gate(gate.ledger(), std::nullopt, {}).at("problems");
}

}  // namespace wg::testing
