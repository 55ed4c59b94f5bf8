#include "passkeys/passkeys.hpp"

#include "base/error.hpp"
#include "crypto/hash.hpp"
#include "json/fields.hpp"
#include "ledger/ledger.hpp"
#include "passkeys/tickets.hpp"

namespace wg::passkeys {
namespace {

constexpr Duration kMaxLinkLife = std::chrono::hours(7 * 24);
constexpr std::int64_t kCeremonyMilliseconds = kCeremonyTime / std::chrono::milliseconds(1);

Tag user_handle(const Ledger& ledger, std::string_view name) {
  return ledger.secret().tag({"passkey user", name});
}

json::Object credential_descriptor(std::string_view id) {
  return {{"id", to_base64url(id)}, {"type", "public-key"}};
}

std::unique_ptr<crypto::Signer> link_key(std::string_view token) {
  return crypto::seeded_key(crypto::sha256({"writgate link ", token}));
}

// Throws Fault::refused until the owners have signed it.
records::Proof signed_invitation(const View& view, std::string_view change) {
  try {
    records::Proof proof = admin::find_proposal(view, change).proof;
    admin::require_quorum(view, &proof);
    return proof;
  } catch (const Error& error) {
    if (error.fault() != Fault::refused && error.fault() != Fault::not_found) throw;
    fail(Fault::refused, "this link works only once the gate's owners have signed the change {}",
         change);
  }
}

struct Invitation {
  Invitation(const View& view, const webauthn::Origin& origin, std::string_view token)
      : challenge(crypto::sha256({"writgate enrolment ", token})) {
    const auto ticket = find_ticket(view, TicketKind::link, token);
    if (!ticket) {
      fail(Fault::refused, "this link has been used, replaced or has expired; ask for a new one");
    }
    const json::Fields fields(
        *ticket, "a link",
        {"by", "change", "expires", "issued", "name", "origin", "roles", "tenant"});
    if (fields.string("origin") != origin.text) {
      fail(Fault::refused, "this link was made for {}, not for {}", fields.string("origin"),
           origin.text);
    }
    person = {Role::approver, fields.string("name"), fields.strings("roles"),
              fields.string_or("tenant", "")};
    by = fields.string("by");
    if (fields.find("change") != nullptr) {
      proof = signed_invitation(view, fields.string("change"));
    } else if (view.ledger.trust().owners(view)) {
      fail(Fault::refused, "this link was made before the gate had owners; ask for a new one");
    }
  }

