#pragma once

#include "ledger/ledger.hpp"

// What a bearer token stands for, until it expires: an enrolment link, a session, a spent
// challenge. A ticket is unlogged. It is found by a keyed digest of its token and sealed, so that
// whoever reads or edits the store can neither use one nor make one.
namespace wg::passkeys {

using ledger::find_row;
using ledger::get_row;
using ledger::KeyRow;
using ledger::Ledger;
using ledger::PasskeyRow;
using ledger::View;
using ledger::Writer;
using records::KeyState;
using records::Role;
namespace row_key = ledger::row_key;

enum class TicketKind : char { link = 'l', session = 's', spent = 'x' };

std::string new_token();

void put_ticket(Writer& writer, TicketKind kind, std::string_view token, Duration life,
                json::Object content);
// The content, with "expires". None for a ticket that has expired, or is older than a restore.
std::optional<json::Value> find_ticket(const View& view, TicketKind kind, std::string_view token);
void drop_ticket(Writer& writer, TicketKind kind, std::string_view token);
// Drops every ticket of this kind whose `member` is `value`.
void drop_tickets(Writer& writer, TicketKind kind, std::string_view member,
                  const json::Value& value);

// A store that went back in time has forgotten which tickets were used before its restore.
[[nodiscard]] bool predates_restore(const View& view, std::int64_t seconds);

}  // namespace wg::passkeys
