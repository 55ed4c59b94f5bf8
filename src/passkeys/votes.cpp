#include "passkeys/votes.hpp"

#include <algorithm>
#include <variant>

#include "base/error.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "ledger/ledger.hpp"
#include "passkeys/endings.hpp"
#include "passkeys/sessions.hpp"

namespace wg::passkeys {
namespace {

using approvals::Vote;

Digest statement_digest(const json::Value& value) { return crypto::sha256(json::canonical(value)); }

// What each approval of a selection keeps of the others: their digests, and nothing to erase.
json::Array selection_of(const json::Array& statements) {
  if (statements.empty() || statements.size() > kMaxSelection) {
    fail(Fault::invalid, "one signature covers 1 to {} requests, not {}", kMaxSelection,
         statements.size());
  }
  json::Array digests;
  for (const json::Value& statement : statements) {
    digests.emplace_back(to_hex(statement_digest(statement).view()));
  }
  return digests;
}

Digest challenge_of(const json::Array& statements) {
  const json::Array selection = selection_of(statements);
  return statements.size() == 1 ? statement_digest(statements[0]) : statement_digest(selection);
}

using Signed = std::variant<Vote, Ending>;

Signed fresh_vote(const json::Value& statement, Time now) {
  Signed vote = Ending::is_meant(statement) ? Signed(Ending::from_statement(statement))
                                            : Signed(Vote::from_statement(statement));
  records::parse_request_name(statement.at("request").string());
  const std::int64_t signed_at = statement.at("iat").integer();
  if (signed_at > unix_seconds(now + kCeremonyTime) ||
      signed_at < unix_seconds(now - 2 * kCeremonyTime)) {
    fail(Fault::refused, "this signature was not made just now; review the request again");
  }
  return vote;
}

}  // namespace

json::Value begin_vote(Ledger& ledger, const webauthn::Origin& origin, std::string_view session,
                       const json::Array& votes) {
  return ledger.read([&](const View& view) -> json::Value {
    const Passkey passkey = session_passkey(view, origin, session);
    json::Array statements;
    for (const json::Value& vote : votes) {
      statements.push_back(Ending::is_meant(vote) ? Ending::from_options(vote).statement(view.now)
                                                  : Vote::from_options(vote).statement(view.now));
    }
    json::Object options = assertion_options(origin, challenge_of(statements).view(), &passkey);
    return json::Object{{"options", std::move(options)}, {"statements", std::move(statements)}};
  });
}

json::Value submit_passkey_vote(Ledger& ledger, const webauthn::Origin& origin,
                                std::string_view session, const json::Array& statements,
                                const json::Value& response) {
  const Digest challenge = challenge_of(statements);
  std::vector<Signed> votes;
  const Passkey passkey = ledger.read([&](const View& view) {
    votes.clear();
    for (const json::Value& statement : statements)
      votes.push_back(fresh_vote(statement, view.now));
    return session_passkey(view, origin, session);
  });
  const std::uint32_t counter =
      passkey.verify(ledger, webauthn::Assertion(response), challenge.view());
  ledger.write([&](Writer& writer) { passkey.count_use(writer, counter); });

  json::Object proof{{"assertion", response}};
  if (statements.size() > 1) proof.set("selection", selection_of(statements));
  json::Array results;
  for (std::size_t i = 0; i < votes.size(); ++i) {
    json::Object result{{"request", statements[i].at("request")}};
    proof.set("statement", statements[i]);
    try {
      if (const auto* ending = std::get_if<Ending>(&votes[i])) {
        record_ending(ledger, *ending, passkey, proof);
      } else if (!approvals::record_vote(ledger, std::get<Vote>(votes[i]), passkey.kid,
                                         {.passkey = proof})) {
        result.set("repeat", true);
      }
    } catch (const Error& error) {
      if (error.fault() != Fault::refused && error.fault() != Fault::not_found) throw;
      result.set("error", error.what());
    }
    results.emplace_back(std::move(result));
  }
  return json::Object{{"requests", std::move(results)}};
}

json::Value verify_passkey_proof(const json::Value& proof, const PasskeyRow& row,
                                 const crypto::PublicKey& key) {
  const json::Value& statement = proof.at("statement");
  // An array here would be a selection, passed off as a statement.
  if (!statement.is_object()) fail(Fault::invalid, "the signed statement is not an object");
  Digest challenge = statement_digest(statement);
  if (const json::Value* selection = proof.find("selection")) {
    const json::Array& digests = selection->array();
    if (std::find(digests.begin(), digests.end(), json::Value(to_hex(challenge.view()))) ==
        digests.end()) {
      fail(Fault::refused, "the statement is not in the selection that the passkey signed");
    }
    challenge = statement_digest(*selection);
  }
  webauthn::Assertion(proof.at("assertion"))
      .verify({row.credential, key}, webauthn::Origin::parse(row.origin), challenge.view());
  return statement;
}

}  // namespace wg::passkeys
