#include "gate/tickets.hpp"

#include "gate/gate.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::gate {
namespace {

std::string ticket_prefix(TicketKind kind) {
  return std::string(kUnloggedPrefix) + 't' + static_cast<char>(kind);
}

std::string ticket_key(const View& view, TicketKind kind, std::string_view token) {
  return ticket_prefix(kind).append(view.gate.secret().tag({"ticket", token}).view());
}

std::optional<json::Value> open_ticket(const View& view, const store::Row& row) {
  const auto text = view.gate.secret().open(row.value, row.key);
  if (!text) return std::nullopt;
  json::Value ticket = json::parse(*text, "a ticket");
  if (time_at(ticket, "expires") <= view.now ||
      predates_restore(view, ticket.at("issued").integer())) {
    return std::nullopt;
  }
  return ticket;
}

}  // namespace

std::string new_token() { return to_base64url(random_bytes(32)); }

bool predates_restore(const View& view, std::int64_t seconds) {
  return seconds < get_row<Control>(view.rows, row_key::kControl).not_before;
}

void put_ticket(Ledger& ledger, TicketKind kind, std::string_view token, Duration life,
                json::Object content) {
  // Keys are random, so clearing a few neighbours each time keeps up with the tickets that expire.
  const std::string key = ticket_key(ledger, kind, token);
  for (const store::Row& row : ledger.rows.range(key, store::prefix_end(ticket_prefix(kind)), 8)) {
    if (!open_ticket(ledger, row)) ledger.draft.remove(row.key);
  }
  content.set("issued", unix_seconds(ledger.now));
  content.set("expires", format_time(ledger.now + life));
  ledger.draft.put(key, ledger.gate.secret().seal(json::canonical(std::move(content)), key));
}

std::optional<json::Value> find_ticket(const View& view, TicketKind kind, std::string_view token) {
  const std::string key = ticket_key(view, kind, token);
  const auto sealed = view.rows.get(key);
  return sealed ? open_ticket(view, {key, *sealed}) : std::nullopt;
}

void drop_ticket(Ledger& ledger, TicketKind kind, std::string_view token) {
  ledger.draft.remove(ticket_key(ledger, kind, token));
}

void drop_tickets(Ledger& ledger, TicketKind kind, std::string_view member,
                  const json::Value& value) {
  ledger.rows.each(ticket_prefix(kind), [&](const store::Row& row) {
    const auto ticket = open_ticket(ledger, row);
    if (!ticket || ticket->at(member) == value) ledger.draft.remove(row.key);
    return true;
  });
}

}  // namespace wg::gate
