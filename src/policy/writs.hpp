#pragma once

#include "envelope/writ.hpp"
#include "policy/judge.hpp"

// What a writ's grants say of one request. The gate checks who signed it, and keeps its counts.
namespace wg::policy {

// Each borrows from the writ, which may be null.
inline Task task_of(const envelope::Writ* writ) {
  return writ != nullptr ? Task{writ->task(), writ->words} : Task();
}

inline Reason writ_reason(std::string message) { return {"writ", "", std::move(message)}; }

// What a request takes from one link's uses, or from one of its totals.
struct WritDemand {
  const envelope::Writ::Link* link = nullptr;
  std::optional<std::string_view> argument;  // none for the uses
  Decimal amount;
  Decimal max;

  // Why the request is denied, where `used` leaves too little.
  [[nodiscard]] Reason spent(const Sum& used) const;
};

struct WritAnswer {
  std::optional<Reason> denial;
  std::vector<WritDemand> demands;
};

// `args` have passed their schema, and have its defaults.
WritAnswer ask_writ(const Capability& capability, const envelope::Writ* writ,
                    const json::Value& args);

}  // namespace wg::policy
