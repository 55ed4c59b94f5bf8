#include "passkeys/endings.hpp"

#include "base/text.hpp"
#include "json/fields.hpp"
#include "requests/card.hpp"
#include "requests/closures.hpp"
#include "requests/complete.hpp"

namespace wg::passkeys {
namespace {

constexpr std::size_t kMaxEndingNote = 4096;

Ending read_ending(const json::Fields& fields, json::Value terms) {
  const std::string& decision = fields.string("decision");
  const bool cancels = decision == "cancel";
  if (!cancels && decision != "done" && decision != "failed") {
    fields.refuse("decision", R"(must be "done", "failed" or "cancel")");
  }
  std::string note = fields.string_or("note", "");
  if (note.size() > kMaxEndingNote) {
    fields.refuse("note", fmt::format("is over {} bytes", kMaxEndingNote));
  }
  if (!cancels && trim_saved_text(note).empty()) {
    fail(Fault::invalid, "resolving needs a note that says how the truth was found");
  }
  return {std::move(terms),
          cancels ? records::State::cancelled : records::parse_name<records::State>(decision),
          std::move(note)};
}

}  // namespace

bool Ending::is_meant(const json::Value& value) {
  const json::Value* decision = value.is_object() ? value.find("decision") : nullptr;
  return decision != nullptr &&
         (*decision == "done" || *decision == "failed" || *decision == "cancel");
}

Ending Ending::from_options(const json::Value& options) {
  const json::Fields fields(options, "the options", {"terms", "decision", "note"});
  const json::Value& terms = fields.require("terms", json::Kind::object);
  const json::Fields known(terms, R"(the "ending_terms")", {"gate", "record", "request"});
  return read_ending(fields, terms);
}

Ending Ending::from_statement(const json::Value& statement) {
  const json::Fields fields(statement, "the statement",
                            {"gate", "record", "request", "decision", "iat", "note"});
  return read_ending(fields, json::Object{{"gate", fields.string("gate")},
                                          {"record", fields.integer("record")},
                                          {"request", fields.string("request")}});
}

json::Value Ending::statement(Time now) const {
  json::Object whole = terms.object();
  whole.set("decision", state == records::State::cancelled ? "cancel" : name_of(state));
  whole.set("iat", unix_seconds(now));
  if (!note.empty()) whole.set("note", note);
  return whole;
}

void record_ending(Ledger& ledger, const Ending& ending, const Passkey& passkey,
                   const json::Value& proof) {
  const std::string& request = ending.terms.at("request").string();
  const Tag name = records::parse_request_name(request);
  ledger.write([&](Writer& writer) {
    const KeyRow key = Passkey::named(writer, passkey.origin, passkey.kid).key;
    const approvals::Approver person{key.owner, key.roles, key.tenant};
    const ledger::RequestRow row = ledger::require_request(writer.rows, name);
    const requests::Card card(writer, name, row);
    if (!card.may_be_ended_by(person)) {
      fail(Fault::refused,
           "{} is for someone with a role that approves it, other than the user who asked",
           request);
    }
    if (ending.terms != json::Value(requests::ending_terms(writer, name, row))) {
      fail(Fault::refused, "{} has moved on since this was signed; look at it again", request);
    }
    if (ending.state == records::State::cancelled) {
      return requests::record_cancellation(
          writer, name, row, {.key = passkey.kid},
          {.note = ending.note, .passkey = proof, .approver = person.name},
          card.labels_for(person));
    }
    requests::record_resolution(
        writer, name, row,
        ending.state == records::State::done ? requests::Ending::done : requests::Ending::failed,
        {.key = passkey.kid}, {ending.note, proof, person.name}, card.labels_for(person));
  });
}

}  // namespace wg::passkeys
