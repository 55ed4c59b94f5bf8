#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What an entry is found by.
namespace wg::store {

using Members = std::vector<std::pair<std::string, std::string>>;

// Stands for each code and rule in a line's "reasons", and for its "rule" and each name in its
// "refusals". A scan can name it as it does a member.
constexpr std::string_view kReasonMember = "reason";
// Stands for each of a line's "writ_keys".
constexpr std::string_view kWritKeyMember = "writ_key";

// The members of kIndexedMembers that hold a string, the reasons and the writ's keys, in the line's
// order. It does not check that the line is valid JSON.
Members indexed_members(std::string_view line);
bool has_members(std::string_view line, const Members& wanted);
// Whether one of `labels`, which are kLabelSize bytes each, is `label`.
bool has_label(std::string_view labels, std::string_view label);

}  // namespace wg::store
