// writ.names(text): whether a user's words hold a text as a whole, and not as a piece of a longer
// address, id or number. Where that is unclear, they do not.
#include <utf8proc.h>

#include "base/bytes.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

constexpr char32_t kNoCharacter = 0;

// These end a name wherever they stand.
constexpr std::u32string_view kBreaks = U",;()[]{}<>\"|“”„«»—…、。，；：！？（）「」『』【】،";
// These may also be inside one, as in bo@x.co.uk and o'brien, so only a break beyond them counts.
constexpr std::u32string_view kOpeners = U"'‘`*#¿¡";
constexpr std::u32string_view kClosers = U"'’`*.:!?";

// Reads outwards from one end of a match.
class Outwards {
 public:
  Outwards(std::string_view text, std::size_t at, bool forwards)
      : text_(text), at_(at), forwards_(forwards) {}

  char32_t next() {
    if (at_ == (forwards_ ? text_.size() : 0)) return kNoCharacter;
    std::size_t start = at_;
    if (forwards_) {
      at_ = next_character(text_, at_);
    } else {
      for (--start; start > 0 && (text_[start] & 0xc0) == 0x80;) --start;
      at_ = start;
    }
    utf8proc_int32_t character = 0;
    utf8proc_iterate(unsigned_data(text_) + start,
                     static_cast<utf8proc_ssize_t>(text_.size() - start), &character);
    return character > 0 ? static_cast<char32_t>(character) : U'\uFFFD';
  }

 private:
  std::string_view text_;
  std::size_t at_;
  bool forwards_;
};

utf8proc_category_t category_of(char32_t c) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(c));
}

bool is_decimal_digit(char32_t c) { return category_of(c) == UTF8PROC_CATEGORY_ND; }

bool is_blank(char32_t c) {
  return c == kNoCharacter || c == '\t' || c == '\n' || c == '\r' ||
         category_of(c) == UTF8PROC_CATEGORY_ZS;
}

bool is_letter_or_number(char32_t c) {
  const char kind = utf8proc_category_string(static_cast<utf8proc_int32_t>(c))[0];
  return kind == 'L' || kind == 'N';
}

// Chinese and Japanese put no space around an id or an address.
bool is_wide_letter(char32_t c) {
  return category_of(c) == UTF8PROC_CATEGORY_LO &&
         utf8proc_charwidth(static_cast<utf8proc_int32_t>(c)) == 2;
}

// `edge` is the match's own character at that end.
bool ends_there(Outwards beyond, char32_t edge, std::u32string_view marks) {
  constexpr int kMostMarks = 8;
  char32_t c = beyond.next();
  if (is_decimal_digit(edge) && (c == ',' || category_of(c) == UTF8PROC_CATEGORY_ZS)) {
    // 1,100 is one number, and so is 1 100 with the narrow space of typesetting.
    if (c != ' ' && is_decimal_digit(Outwards(beyond).next())) return false;
  }
  if (edge < 0x80 && is_wide_letter(c)) return true;
  for (int passed = 0; passed < kMostMarks; ++passed, c = beyond.next()) {
    if (marks.find(c) == marks.npos && category_of(c) != UTF8PROC_CATEGORY_SC) break;
  }
  return is_blank(c) || kBreaks.find(c) != kBreaks.npos;
}

Value words_name(const Call& call) {
  const std::string_view words = call[0].text;
  const std::string_view text = call[1].text;
  Outwards inside(text, 0, true);
  const char32_t first = Outwards(inside).next();
  const char32_t last = Outwards(text, text.size(), false).next();
  char32_t telling = inside.next();
  while (telling != kNoCharacter && !is_letter_or_number(telling)) telling = inside.next();
  if (telling == kNoCharacter || is_blank(first) || is_blank(last)) return Value(false);

  for (std::size_t at = words.find(text); at != words.npos; at = words.find(text, at + 1)) {
    if (!call.context.spend(8 + text.size() / 16)) return out_of_steps();
    if (ends_there({words, at, false}, first, kOpeners) &&
        ends_there({words, at + text.size(), true}, last, kClosers)) {
      return Value(true);
    }
  }
  return Value(false);
}

}  // namespace

void add_writ_functions(std::vector<Function>& table) {
  table.push_back(
      {"names", Style::method, {Type(Kind::writ), Type::string()}, Type::boolean(), words_name});
}

}  // namespace wg::cel
