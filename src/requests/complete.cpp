#include "gate/complete.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "envelope/jws.hpp"
#include "gate/gate.hpp"
#include "json/canonical.hpp"

namespace wg::gate {
namespace {

std::string result_digest(const json::Value& result) {
  return to_hex(crypto::sha256(json::canonical(result)).view());
}

void check_started(const Tag& name, const RequestRow& row) {
  if (row.state == State::read) {
    fail(Fault::refused, "{} is a read, which needs no completing", request_name(name));
  }
  if (row.state != State::running && row.state != State::done && row.state != State::failed) {
    fail(Fault::refused, "{} is {}, and was never started", request_name(name), name_of(row.state));
  }
}

Start read_start(Gate& gate, const Tag& name) {
  return gate.read(
      [&](const View& view) {
        const RequestRow row = require_request(view.rows, name);
        check_started(name, row);
        const Record decision = view.record(row.decided);
        const json::Value* intent = decision.shows("intent");
        return Start{.record = row.decided,
                     .intent = row.binding.intent,
                     .intent_digest = intent != nullptr ? intent->string() : "",
                     .policy = decision.body.at("policy").string(),
                     .executor = row.executor,
                     .labels = decision.labels,
                     .target = row.binding.target};
      },
      {row_key::request(name)});
}

// One call of `complete`. The receipt is signed before the caller's turn, since an HSM is slow.
class Completion {
 public:
  Completion(Gate& gate, const Tag& name, Start start, State state, const json::Value& result,
             const crypto::Signer* key)
      : gate_(gate),
        name_(name),
        start_(std::move(start)),
        state_(state),
        result_(result),
        key_(key) {
    if (!start_.executor.empty() && key == nullptr) {
      fail(Fault::refused, "only the key of the executor {} can complete {}",
           quote(start_.executor), request_name(name));
    }
    try {
      sign();
    } catch (const Error& error) {
      drop_receipt(error.what());
    }
  }

  // Gives nothing if `hinted`, and the request is no longer as this process left it.
  std::optional<Outcome> commit(bool hinted) {
    std::optional<Outcome> outcome;
    gate_.write(
        [&](Ledger& ledger) {
          const RequestRow row = require_request(ledger.rows, name_);
          if (!hinted || (row.state == State::running && row.decided == start_.record &&
                          row.binding.intent == start_.intent)) {
            outcome = run(ledger, row);
          }
        },
        row_keys());
    return outcome;
  }

 private:
  [[nodiscard]] std::vector<std::string> row_keys() const {
    const Binding binding{.target = start_.target};
    if (!binding.is_write()) return {row_key::request(name_), row_key::key(kid_)};
    return {row_key::request(name_), row_key::key(kid_), row_key::twins(binding),
            row_key::resource(binding.resource())};
  }

  Outcome run(Ledger& ledger, const RequestRow& row) {
    check_key(ledger);
    check_started(name_, row);
    if (row.finished != 0) return repeat(ledger, row);

    json::Object body{{"state", name_of(state_)}};
    if (row.state != State::running || row.is_overdue(ledger.now)) body.set("late", true);
    if (row.state != State::running && row.state != state_) {
      body.set("conflict", true);
      notes_.push_back({"conflict", "",
                        fmt::format("A person had resolved this as {}. It counts against limits.",
                                    name_of(row.state))});
    }
    append(ledger, row, "result", std::move(body));
    return reply(Kind::execute);
  }

  void sign() {
    if (key_ != nullptr) kid_ = key_->public_key().kid();
    if (start_.intent_digest.empty())
      fail(Fault::refused, "the request's evidence has been erased");
    const crypto::Signer& signer = key_ != nullptr ? *key_ : gate_.receipt_key();
    kid_ = signer.public_key().kid();
    receipt_ =
        envelope::sign(signer, envelope::kReceiptType,
                       json::Object{{"gate", gate_.identity().id},
                                    {"iat", unix_seconds(gate_.clock().now())},
                                    {"intent", start_.intent_digest},
                                    {"iss", start_.executor.empty() ? "host" : start_.executor},
                                    {"policy", start_.policy},
                                    {"request", request_name(name_)},
                                    {"result", result_digest(result_)},
                                    {"state", name_of(state_)}});
  }

  void drop_receipt(std::string_view cause) {
    receipt_.clear();
    notes_ = {{"no_receipt", "",
               fmt::format("The result is kept, and completing it again will sign its receipt: {}",
                           cause)}};
  }

