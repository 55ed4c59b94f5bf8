#include "passkeys/tickets.hpp"

#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "ledger/ledger.hpp"

namespace wg::passkeys {
namespace {

std::string ticket_prefix(TicketKind kind) {
  return std::string(ledger::kUnloggedPrefix) + 't' + static_cast<char>(kind);
}

std::string ticket_key(const View& view, TicketKind kind, std::string_view token) {
  return ticket_prefix(kind).append(view.secret().tag({"ticket", token}).view());
}

std::optional<json::Value> open_ticket(const View& view, const store::Row& row) {
  const auto text = view.secret().open(row.value, row.key);
  if (!text) return std::nullopt;
  json::Value ticket = json::parse(*text, "a ticket");
  const std::int64_t issued = ticket.at("issued").integer();
  // One from the future was made before the clock was mended.
  if (parse_time(ticket.at("expires").string()) <= view.now || predates_restore(view, issued) ||
      issued > unix_seconds(view.now + std::chrono::minutes(1))) {
    return std::nullopt;
  }
  return ticket;
}

}  // namespace

std::string new_token() { return to_base64url(random_bytes(32)); }

bool predates_restore(const View& view, std::int64_t seconds) {
  return seconds < unix_seconds(view.control().restored_at);
}

void put_ticket(Writer& writer, TicketKind kind, std::string_view token, Duration life,
                json::Object content) {
  // Keys are random, so clearing a few neighbours each time keeps up with the tickets that expire.
  const std::string key = ticket_key(writer, kind, token);
  for (const store::Row& row : writer.rows.range(key, store::prefix_end(ticket_prefix(kind)), 8)) {
    if (!open_ticket(writer, row)) writer.draft.remove(row.key);
  }
  content.set("issued", unix_seconds(writer.now));
  content.set("expires", format_time(writer.now + life));
  writer.draft.put(key, writer.secret().seal(json::canonical(std::move(content)), key));
}

std::optional<json::Value> find_ticket(const View& view, TicketKind kind, std::string_view token) {
  const std::string key = ticket_key(view, kind, token);
  const auto sealed = view.rows.get(key);
  return sealed ? open_ticket(view, {key, *sealed}) : std::nullopt;
}

void drop_ticket(Writer& writer, TicketKind kind, std::string_view token) {
  writer.draft.remove(ticket_key(writer, kind, token));
}

void drop_tickets(Writer& writer, TicketKind kind, std::string_view member,
                  const json::Value& value) {
  writer.rows.each(ticket_prefix(kind), [&](const store::Row& row) {
    const auto ticket = open_ticket(writer, row);
    if (!ticket || ticket->at(member) == value) writer.draft.remove(row.key);
    return true;
  });
}

}  // namespace wg::passkeys
