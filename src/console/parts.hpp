#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "html.hpp"
#include "http.hpp"
#include "queue.hpp"
#include "visit.hpp"

// Pieces that several pages show.
namespace writgate::console {

constexpr std::array kOutcomes{"execute", "queued", "needs_approval", "denied", "rejected"};

// An outcome, a state or a record's type, in plain words and its colour.
Html badge(std::string_view name);
std::string plain_words(std::string_view name);
std::string_view tone_of(std::string_view name);
// How far a request has come: its state, or a word that says more, such as "held" or "lapsed".
std::string_view progress_of(const Node& request);
// What holds it, or why it was denied. Empty if its state says it all.
std::string progress_detail(const Node& request);
// What a record says happened, as a name for `badge`.
std::string_view event_of(const Node& record);
// Why an approval ended, from the "changed" of a review or of a record.
Html changes_in_words(const Node& changed);

Html clock_time(const Node& time);     // in UTC
Html relative_time(const Node& time);  // the script turns it into "3 minutes ago"
std::string grouped(std::uint64_t count);
std::string counted(std::uint64_t count, std::string_view thing);  // "1 record", "2 records"
std::uint64_t number_in(std::string_view digits);                  // 0 if it is none
inline std::uint64_t count_of(const Node& number) { return number_in(number.json()); }
std::string lower_case(std::string text);
Html joined(const Node& array, std::string_view between = ", ");
[[nodiscard]] bool has_item(const Node& array, std::string_view text);
// For a link. Empty fields are left out.
std::string address(std::string_view path, Fields query);

// The option with this name, or else the first.
template <typename Options>
const auto& chosen(const Options& options, const std::string& name) {
  for (const auto& option : options) {
    if (name == option.name) return option;
  }
  return options.front();
}

// One row of a <dl>; nothing if the value is empty.
Html term(const Html& name, const Html& value);
// Every leaf of a value, by its path.
Html leaves(const Node& value);
// A titled part of a card; nothing if the content is empty.
Html panel(std::string_view style, const Html& title, const Html& content);
// The arguments and context of a request, marked as the agent's.
Html agent_panel(const Node& request);
// The title of a request's card, or else what its capability is said to do.
Html title_of(const Node& request);
// What a card says will change. A value that is not set is missing.
struct Change {
  std::string name;
  std::optional<std::string> was;
  std::optional<std::string> is;
};
std::vector<Change> changes_of(const Node& card);
// Each old value beside the new.
Html changes_table(const Node& card);
// Who made a change to the gate: the owners who signed, if any did, and the name that was typed.
Html author_of(const Node& change);
// Each limit's total, and what requests that are `approved` will add to it.
Html totals_table(const Visit& visit, const Node& totals, const Charges& approved);
Html reason_list(const Node& reasons);
std::string reason_names(const Node& reasons);
// A sentence that names the record. Empty unless the log fails verification.
std::string log_failure(const Visit& visit);
Html notice(std::string_view tone, const Html& content);
Html empty_card(const Html& title, const Html& advice);

}  // namespace writgate::console
