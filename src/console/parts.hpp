#pragma once

#include <cstdint>

#include "html.hpp"

// Pieces that several pages show.
namespace writgate::console {

// An outcome, a state or a record's type, in plain words and its colour.
Html badge(std::string_view name);
std::string plain_words(std::string_view name);
std::string_view tone_of(std::string_view name);
// How far a request has come: its state, or "ready" or "declined", which say more.
std::string_view progress_of(const Node& request);

Html clock_time(const Node& time);     // in UTC
Html relative_time(const Node& time);  // the script turns it into "3 minutes ago"
std::string grouped(std::uint64_t count);
std::uint64_t count_of(const Node& number);
Html joined(const Node& array);
[[nodiscard]] bool has_item(const Node& array, std::string_view text);

// The arguments named "amount" and "currency", if there are such.
Html amount_of(const Node& args);
// One row of a <dl>; nothing if the value is empty.
Html term(const Html& name, const Html& value);
// Every leaf of a value, by its path.
Html leaves(const Node& value);
// A titled part of a card; nothing if the content is empty.
Html panel(std::string_view style, const Html& title, const Html& content);
// The arguments and context of a request, marked as the agent's.
Html agent_panel(const Node& request);
// The host's facts and the limits' totals at a decision.
Html evidence_panels(const Node& decision);
Html reason_list(const Node& reasons);
Html notice(std::string_view tone, const Html& content);

}  // namespace writgate::console