  void check_key(const View& view) {
    if (kid_.empty()) return;
    const auto key = find_row<KeyRow>(view.rows, row_key::key(kid_));
    if (key && key->state != KeyState::revoked &&
        (start_.executor.empty() ? key->role == Role::host
                                 : key->role == Role::executor && key->owner == start_.executor)) {
      return;
    }
    const std::string cause = fmt::format(
        "the key {} is revoked, or is not registered for {}", kid_,
        start_.executor.empty() ? "the host" : "the executor " + quote(start_.executor));
    if (key_ != nullptr) fail(Fault::refused, "{}", cause);
    drop_receipt(cause);
  }

  Outcome repeat(Ledger& ledger, const RequestRow& row) {
    const Record first = ledger.record(row.finished);
    const json::Value* result = first.shows("result");
    if (row.state != state_ || (result != nullptr && *result != result_)) {
      fail(Fault::refused, "{} was already completed as {}, with another result",
           request_name(name_), name_of(row.state));
    }
    if (result == nullptr || first.shows("receipt") != nullptr) return describe(ledger, name_, row);
    if (!receipt_.empty()) append(ledger, row, "receipt", {});
    return reply(Kind::replayed);
  }

  void append(Ledger& ledger, const RequestRow& row, std::string_view type, json::Object body) {
    json::Object evidence;
    if (!receipt_.empty()) {
      body.set("executor_key", kid_);
      evidence.set("receipt", receipt_);
    }
    evidence.set("result", result_);
    ledger.append_to(name_, row, type, std::move(body), {std::move(evidence), start_.labels});
  }

  Outcome reply(Kind kind) {
    return {.kind = kind,
            .request = request_name(name_),
            .reasons = std::move(notes_),
            .policy = start_.policy,
            .state = std::string(name_of(state_)),
            .result = result_,
            .receipt = std::move(receipt_)};
  }

  Gate& gate_;
  const Tag name_;
  const Start start_;
  const State state_;
  const json::Value& result_;
  const crypto::Signer* key_;
  std::string kid_;
  std::string receipt_;
  std::vector<Reason> notes_;
};

}  // namespace

Outcome complete(Gate& gate, std::string_view request, bool failed, const json::Value& result,
                 const crypto::Signer* key) {
  const ForkGuard guard;
  const Tag name = parse_request_name(request);
  const State state = failed ? State::failed : State::done;
  if (auto hint = gate.starts().take(name)) {
    auto outcome = Completion(gate, name, std::move(*hint), state, result, key).commit(true);
    if (outcome) return std::move(*outcome);
  }
  return Completion(gate, name, read_start(gate, name), state, result, key).commit(false).value();
}

Outcome resolve(Gate& gate, std::string_view request, bool failed, std::string_view note,
                std::string_view by) {
  const Tag name = parse_request_name(request);
  if (trim_saved_text(note).empty()) {
    fail(Fault::invalid, "resolving needs a note that says how the truth was found");
  }
  Outcome outcome;
  gate.write([&](Ledger& ledger) {
    const RequestRow row = require_request(ledger.rows, name);
    if (row.state != State::running) {
      fail(Fault::refused, "{} is {}, not in doubt", request, name_of(row.state));
    }
    if (!row.is_overdue(ledger.now)) {
      fail(Fault::refused, "{} is not in doubt: its executor has until {}", request,
           format_time(row.deadline));
    }
    ledger.append_to(name, row, "resolution",
                     {{"by", by}, {"state", name_of(failed ? State::failed : State::done)}},
                     {json::Object{{"note", note}}, ledger.record(row.decided).labels});
    outcome = describe(ledger, name, require_request(ledger.rows, name));
  });
  return outcome;
}

json::Value verify_receipt(std::string_view receipt, const crypto::PublicKey& key,
                           const json::Value* result) {
  try {
    const auto jws = envelope::Jws::parse(receipt, envelope::kReceiptType);
    if (!jws.signed_by(key)) fail(Fault::invalid, "the receipt was not signed by this key");
    if (result != nullptr && jws.payload().at("result").string() != result_digest(*result)) {
      fail(Fault::invalid, "the receipt is for another result");
    }
    return json::Object{{"claims", jws.payload()}, {"ok", true}};
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return json::Object{{"ok", false}, {"problem", error.what()}};
  }
}

}  // namespace wg::gate
