#include "gate/passkeys.hpp"

#include "base/error.hpp"
#include "crypto/hash.hpp"
#include "gate/gate.hpp"
#include "gate/tickets.hpp"
#include "json/fields.hpp"

namespace wg::gate {
namespace {

constexpr Duration kMaxLinkLife = std::chrono::hours(7 * 24);
constexpr int kCoseEs256 = -7;
constexpr int kCoseEdDsa = -8;
constexpr std::int64_t kCeremonyMilliseconds = kCeremonyTime / std::chrono::milliseconds(1);

Tag user_handle(const Gate& gate, std::string_view name) {
  return gate.secret().tag({"passkey user", name});
}

json::Object credential_descriptor(std::string_view id) {
  return {{"id", to_base64url(id)}, {"type", "public-key"}};
}

struct Invitation {
  Invitation(const View& view, const webauthn::Origin& origin, std::string_view token)
      : challenge(crypto::sha256({"writgate enrolment ", token})) {
    const auto ticket = find_ticket(view, TicketKind::link, token);
    if (!ticket) {
      fail(Fault::refused, "this link has been used, replaced or has expired; ask for a new one");
    }
    const json::Fields fields(*ticket, "a link",
                              {"by", "expires", "issued", "name", "origin", "roles"});
    if (fields.string("origin") != origin.text) {
      fail(Fault::refused, "this link was made for {}, not for {}", fields.string("origin"),
           origin.text);
    }
    person = {Role::approver, fields.string("name"), fields.strings("roles")};
    by = fields.string("by");
  }

  Digest challenge;
  Owner person;
  std::string by;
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

json::Value invite(Gate& gate, const Owner& person, const webauthn::Origin& origin, Duration life,
                   std::string_view by) {
  check_owner(person);
  if (life <= Duration::zero() || life > kMaxLinkLife) {
    fail(Fault::invalid, "a link lasts more than no time, and at most {}",
         format_duration(kMaxLinkLife));
  }
  const std::string token = new_token();
  Time expires;
  gate.write([&](Ledger& ledger) {
    drop_tickets(ledger, TicketKind::link, "name", person.name);
    put_ticket(ledger, TicketKind::link, token, life,
               {{"by", by},
                {"name", person.name},
                {"origin", origin.text},
                {"roles", json::array_of(person.roles)}});
    expires = ledger.now + life;
  });
  // A browser never sends the fragment, so the token stays out of a proxy's log.
  return json::Object{{"expires", format_time(expires)},
                      {"link", fmt::format("{}/enrol#{}", origin.text, token)},
                      {"token", token}};
}

json::Value begin_enrolment(Gate& gate, const webauthn::Origin& origin, std::string_view token) {
  return gate.read([&](const View& view) -> json::Value {
    const Invitation invitation(view, origin, token);
    const std::string& name = invitation.person.name;
    json::Array algorithms;
    for (const int algorithm : {kCoseEs256, kCoseEdDsa}) {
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
        {"user", json::Object{{"displayName", name + " at " + gate.identity().audience},
                              {"id", to_base64url(user_handle(gate, name).view())},
                              {"name", name}}}};
    return json::Object{{"name", name},
                        {"options", std::move(options)},
                        {"roles", json::array_of(invitation.person.roles)}};
  });
}

json::Value enrol(Gate& gate, const webauthn::Origin& origin, std::string_view token,
                  const json::Value& response) {
  // Checked on a snapshot first, so that a stranger never takes the writers' lock.
  const Digest challenge =
      gate.read([&](const View& view) { return Invitation(view, origin, token).challenge; });
  const auto credential = webauthn::verify_registration(response, origin, challenge.view());
  json::Value enrolled;
  gate.write([&](Ledger& ledger) {
    const Invitation invitation(ledger, origin, token);
    if (ledger.rows.get(row_key::credential(credential.id)) ||
        ledger.rows.get(row_key::key(credential.key.kid()))) {
      fail(Fault::refused, "this passkey is already registered");
    }
    register_key(ledger, credential.key, invitation.person, invitation.by,
                 PasskeyRow{origin.text, credential.id});
    drop_ticket(ledger, TicketKind::link, token);
    enrolled = Passkey::named(ledger, origin, credential.key.kid()).describe();
  });
  return enrolled;
}

Passkey Passkey::named(const View& view, const webauthn::Origin& origin, std::string_view kid) {
  auto passkey = find_row<PasskeyRow>(view.rows, row_key::passkey(kid));
  auto key = find_row<KeyRow>(view.rows, row_key::key(kid));
  if (!passkey || !key || passkey->origin != origin.text) {
    fail(Fault::refused, "this passkey is not registered at {}", origin.text);
  }
  if (key->state != KeyState::live) fail(Fault::refused, "this passkey is {}", name_of(key->state));
  return {std::string(kid), *key, origin, {passkey->credential, view.gate.public_key(*key)}};
}

Passkey Passkey::of(const View& view, const webauthn::Origin& origin,
                    const webauthn::Assertion& assertion) {
  return named(view, origin,
               get_row<std::string>(view.rows, row_key::credential(assertion.credential_id())));
}

json::Object Passkey::describe() const {
  return {{"kid", kid}, {"name", key.owner}, {"roles", json::array_of(key.roles)}};
}

std::uint32_t Passkey::verify(const Gate& gate, const webauthn::Assertion& assertion,
                              std::string_view challenge) const {
  const std::uint32_t counter = assertion.verify(credential, origin, challenge);
  if (!assertion.user_handle().empty() &&
      assertion.user_handle() != user_handle(gate, key.owner).view()) {
    fail(Fault::refused, "this passkey names another person than its owner");
  }
  return counter;
}

void Passkey::count_use(Ledger& ledger, std::uint32_t counter) const {
  const std::string row = std::string(kUnloggedPrefix) + 'u' + kid;
  const auto last = get_row<std::uint32_t>(ledger.rows, row);
  if (counter == 0 && last == 0) return;  // synced passkeys keep no counter
  if (counter <= last) {
    fail(Fault::refused,
         "this passkey's counter has not risen, so the signature is an old one or the passkey "
         "was copied");
  }
  ledger.draft.put(row, pack(counter));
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

}  // namespace wg::gate
