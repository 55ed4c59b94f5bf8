#include "base/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "base/bytes.hpp"

namespace wg {
namespace {

struct Character {
  utf8proc_int32_t code;  // negative for an invalid byte
  std::string_view bytes;
};

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const auto length =
      utf8proc_iterate(unsigned_data(text), static_cast<utf8proc_ssize_t>(text.size()), &code);
  const Character character{length > 0 ? code : -1, text.substr(0, length > 0 ? length : 1)};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_invisible(utf8proc_int32_t code) {
  const auto category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

// Escapes as JSON does, so that JSON text means the same afterwards.
void append_inert(std::string& out, const Character& character) {
  if (character.code < 0) {
    out += fmt::format("\\x{:02x}", static_cast<unsigned char>(character.bytes[0]));
  } else if (!is_invisible(character.code)) {
    out += character.bytes;
  } else if (const auto above = character.code - 0x10000; above >= 0) {
    out += fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + (above >> 10), 0xdc00 + (above & 0x3ff));
  } else {
    out += fmt::format("\\u{:04x}", character.code);
  }
}

// Insertions, deletions, replacements and swaps of neighbours, whatever the case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text).code < 0) return false;
  }
  return true;
}

std::size_t count_code_points(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

std::string inert(std::string_view text) {
  std::string out;
  while (!text.empty()) append_inert(out, take_character(text));
  return out;
}

std::string quote(std::string_view text, std::size_t limit) {
  std::string out = "\"";
  for (; !text.empty() && limit > 0; --limit) {
    if (text[0] == '"' || text[0] == '\\') out += '\\';
    append_inert(out, take_character(text));
  }
  return out + (text.empty() ? "\"" : "...\"");
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return "";
  std::string_view best;
  std::size_t bound = std::max<std::size_t>(word.size() / 3, 1) + 1;
  for (const std::string_view candidate : known) {
    if (candidate.size() >= word.size() + bound || word.size() >= candidate.size() + bound)
      continue;
    if (const std::size_t distance = edit_distance(word, candidate); distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean {}?", quote(best));
}

std::string_view trim_saved_text(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kBlank = " \t\r\n";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

}  // namespace wg
