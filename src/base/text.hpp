#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wg {

[[nodiscard]] bool is_utf8(std::string_view text);
// `text` must be valid UTF-8.
std::size_t count_code_points(std::string_view text);

// Makes anyone's text safe to show on one line: control, format and line-separator characters
// become \uXXXX and invalid bytes \xNN, so that none can move a cursor, reorder or hide text.
std::string inert(std::string_view text);
// For messages: `text` made inert, cut at `limit` characters and put in double quotes.
std::string quote(std::string_view text, std::size_t limit = 80);

// "; did you mean \"amount\"?" when `word` is a slip away from one of `known`, and otherwise "".
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known);

// Text as an editor or a shell leaves it, without its byte order mark and surrounding blank space.
std::string_view trim_saved_text(std::string_view text);

}  // namespace wg
