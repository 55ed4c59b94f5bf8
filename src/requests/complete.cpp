#include "requests/complete.hpp"

#include "crypto/hash.hpp"
#include "envelope/jws.hpp"
#include "json/canonical.hpp"

namespace wg::requests {
namespace {

State state_of(Ending ending) { return ending == Ending::failed ? State::failed : State::done; }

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

Start read_start(Ledger& ledger, const Tag& name, bool by_marker) {
  return ledger.read(
      [&](const View& view) {
        const RequestRow row = require_request(view.rows, name);
        if (!by_marker) check_started(name, row);
        const Record decision = view.record(view.records_of(name, row).decided);
        const auto evidence = decision.shows<records::Decision>();
        return Start{.steps = row.steps,
                     .intent = row.intent,
                     .intent_digest = evidence ? std::optional(evidence->intent) : std::nullopt,
                     .policy = records::policy_of(decision),
                     .executor = row.executor,
                     .labels = decision.labels};
      },
      {row_key::request(name), row_key::request_records(name)});
}

// One call of `complete`. The receipt is signed before the caller's turn, since an HSM is slow.
class Completer {
 public:
  Completer(Ledger& ledger, ledger::LazyKey& receipt_key, const Tag& name, Start start,
            const Completion& completion)
      : ledger_(ledger),
        name_(name),
        start_(std::move(start)),
        state_(state_of(completion.ending)),
        result_(completion.result),
        key_(completion.executor),
        marked_(completion.marked) {
    if (!start_.executor.empty() && key_ == nullptr) {
      fail(Fault::refused, "only the key of the executor {} can complete {}",
           quote(start_.executor), request_name(name));
    }
    try {
      sign(receipt_key);
    } catch (const Error& error) {
      unsigned_because_ = error.what();
    }
  }

  // Gives nothing if `hinted`, and the request is no longer as this process left it.
  std::optional<Outcome> commit(bool hinted) {
    std::optional<Outcome> outcome;
    const auto work = [&](Writer& writer) {
      const RequestRow row = require_request(writer.rows, name_);
      const bool as_left =
          row.state == State::running && row.steps == start_.steps && row.intent == start_.intent;
      outcome = !hinted || as_left ? std::optional(run(writer, row)) : std::nullopt;
    };
    ledger_.write(std::ref(work), {row_key::request(name_), row_key::key(kid_)});
    return outcome;
  }

 private:
  Outcome run(Writer& writer, const RequestRow& row) {
    Outcome reply{.kind = Kind::execute,
                  .request = request_name(name_),
                  .policy = start_.policy,
                  .state = std::string(name_of(state_)),
                  .result = result_};
    if (marked_ && (row.state != State::running || row.open->marked != marked_)) {
      return describe(writer, name_, row);
    }
    add_receipt(writer, reply);
    check_started(name_, row);
    if (row.finished) return repeat(writer, row, std::move(reply));
    // Without a marker's number, the caller may be an attempt that was fenced long ago.
    if (state_ == State::failed && row.state == State::running &&
        (row.open->attempts > 1 || row.open->marked != marked_)) {
      return {.kind = Kind::in_doubt,
              .request = request_name(name_),
              .reasons = {{"attempt_failed", "",
                           "This attempt failed, but another may have gone through."}},
              .policy = start_.policy};
    }

    const records::Result body{.executor_key = reply.receipt.empty() ? "" : kid_,
                               .late = row.state != State::running || row.is_overdue(writer.now),
                               .conflict = row.state != State::running && row.state != state_,
                               .from_marker = marked_.has_value()};
    if (body.conflict) {
      reply.reasons.push_back(
          {"conflict", "",
           fmt::format("A person had resolved this as {}. It counts against limits.",
                       name_of(row.state))});
    }
    writer.append_to(name_, row, {.body = body, .state = state_}, attachment(reply));
    return reply;
  }

  void sign(ledger::LazyKey& receipt_key) {
    if (key_ != nullptr) kid_ = key_->public_key().kid();
    if (!start_.intent_digest) fail(Fault::refused, "the request's evidence has been erased");
    const crypto::Signer& signer = key_ != nullptr ? *key_ : receipt_key.get();
    kid_ = signer.public_key().kid();
    receipt_ =
        envelope::sign(signer, envelope::kReceiptType,
                       json::Object{{"gate", ledger_.identity().id},
                                    {"iat", unix_seconds(ledger_.clock().now())},
                                    {"intent", to_hex(start_.intent_digest->view())},
                                    {"iss", start_.executor.empty() ? "host" : start_.executor},
                                    {"policy", start_.policy},
                                    {"request", request_name(name_)},
                                    {"result", result_digest(result_)},
                                    {"state", name_of(state_)}});
  }

