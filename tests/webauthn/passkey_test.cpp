#include "audit/search.hpp"
#include "audit/verify.hpp"
#include "crypto/hash.hpp"
#include "gate/gate.hpp"
#include "json/canonical.hpp"
#include "passkeys/endings.hpp"
#include "passkeys/sessions.hpp"
#include "passkeys/votes.hpp"
#include "requests/closures.hpp"
#include "requests/complete.hpp"
#include "requests/listing.hpp"
#include "support/gate/rig.hpp"
#include "webauthn/authenticator.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

std::string challenge_in(const json::Value& answer) {
  return from_base64url(answer.at("options").at("challenge").string()).value();
}

struct Person : Authenticator {
  using Authenticator::Authenticator;
  std::string kid;
  std::string session;
};

struct Office : Rig {
  [[nodiscard]] std::string invite(const std::string& name, const std::string& role) const {
    return passkeys::invite(gate->ledger(), {records::Role::approver, name, {role}}, origin, 1h,
                            "operator")
        .at("token")
        .string();
  }

  void enrol(Person& person, const std::string& token) const {
    const json::Value begun = passkeys::begin_enrolment(gate->ledger(), origin, token);
    person.user_handle = from_base64url(begun.at("options").at("user").at("id").string()).value();
    person.kid = passkeys::enrol(gate->ledger(), origin, token, person.create(challenge_in(begun)))
                     .at("kid")
                     .string();
  }

  [[nodiscard]] json::Value sign_in_response(const Person& person) const {
    return person.get(challenge_in(passkeys::begin_sign_in(gate->ledger(), origin)));
  }
  [[nodiscard]] std::string sign_in_error(const json::Value& response) const {
    return error_of([&] { passkeys::sign_in(gate->ledger(), origin, response); });
  }
  [[nodiscard]] std::string session_error(const Person& person) const {
    return error_of([&] { passkeys::describe_session(gate->ledger(), origin, person.session); });
  }

  [[nodiscard]] Person signed_in(const std::string& name = "sam",
                                 const std::string& role = "supervisor",
                                 crypto::Algorithm algorithm = crypto::Algorithm::es256) const {
    Person person(algorithm);
    enrol(person, invite(name, role));
    person.session =
        passkeys::sign_in(gate->ledger(), origin, sign_in_response(person)).at("session").string();
    return person;
  }

  static Refund large(const std::string& order) {
    return {.id = "refund-" + order, .amount = "120", .order = order};
  }
  [[nodiscard]] std::string waiting(const std::string& order) const {
    return submit(large(order)).request;
  }

  [[nodiscard]] json::Value ballot(const Person& person, const std::vector<std::string>& asked,
                                   const char* decision = "approve") const {
    json::Array votes;
    for (const std::string& request : asked) {
      votes.emplace_back(
          json::Object{{"decision", decision},
                       {"terms", requests::review(gate->ledger(), request).at("terms")}});
    }
    return passkeys::begin_vote(gate->ledger(), origin, person.session, votes);
  }

  // The refusal of the whole, or each request's error or "counted", a line each.
  [[nodiscard]] std::string cast(const Person& person, const json::Value& ballot,
                                 const json::Value& response) const {
    std::string lines;
    const std::string refusal = error_of([&] {
      const json::Value answer = passkeys::submit_passkey_vote(
          gate->ledger(), origin, person.session, ballot.at("statements").array(), response);
      for (const json::Value& result : answer.at("requests").array()) {
        lines += (result.find("error") != nullptr ? result.at("error").string() : "counted") + "\n";
      }
    });
    return lines.empty() ? refusal : lines;
  }
  [[nodiscard]] std::string cast(const Person& person, const json::Value& ballot) const {
    return cast(person, ballot, person.get(challenge_in(ballot)));
  }

  const webauthn::Origin& origin = example_origin();
};

}  // namespace

