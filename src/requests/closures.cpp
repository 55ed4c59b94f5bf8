#include "requests/closures.hpp"

#include <algorithm>

#include "envelope/request.hpp"
#include "json/fields.hpp"

namespace wg::requests {
namespace {

constexpr std::size_t kLapsesAtOnce = 200;
constexpr std::size_t kMaxCancellationNote = 4096;

void close_request(Writer& writer, const Tag& name, const RequestRow& row, const Reason& reason,
                   records::Closure closure = {}, records::Closure::Evidence evidence = {},
                   std::optional<std::string> labels = {}) {
  closure.reasons = records::causes_of({reason});
  evidence.messages = {reason.message};
  const bool cancelled = reason.code == cancelled_reason().code;
  writer.append_to(
      name, row,
      {.body = std::move(closure), .state = cancelled ? State::cancelled : State::denied},
      {records::to_members(evidence), std::move(labels)});
}

std::vector<store::Row> overdue_rows(const View& view, std::size_t limit) {
  return view.chained.range(row_key::kDeadlines, row_key::deadline(view.now + Duration(1), Tag()),
                            limit);
}

// `authorise` throws unless the caller may cancel the request, which has not ended.
Outcome cancel_request(Ledger& ledger, const Tag& name, const records::Closure& closure,
                       const records::Closure::Evidence& evidence,
                       const std::function<void(const View&, const RequestRow&)>& authorise) {
  ledger.write([&](Writer& writer) {
    const RequestRow row = require_request(writer.rows, name);
    authorise(writer, row);
    if (row.state != State::cancelled) record_cancellation(writer, name, row, closure, evidence);
  });
  return {.kind = Kind::denied, .request = request_name(name), .reasons = {cancelled_reason()}};
}

}  // namespace

void record_cancellation(Writer& writer, const Tag& name, const RequestRow& row,
                         const records::Closure& closure,
                         const records::Closure::Evidence& evidence,
                         std::optional<std::string> labels) {
  if (!row.is_pending()) {
    fail(Fault::refused, "{} is {}; only a request that is waiting or queued can be cancelled",
         request_name(name), row.is_overdue(writer.now) ? "in doubt" : name_of(row.state));
  }
  close_request(writer, name, row, cancelled_reason(), closure, evidence, std::move(labels));
}

bool has_lapses(const View& view) { return !overdue_rows(view, 1).empty(); }

void record_lapses(Ledger& ledger) {
  ledger.catch_up();
  while (ledger.read(has_lapses)) {
    std::size_t closed = 0;
    ledger.write([&](Writer& writer) {
      closed = 0;
      for (const store::Row& listed : overdue_rows(writer, kLapsesAtOnce)) {
        const auto name = unpack<Tag>(listed.value);
        writer.chained.get(row_key::request(name));  // this process may know an older row
        const RequestRow row = require_request(writer.rows, name);
        if (!row.is_pending() || !row.is_overdue(writer.now)) continue;
        close_request(writer, name, row, lapsed_reason());
        ++closed;
      }
    });
    ledger.catch_up();
    if (closed < kLapsesAtOnce) return;
  }
}

std::size_t close_revoked_requests(Writer& writer) {
  std::size_t count = 0;
  for (const Tag& name : writer.open_requests()) {
    const RequestRow row = require_request(writer.rows, name);
    if (!row.is_pending() || !ledger::is_revoked(writer.rows, *row.open)) continue;
    close_request(writer, name, row,
                  ledger::is_key_revoked(writer.rows, row.open->key)
                      ? Reason{"revoked_key", "", "The key that signed it is revoked."}
                      : Reason{"writ", "", "The writ for this task is revoked."});
    ++count;
  }
  return count;
}

Outcome cancel(Ledger& ledger, std::string_view request, std::string_view note,
               std::string_view by) {
  if (note.size() > kMaxCancellationNote) {
    fail(Fault::invalid, "the note is over {} bytes", kMaxCancellationNote);
  }
  return cancel_request(ledger, parse_request_name(request), {.by = std::string(by)},
                        {.note = std::string(note)}, [](const View&, const RequestRow&) {});
}

Outcome cancel_signed(Ledger& ledger, std::string_view cancellation) {
  const ForkGuard guard;
  const auto jws = envelope::Jws::parse(cancellation, envelope::kCancelType);
  const json::Fields claims(jws.payload(), "the cancellation", {"request", "iat"});
  const Tag name = parse_request_name(claims.string("request"));
  // An id that was denied can wait again later, and an old cancellation is not meant for that.
  const std::int64_t now = unix_seconds(ledger.clock().now());
  if (claims.integer("iat") < now - envelope::kMaxLifeSeconds ||
      claims.integer("iat") > now + envelope::kClockSkewSeconds) {
    fail(Fault::refused, "this cancellation was not signed just now; sign it again");
  }
  const auto live_key = [&](const View& view) {
    auto key = ledger.trust().key(view, jws.kid());
    if (!key || key->role != Role::agent || key->state != KeyState::live) {
      fail(Fault::refused, "the key {} is not a live key of an agent", inert(jws.kid()));
    }
    return std::move(*key);
  };
  if (!jws.signed_by(ledger.public_key(ledger.read(live_key)))) {
    fail(Fault::refused, "the cancellation's signature does not match");
  }
  return cancel_request(ledger, name, {.key = jws.kid()},
                        {.cancellation = std::string(cancellation)},
                        [&](const View& view, const RequestRow& row) {
                          if (row.open && row.open->agent != live_key(view).owner) {
                            fail(Fault::refused, "{} is another agent's", request_name(name));
                          }
                        });
}

std::string sign_cancellation(const crypto::Signer& agent_key, std::string_view request, Time now) {
  return envelope::sign(agent_key, envelope::kCancelType,
                        json::Object{{"iat", unix_seconds(now)},
                                     {"request", request_name(parse_request_name(request))}});
}

}  // namespace wg::requests