  Digest challenge;
  admin::Owner person;
  std::string by;
  std::optional<records::Proof> proof;  // on a gate with owners
};

// A device keeps one passkey for a person, so a second would silently replace a registered one.
json::Array live_credentials(const View& view, const webauthn::Origin& origin,
                             std::string_view name) {
  json::Array credentials;
  view.rows.each(row_key::kPasskeys, [&](const store::Row& row) {
    const auto passkey = unpack<PasskeyRow>(row.value);
    const auto key =
        get_row<KeyRow>(view.rows, row_key::key(row.key.substr(row_key::kPasskeys.size())));
    if (key.owner == name && key.state == KeyState::live && passkey.origin == origin.text) {
      credentials.emplace_back(credential_descriptor(passkey.credential));
    }
    return true;
  });
  return credentials;
}

}  // namespace

json::Value invite(Ledger& ledger, const admin::Owner& person, const webauthn::Origin& origin,
                   Duration life, std::string_view by) {
  admin::check_owner(person);
  if (life <= Duration::zero() || life > kMaxLinkLife) {
    fail(Fault::invalid, "a link lasts more than no time, and at most {}",
         format_duration(kMaxLinkLife));
  }
  const std::string token = new_token();
  json::Object answer;
  ledger.write([&](Writer& writer) {
    json::Object ticket{{"by", by},
                        {"name", person.name},
                        {"origin", origin.text},
                        {"roles", json::array_of(person.roles)},
                        {"tenant", person.tenant}};
    answer = {};
    if (ledger.trust().owners(writer)) {
      const records::InvitationTerms terms{person.terms(""), origin.text,
                                           link_key(token)->public_key().jwk()};
      answer = admin::propose(writer, {{{.invitation = terms}}, std::string(by)});
      ticket.set("change", *answer.find("change"));
    }
    drop_tickets(writer, TicketKind::link, "name", person.name);
    put_ticket(writer, TicketKind::link, token, life, std::move(ticket));
    answer.set("expires", format_time(writer.now + life));
  });
  // A browser never sends the fragment, so the token stays out of a proxy's log.
  answer.set("link", fmt::format("{}/enrol#{}", origin.text, token));
  answer.set("token", token);
  return answer;
}

json::Value begin_enrolment(Ledger& ledger, const webauthn::Origin& origin,
                            std::string_view token) {
  return ledger.read([&](const View& view) -> json::Value {
    const Invitation invitation(view, origin, token);
    const std::string& name = invitation.person.name;
    json::Array algorithms;
    for (const int algorithm : webauthn::kCoseAlgorithms) {
      algorithms.emplace_back(json::Object{{"alg", algorithm}, {"type", "public-key"}});
    }
    json::Object options{
        {"attestation", "none"},
        {"authenticatorSelection", json::Object{{"requireResidentKey", true},
                                                {"residentKey", "required"},
                                                {"userVerification", "required"}}},
        {"challenge", to_base64url(invitation.challenge.view())},
        {"excludeCredentials", live_credentials(view, origin, name)},
        {"pubKeyCredParams", std::move(algorithms)},
        {"rp", json::Object{{"id", origin.host}, {"name", "Writgate"}}},
        {"timeout", kCeremonyMilliseconds},
        {"user", json::Object{{"displayName", name + " at " + ledger.identity().audience},
                              {"id", to_base64url(user_handle(ledger, name).view())},
                              {"name", name}}}};
    return json::Object{{"name", name},
                        {"options", std::move(options)},
                        {"roles", json::array_of(invitation.person.roles)}};
  });
}

json::Value enrol(Ledger& ledger, const webauthn::Origin& origin, std::string_view token,
                  const json::Value& response) {
  // Checked on a snapshot first, so that a stranger never takes the writers' lock.
  const Digest challenge =
      ledger.read([&](const View& view) { return Invitation(view, origin, token).challenge; });
  const auto credential = webauthn::verify_registration(response, origin, challenge.view());
  json::Value enrolled;
  ledger.write([&](Writer& writer) {
    Invitation invitation(writer, origin, token);
    if (writer.rows.get(row_key::credential(credential.id)) ||
        writer.rows.get(row_key::key(credential.key.kid()))) {
      fail(Fault::refused, "this passkey is already registered");
    }
    std::optional<records::Proof>& proof = invitation.proof;
    if (proof) {
      proof->enrolment = records::sign_enrolment(*link_key(token), credential.key.kid());
      admin::drop_proposal(writer, proof->change.id());
    }
    admin::register_key(writer, credential.key, invitation.person, invitation.by,
                        PasskeyRow{origin.text, credential.id}, proof ? &*proof : nullptr);
    drop_ticket(writer, TicketKind::link, token);
    enrolled = Passkey::named(writer, origin, credential.key.kid()).describe();
  });
  return enrolled;
}

Passkey Passkey::named(const View& view, const webauthn::Origin& origin, std::string_view kid) {
  auto passkey = find_row<PasskeyRow>(view.rows, row_key::passkey(kid));
  auto key = view.ledger.trust().key(view, kid);
  if (!passkey || !key || passkey->origin != origin.text) {
    fail(Fault::refused, "this passkey is not registered at {}", origin.text);
  }
  if (key->state != KeyState::live) fail(Fault::refused, "this passkey is {}", name_of(key->state));
  return {std::string(kid), *key, origin, {passkey->credential, view.ledger.public_key(*key)}};
}

Passkey Passkey::of(const View& view, const webauthn::Origin& origin,
                    const webauthn::Assertion& assertion) {
  return named(view, origin,
               get_row<std::string>(view.rows, row_key::credential(assertion.credential_id())));
}

json::Object Passkey::describe() const {
  json::Object person{{"kid", kid}, {"name", key.owner}, {"roles", json::array_of(key.roles)}};
  if (!key.tenant.empty()) person.set("tenant", key.tenant);
  return person;
}

std::uint32_t Passkey::verify(const Ledger& ledger, const webauthn::Assertion& assertion,
                              std::string_view challenge) const {
  const std::uint32_t counter = assertion.verify(credential, origin, challenge);
  if (!assertion.user_handle().empty() &&
      assertion.user_handle() != user_handle(ledger, key.owner).view()) {
    fail(Fault::refused, "this passkey names another person than its owner");
  }
  return counter;
}

void Passkey::count_use(Writer& writer, std::uint32_t counter) const {
  const std::string row = std::string(ledger::kUnloggedPrefix) + 'u' + kid;
  const auto last = get_row<std::uint32_t>(writer.rows, row);
  if (counter == 0 && last == 0) return;  // synced passkeys keep no counter
  if (counter <= last) {
    fail(Fault::refused,
         "this passkey's counter has not risen, so the signature is an old one or the passkey "
         "was copied");
  }
  writer.draft.put(row, pack(counter));
}

json::Object assertion_options(const webauthn::Origin& origin, std::string_view challenge,
                               const Passkey* only) {
  json::Array allowed;
  if (only != nullptr) allowed.emplace_back(credential_descriptor(only->credential.id));
  return {{"allowCredentials", std::move(allowed)},
          {"challenge", to_base64url(challenge)},
          {"rpId", origin.host},
          {"timeout", kCeremonyMilliseconds},
          {"userVerification", "required"}};
}

}  // namespace wg::passkeys