TEST_CASE_FIXTURE(Office, "a link enrols one passkey, in time, at its own origin") {
  Person sam;
  const auto refusal = [&](const std::string& token) {
    return error_of([&] { enrol(sam, token); });
  };
  const std::string late = invite("sam", "supervisor");
  clock->advance(1h);
  CHECK_CONTAINS(refusal(late), "has expired");
  const std::string replaced = invite("sam", "supervisor");
  const std::string token = invite("sam", "supervisor");
  const std::string for_kim = invite("kim", "supervisor");
  CHECK_CONTAINS(refusal(replaced), "replaced");
  CHECK_CONTAINS(error_of([&] {
                   passkeys::begin_enrolment(gate->ledger(),
                                             webauthn::Origin::parse("http://localhost"), token);
                 }),
                 "was made for https://gate.example");

  sam.flags = 0x01;
  CHECK_CONTAINS(refusal(token), "did not verify");
  sam.flags = 0x05;
  CHECK(refusal(token) == "no error");
  CHECK(log().back().as<records::KeyChange>()->by == "operator");
  CHECK(log().back().as<records::KeyChange>()->passkey.value().origin == origin.text);
  CHECK_CONTAINS(refusal(token), "has been used");

  CHECK_CONTAINS(refusal(for_kim), "already registered");
  sam.key = Authenticator().key;  // the same credential id, with another key
  CHECK_CONTAINS(refusal(for_kim), "already registered");
}

TEST_CASE_FIXTURE(Office, "the store holds no token, and asking to sign in writes nothing") {
  const auto rows = [&] {
    std::string bytes;
    gate->ledger().inspect([&](ledger::View& view) {
      view.rows.each(ledger::kUnloggedPrefix, [&](const store::Row& row) {
        bytes += row.key + row.value;
        return true;
      });
    });
    return bytes;
  };
  const Person sam = signed_in();
  const std::string token = invite("kimberley", "supervisor");
  const std::string before = rows();
  REQUIRE_FALSE(before.empty());
  for (const std::string& secret : {token, sam.session, std::string("kimberley")}) {
    CHECK_FALSE(contains(before, secret));
  }
  CHECK_CONTAINS(sign_in_error(sign_in_response(Person())), "not registered");
  CHECK(rows() == before);
}

TEST_CASE_FIXTURE(Office, "a request to sign in is answered once, in time, by a passkey's owner") {
  Person sam = signed_in();
  const json::Value response = sign_in_response(sam);
  CHECK(sign_in_error(response) == "no error");
  CHECK_CONTAINS(sign_in_error(response), "has been used");
  const json::Value late = sign_in_response(sam);
  clock->advance(passkeys::kCeremonyTime);
  CHECK_CONTAINS(sign_in_error(late), "has expired");
  CHECK_CONTAINS(sign_in_error(sam.get(std::string(40, '\x7f'))), "something else");

  sam.user_handle = signed_in("kim").user_handle;
  CHECK_CONTAINS(sign_in_error(sign_in_response(sam)), "another person");
  sam.user_handle = "";
  CHECK_CONTAINS(sign_in_error(sign_in_response(sam)), "no person");
}

TEST_CASE_FIXTURE(Office, "a counter that does not rise shows a copied passkey") {
  Person sam = signed_in();
  sam.counter = 7;
  CHECK(sign_in_error(sign_in_response(sam)) == "no error");
  CHECK_CONTAINS(cast(sam, ballot(sam, {waiting("ord_1")})), "has not risen");
  sam.counter = 0;
  CHECK_CONTAINS(sign_in_error(sign_in_response(sam)), "has not risen");
}

TEST_CASE_FIXTURE(Office, "a session ends") {
  const Person sam = signed_in();
  reopen();
  CHECK(session_error(sam) == "no error");
  SUBCASE("after eight hours") { clock->advance(8h); }
  SUBCASE("on signing out") { passkeys::sign_out(gate->ledger(), sam.session); }
  SUBCASE("with a retired passkey") { admin::retire_key(gate->ledger(), sam.kid, "operator"); }
  SUBCASE("with a revoked passkey") { admin::revoke_key(gate->ledger(), sam.kid, "operator"); }
  SUBCASE("at a restore") {
    clock->advance(1s);
    gate->ledger().write(
        [](ledger::Writer& writer) { declare_restore(writer, {.cause = "a backup"}); });
  }
  CHECK(session_error(sam) != "no error");
}

