#include "passkeys/sessions.hpp"

#include <sodium.h>

#include "base/error.hpp"
#include "ledger/ledger.hpp"
#include "passkeys/tickets.hpp"

namespace wg::passkeys {
namespace {

constexpr Duration kSessionLife = std::chrono::hours(8);

// A challenge for signing in is a time, a nonce and the gate's tag over both. That is 40 bytes and
// an approval's is 32, so neither assertion can stand for the other.
constexpr std::size_t kIssuedSize = 8;
constexpr std::size_t kStampSize = kIssuedSize + 16;

std::string tagged_challenge(const Ledger& ledger, const webauthn::Origin& origin,
                             std::string stamp) {
  return stamp.append(ledger.secret().tag({"sign in", origin.text, stamp}).view());
}

void check_challenge(const View& view, const webauthn::Origin& origin,
                     const std::string& challenge) {
  const std::string ours = tagged_challenge(view.ledger, origin, challenge.substr(0, kStampSize));
  if (ours.size() != challenge.size() ||
      sodium_memcmp(ours.data(), challenge.data(), ours.size()) != 0) {
    fail(Fault::refused, "the passkey signed something else than a request to sign in here");
  }
  std::int64_t issued = 0;
  for (const char byte : challenge.substr(0, kIssuedSize)) {
    issued = issued << 8 | static_cast<unsigned char>(byte);
  }
  if (view.now >= Time(std::chrono::seconds(issued)) + kCeremonyTime ||
      predates_restore(view, issued) || find_ticket(view, TicketKind::spent, challenge)) {
    fail(Fault::refused, "this request to sign in has been used or has expired; try again");
  }
}

}  // namespace

json::Value begin_sign_in(Ledger& ledger, const webauthn::Origin& origin) {
  const Time now = ledger.read([](const View& view) { return view.now; });
  const std::string stamp = big_endian(unix_seconds(now)) + random_bytes(kStampSize - kIssuedSize);
  return json::Object{
      {"options", assertion_options(origin, tagged_challenge(ledger, origin, stamp), nullptr)}};
}

json::Value sign_in(Ledger& ledger, const webauthn::Origin& origin, const json::Value& response) {
  const webauthn::Assertion assertion(response);
  const std::string challenge = assertion.challenge();
  const Passkey passkey = ledger.read([&](const View& view) {
    check_challenge(view, origin, challenge);
    return Passkey::of(view, origin, assertion);
  });
  const std::uint32_t counter = passkey.verify(ledger, assertion, challenge);
  if (assertion.user_handle().empty()) fail(Fault::refused, "this passkey names no person");

  const std::string session = new_token();
  ledger.write([&](Writer& writer) {
    check_challenge(writer, origin, challenge);
    passkey.count_use(writer, counter);
    put_ticket(writer, TicketKind::spent, challenge, 2 * kCeremonyTime, {});
    put_ticket(writer, TicketKind::session, session, kSessionLife, {{"kid", passkey.kid}});
  });
  json::Object answer = passkey.describe();
  answer.set("session", session);
  return answer;
}

void sign_out(Ledger& ledger, std::string_view session) {
  ledger.write([&](Writer& writer) { drop_ticket(writer, TicketKind::session, session); });
}

Passkey session_passkey(const View& view, const webauthn::Origin& origin,
                        std::string_view session) {
  const auto ticket = find_ticket(view, TicketKind::session, session);
  if (!ticket) fail(Fault::refused, "this session has ended; sign in again");
  return Passkey::named(view, origin, ticket->at("kid").string());
}

json::Value describe_session(Ledger& ledger, const webauthn::Origin& origin,
                             std::string_view session) {
  json::Object person = ledger.read(
      [&](const View& view) { return session_passkey(view, origin, session).describe(); });
  person.set("csrf", to_base64url(ledger.secret().tag({"csrf", session}).view()));
  return person;
}

}  // namespace wg::passkeys
