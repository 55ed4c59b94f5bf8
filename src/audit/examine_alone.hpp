#pragma once

#include <exception>

#include "audit/registry.hpp"
#include "audit/ruling.hpp"
#include "envelope/request.hpp"

// The checks that need only a record and the registry: signatures, and the decision made again.
// They take most of the time, so many records go through them at once.
namespace wg::audit {

// The result of a check that was made early. If it failed, it does so when it is asked for.
template <typename Value>
class Deferred {
 public:
  template <typename Work>
  void compute(const Work& work) noexcept {
    try {
      value_.emplace(work());
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  [[nodiscard]] const Value& get() const {
    if (failure_) std::rethrow_exception(failure_);
    insist(value_.has_value(), "its evidence is not that of its kind of record");
    return *value_;
  }

 private:
  std::optional<Value> value_;
  std::exception_ptr failure_;
};

struct Judged {
  records::LoggedRequest request;  // as the policy saw it
  SecondRuling again;
};

struct Examined {
  records::Record record;
  std::optional<records::Sealed> sealed;
  // Each is there if the record has the evidence for it.
  Deferred<envelope::Request> envelope;  // signed by the record's key
  Deferred<json::Value> statement;       // a signed approval, claim, cancellation or receipt
  Deferred<Judged> judged;
};

// Fills in all that follows from `examined.record`.
void examine_alone(const Registry& registry, Examined& examined);

}  // namespace wg::audit