TEST_CASE_FIXTURE(Office, "a passkey approves the statement whose digest it signed") {
  const Person sam = signed_in();
  const std::string request = waiting("ord_1");
  const json::Value paper = ballot(sam, {request});
  CHECK(challenge_in(paper) ==
        crypto::sha256(json::canonical(paper.at("statements").array().at(0))).view());
  CHECK(cast(sam, paper) == "counted\n");
  SUBCASE("and it runs") { CHECK(resume(request, large("ord_1")).kind == records::Kind::execute); }
  SUBCASE("until it is revoked") {
    admin::revoke_key(gate->ledger(), sam.kid, "operator");
    CHECK(resume(request, large("ord_1")).kind == records::Kind::needs_approval);
    CHECK_CONTAINS(cast(sam, paper), "is revoked");
    CHECK_CONTAINS(sign_in_error(sign_in_response(sam)), "is revoked");
  }
}

TEST_CASE_FIXTURE(Office, "a passkey of each algorithm enrols and approves, and the log verifies") {
  auto algorithm = crypto::Algorithm::rs256;
  SUBCASE("RS256") {}
  SUBCASE("Ed25519") { algorithm = crypto::Algorithm::ed25519; }
  Person sam = signed_in("sam", "supervisor", algorithm);
  reopen();
  const std::string request = waiting("ord_1");
  const json::Value paper = ballot(sam, {request});
  Person copy = sam;
  copy.key = Authenticator(algorithm).key;
  CHECK_CONTAINS(cast(copy, paper), "signature does not match");
  CHECK(cast(sam, paper) == "counted\n");
  CHECK(resume(request, large("ord_1")).kind == records::Kind::execute);
  CHECK(audit::verify_gate(ledger(), {}, {}).at("problems") == J("[]"));
}

TEST_CASE_FIXTURE(Office, "an assertion is good for nothing but what it was made for") {
  const Person sam = signed_in();
  const Person kim = signed_in("kim");
  const std::string first = waiting("ord_1");
  const std::string second = waiting("ord_2");
  const std::size_t size = log().size();
  const json::Value paper = ballot(sam, {first});
  const json::Value response = sam.get(challenge_in(paper));
  const json::Value both = ballot(sam, {first, second});
  const char* mismatch = "challenge does not match";

  CHECK_CONTAINS(cast(sam, ballot(sam, {second}), response), mismatch);
  CHECK_CONTAINS(cast(sam, ballot(sam, {first}, "decline"), response), mismatch);
  CHECK_CONTAINS(cast(sam, both, response), mismatch);
  CHECK_CONTAINS(cast(sam, paper, sam.get(challenge_in(both))), mismatch);
  CHECK_CONTAINS(cast(sam, paper, sign_in_response(sam)), mismatch);
  CHECK_CONTAINS(sign_in_error(response), "something else than a request to sign in");
  CHECK_CONTAINS(cast(kim, paper, response), "another passkey");
  CHECK_CONTAINS(error_of([&] { vote(*sam.key, first); }), "only through WebAuthn");
  clock->advance(11min);
  CHECK_CONTAINS(cast(sam, paper, response), "not made just now");
  CHECK(log().size() == size);
}

TEST_CASE_FIXTURE(Office, "each request of a selection is decided on its own") {
  const Person sam = signed_in();
  const std::vector asked{waiting("ord_1"), waiting("ord_2"), waiting("ord_3")};
  const json::Value paper = ballot(sam, asked);
  CHECK(cast(sam, ballot(sam, {asked[1]}, "decline")) == "counted\n");
  CHECK(cast(sam, paper) ==
        "counted\n" + asked[1] + " is declined, and not waiting for approval\ncounted\n");
  CHECK(resume(asked[2], large("ord_3")).kind == records::Kind::execute);
  CHECK_CONTAINS(error_of([&] { return ballot(sam, std::vector(101, asked[0])); }), "1 to 100");
}