  [[nodiscard]] bool is_registered(const View& view) const {
    const auto key = view.ledger.trust().key(view, kid_);
    return key && key->state != KeyState::revoked &&
           (start_.executor.empty() ? key->role == Role::host
                                    : key->role == Role::executor && key->owner == start_.executor);
  }

  void add_receipt(const View& view, Outcome& reply) const {
    std::string cause = unsigned_because_;
    if (!kid_.empty() && !is_registered(view)) {
      cause = fmt::format(
          "the key {} is revoked, or is not registered for {}", kid_,
          start_.executor.empty() ? "the host" : "the executor " + quote(start_.executor));
      if (key_ != nullptr) fail(Fault::refused, "{}", cause);
    }
    if (cause.empty()) {
      reply.receipt = receipt_;
      return;
    }
    reply.reasons = {
        {"no_receipt", "",
         fmt::format("The result is kept, and completing it again will sign its receipt: {}",
                     cause)}};
  }

  Outcome repeat(Writer& writer, const RequestRow& row, Outcome reply) {
    const std::uint64_t finished = writer.records_of(name_, row).finished;
    const auto first = writer.record(finished).shows<records::Result>();
    if (row.state != state_ || (first && first->result != result_)) {
      fail(Fault::refused, "{} was already completed as {}, with another result",
           request_name(name_), name_of(row.state));
    }
    if (!first || !first->receipt.empty()) return describe(writer, name_, row);
    if (!reply.receipt.empty()) {
      writer.append_to(name_, row, {records::Receipt{kid_}}, attachment(reply));
    }
    reply.kind = Kind::replayed;
    return reply;
  }

  [[nodiscard]] ledger::Attachment attachment(const Outcome& reply) const {
    return {records::to_members(records::Result::Evidence{result_, reply.receipt}), start_.labels};
  }

  Ledger& ledger_;
  const Tag name_;
  const Start start_;
  const State state_;
  const json::Value& result_;
  const crypto::Signer* key_;
  const std::optional<Time> marked_;
  std::string kid_;
  std::string receipt_;
  std::string unsigned_because_;
};

}  // namespace

Outcome complete(Ledger& ledger, Starts& starts, ledger::LazyKey& receipt_key,
                 const Completion& completion) {
  const ForkGuard guard;
  const Tag name = parse_request_name(completion.request);
  if (auto hint = starts.take(name)) {
    auto outcome = Completer(ledger, receipt_key, name, std::move(*hint), completion).commit(true);
    if (outcome) return std::move(*outcome);
  }
  return Completer(ledger, receipt_key, name,
                   read_start(ledger, name, completion.marked.has_value()), completion)
      .commit(false)
      .value();
}

void record_resolution(Writer& writer, const Tag& name, const RequestRow& row, Ending ending,
                       const records::Resolution& resolution,
                       const records::Resolution::Evidence& evidence,
                       std::optional<std::string> labels) {
  if (trim_saved_text(evidence.note).empty()) {
    fail(Fault::invalid, "resolving needs a note that says how the truth was found");
  }
  if (row.state != State::running) {
    fail(Fault::refused, "{} is {}, not in doubt", request_name(name), name_of(row.state));
  }
  if (!row.is_overdue(writer.now)) {
    fail(Fault::refused, "{} is not in doubt: its executor has until {}", request_name(name),
         format_time(row.open->deadline.value()));
  }
  writer.append_to(name, row, {.body = resolution, .state = state_of(ending)},
                   {records::to_members(evidence), std::move(labels)});
}

Outcome resolve(Ledger& ledger, std::string_view request, Ending ending, std::string_view note,
                std::string_view by) {
  const Tag name = parse_request_name(request);
  ledger.write([&](Writer& writer) {
    record_resolution(writer, name, require_request(writer.rows, name), ending, {std::string(by)},
                      {std::string(note)});
  });
  return status(ledger, request);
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

}  // namespace wg::requests