TEST_CASE_FIXTURE(Office, "a passkey gives no right that its owner lacks") {
  const std::string request = waiting("ord_1");
  const Person auditor = signed_in("ada", "auditor");
  const Person asker = signed_in("u-1");
  CHECK_CONTAINS(cast(auditor, ballot(auditor, {request})), "none of the roles");
  CHECK_CONTAINS(cast(auditor, ballot(auditor, {request}, "decline")), "none of the roles");
  CHECK_CONTAINS(cast(asker, ballot(asker, {request})), "another person must decide");
}

// Whoever can write the store can append an approval with a whole chain, but not sign it.
TEST_CASE_FIXTURE(Office, "verifying the log checks each passkey's approval again") {
  Person sam = signed_in();
  const std::vector asked{waiting("ord_1"), waiting("ord_2"), waiting("ord_3")};
  REQUIRE(cast(sam, ballot(sam, {asked[0], asked[1]})) == "counted\ncounted\n");
  const json::Value selected = log().back().shows<records::Approval>().value().passkey.value();
  REQUIRE(audit::verify_gate(ledger(), {}, {}).at("ok") == json::Value(true));

  const json::Value paper = ballot(sam, {asked[2]});
  const json::Value& statement = paper.at("statements").array().at(0);
  approvals::Vote vote = approvals::Vote::from_statement(statement);
  json::Object proof{{"assertion", sam.get(challenge_in(paper))}, {"statement", statement}};
  std::string problem;
  SUBCASE("as it was signed") {}
  SUBCASE("with the assertion of another request") {
    proof.set("assertion", selected.at("assertion"));
    problem = "challenge does not match";
  }
  SUBCASE("slipped into a selection") {
    proof = selected.object();
    proof.set("statement", statement);
    problem = "not in the selection";
  }
  SUBCASE("with the whole proof of another request") {
    proof = selected.object();
    problem = "signed for another request";
  }
  SUBCASE("turned into a decline") {
    vote.approves = false;
    problem = "signed the opposite";
  }
  SUBCASE("signed by another key") {
    sam.key = Authenticator().key;
    proof.set("assertion", sam.get(challenge_in(paper)));
    problem = "signature does not match";
  }
  SUBCASE("signed without the owner's PIN") {
    sam.flags = 0x01;
    proof.set("assertion", sam.get(challenge_in(paper)));
    problem = "did not verify its owner";
  }
  SUBCASE("with a note that was not signed") {
    vote.note = "I saw the photos.";
    problem = "note";
  }
  approvals::record_vote(gate->ledger(), vote, sam.kid, {.passkey = proof});

  const json::Value report = audit::verify_gate(ledger(), {}, {});
  REQUIRE(report.at("problems").array().size() == (problem.empty() ? 0 : 1));
  for (const json::Value& found : report.at("problems").array()) {
    CHECK(found.at("index") == json::Value(log().back().index));
    CHECK_CONTAINS(found.at("message").string(), problem);
  }
}

namespace {

struct Doubter : Office {
  [[nodiscard]] std::string in_doubt() const {
    std::string request = submit({.id = "small", .order = "ord_9"}).request;
    clock->advance(1h);
    return request;
  }
  [[nodiscard]] json::Value ending(const Person& person, const std::string& request,
                                   const char* decision, const char* note = "I asked.") const {
    const json::Value terms = requests::review(gate->ledger(), request).at("ending_terms");
    return passkeys::begin_vote(
        gate->ledger(), origin, person.session,
        {json::Value(json::Object{{"decision", decision}, {"note", note}, {"terms", terms}})});
  }
  [[nodiscard]] json::Value state_of(const std::string& request) const {
    return requests::review(gate->ledger(), request).at("state");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Doubter, "an approver resolves a doubt with a passkey, once") {
  const std::string request = in_doubt();
  const Person sam = signed_in();
  CHECK_CONTAINS(error_of([&] { (void)ending(sam, request, "done", " "); }), "needs a note");
  CHECK_CONTAINS(cast(sam, ending(sam, request, "cancel")), "is in doubt");
  for (const auto& [name, role] : {std::pair{"hal", "hr"}, std::pair{"u-1", "supervisor"}}) {
    const Person other = signed_in(name, role);
    CHECK_CONTAINS(cast(other, ending(other, request, "failed")), "is for someone with a role");
  }
  const json::Value late = ending(sam, request, "failed");
  const auto signatures = audit::verify_gate(ledger(), {}, {}).at("signatures").integer();
  CHECK(cast(sam, ending(sam, request, "done")) == "counted\n");
  CHECK_CONTAINS(cast(sam, late), "has moved on");
  CHECK(state_of(request) == "done");

  const json::Value report = audit::verify_gate(ledger(), {}, {});
  CHECK(report.at("problems") == J("[]"));
  CHECK(report.at("signatures").integer() == signatures + 1);
  const json::Value found = audit::search(ledger(), {.user = "sam", .details = true});
  CHECK(found.at("records").array().back().at("type") == "resolution");
  CHECK(found.at("records").array().back().at("approver") == "sam");
}

TEST_CASE_FIXTURE(Doubter, "an approver cancels with a passkey what has not moved on") {
  const std::string request = waiting("ord_1");
  const Person sam = signed_in();
  CHECK_CONTAINS(cast(sam, ending(sam, request, "done")), "not in doubt");
  const json::Value stale = ending(sam, request, "cancel");
  CHECK(cast(sam, ballot(sam, {request})) == "counted\n");
  CHECK_CONTAINS(cast(sam, stale), "has moved on");
  CHECK(cast(sam, ending(sam, request, "cancel", "")) == "counted\n");
  CHECK(state_of(request) == "denied");
  CHECK(audit::verify_gate(ledger(), {}, {}).at("problems") == J("[]"));
}

TEST_CASE_FIXTURE(Doubter, "verifying the log checks what a passkey signed to end a request") {
  const std::string other = waiting("ord_1");
  std::string request = in_doubt();
  Person sam = signed_in();
  json::Value paper = ending(sam, request, "done");
  records::Resolution::Evidence evidence{.note = "I asked.", .approver = "sam"};
  records::Resolution resolution{.key = sam.kid};
  auto ended = requests::Ending::done;
  bool cancels = false;
  std::string problem;
  SUBCASE("as it was signed") {}
  SUBCASE("the opposite") {
    ended = requests::Ending::failed;
    problem = "another ending";
  }
  SUBCASE("another note") {
    evidence.note = "I saw it.";
    problem = "another note";
  }
  SUBCASE("another name") {
    evidence.approver = "kim";
    problem = "another approver";
  }
  SUBCASE("no key") {
    resolution = {.by = "operator"};
    problem = "did not sign it";
  }
  SUBCASE("another key") {
    sam.key = Authenticator().key;
    problem = "signature does not match";
  }
  SUBCASE("no role") {
    sam = signed_in("hal", "hr");
    resolution.key = sam.kid;
    problem = "has no role";
  }
  SUBCASE("a cancellation of another request") {
    request = other;
    cancels = true;
    problem = "another request";
  }
  evidence.passkey = json::Object{{"assertion", sam.get(challenge_in(paper))},
                                  {"statement", paper.at("statements").array()[0]}};
  const Tag name = records::parse_request_name(request);
  ledger().write([&](ledger::Writer& writer) {
    const auto row = ledger::require_request(writer.rows, name);
    if (!cancels)
      return requests::record_resolution(writer, name, row, ended, resolution, evidence);
    requests::record_cancellation(writer, name, row, {.key = sam.kid},
                                  {.passkey = evidence.passkey, .approver = "sam"});
  });

  const json::Value report = audit::verify_gate(ledger(), {}, {});
  REQUIRE(report.at("problems").array().size() == (problem.empty() ? 0 : 1));
  for (const json::Value& found : report.at("problems").array()) {
    CHECK_CONTAINS(found.at("message").string(), problem);
  }
}
