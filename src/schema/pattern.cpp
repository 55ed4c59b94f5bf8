#include "schema/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::schema {
namespace {

constexpr std::size_t kMaxPatternBytes = 4096;
constexpr std::size_t kMaxLookaheads = 8;

// ECMA-262's WhiteSpace and LineTerminator, and all else. RE2's own \s is ASCII without \v.
constexpr std::string_view kSpace =
    R"(\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff})";
constexpr std::string_view kNotSpace =
    R"(\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e})"
    R"(\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff})";

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kCategories{{
    {"Letter", "L"},
    {"Lowercase_Letter", "Ll"},
    {"Uppercase_Letter", "Lu"},
    {"Mark", "M"},
    {"Number", "N"},
    {"Decimal_Number", "Nd"},
    {"Punctuation", "P"},
    {"Symbol", "S"},
    {"Separator", "Z"},
}};

// Respells the parts of an expression that RE2 would refuse, or read otherwise than ECMA-262.
// Without flags the two agree on `$`, which matches only at the very end, and on \d, \w and \b.
class Respeller {
 public:
  explicit Respeller(std::string_view source) : rest_(source) {}

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  // Up to the end, or up to a bracket that closes what it did not open.
  std::string sequence() {
    std::string out;
    int depth = 0;
    has_alternatives_ = false;
    while (!rest_.empty() && (depth > 0 || rest_[0] != ')')) {
      const char next = take_one();
      depth += int{next == '('} - int{next == ')'};
      has_alternatives_ |= next == '|' && depth == 0;
      if (next == '\\') {
        out += escape(false);
      } else if (next == '[') {
        out += character_class();
      } else if (next == '(') {
        out += group();
      } else if (next == '.') {
        out += R"([^\n\r\x{2028}\x{2029}])";
      } else if (next == '{' && rest_.starts_with(',')) {
        fail(Fault::invalid, "a count needs its lower bound, as in {{0,5}}");
      } else {
        out += next;
      }
    }
    return out;
  }

  [[nodiscard]] bool has_alternatives() const { return has_alternatives_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  char take_one() {
    if (rest_.empty()) fail(Fault::invalid, "it ends inside a class or an escape");
    const char next = rest_[0];
    rest_.remove_prefix(1);
    return next;
  }

  std::string_view take_until(std::string_view end) {
    const std::string_view taken = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(taken.size());
    if (!take(end)) fail(Fault::invalid, "a closing {} is missing", end);
    return taken;
  }

  std::string group() {
    if (take("?=") || take("?!") || take("?<=") || take("?<!")) {
      fail(Fault::invalid,
           "looking ahead works only right after a leading ^, and looking behind not at all");
    }
    if (take("?<") || take("?P<")) {
      take_until(">");
      return "(";
    }
    if (rest_.starts_with('?') && !rest_.starts_with("?:") && !rest_.starts_with("?i:") &&
        !rest_.starts_with("?i)")) {
      fail(Fault::invalid, "the only flag is (?i)");
    }
    return "(";
  }

  std::string character_class() {
    if (take("]")) return R"([^\x00-\x{10ffff}])";
    if (take("^]")) return R"([\x00-\x{10ffff}])";
    std::string out = "[";
    while (!take("]")) {
      if (take("[:")) {
        out += fmt::format("[:{}:]", take_until(":]"));
      } else if (take("\\")) {
        out += escape(true);
      } else {
        out += take_one();
      }
    }
    return out + "]";
  }

  unsigned code_unit() {
    unsigned unit = 0;
    const std::string_view digits = rest_.substr(0, 4);
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (end - digits.data() != 4) fail(Fault::invalid, "\\u needs four hexadecimal digits");
    rest_.remove_prefix(4);
    return unit;
  }

  std::string escape(bool in_class) {
    const char letter = take_one();
    if (letter == 's' || letter == 'S') {
      const std::string_view ranges = letter == 's' ? kSpace : kNotSpace;
      return in_class ? std::string(ranges) : fmt::format("[{}]", ranges);
    }
    if (letter == 'u') {
      if (take("{")) return fmt::format("\\x{{{}}}", take_until("}"));
      unsigned point = code_unit();
      if ((point & 0xfc00) == 0xd800 && take("\\u")) {
        point = 0x10000 + ((point & 0x3ff) << 10) + (code_unit() & 0x3ff);
      }
      return fmt::format("\\x{{{:x}}}", point);
    }
    if ((letter == 'p' || letter == 'P') && take("{")) {
      std::string_view name = take_until("}");
      for (const std::string_view key : {"Script=", "sc=", "General_Category=", "gc="}) {
        if (name.starts_with(key)) name.remove_prefix(key.size());
      }
      for (const auto& [long_name, short_name] : kCategories) {
        if (name == long_name) name = short_name;
      }
      return fmt::format("\\{}{{{}}}", letter, name);
    }
    if (letter == 'c') return fmt::format("\\x{:02x}", take_one() & 0x1f);
    if (letter == 'b' && in_class) return "\\x08";
    if (letter == 'C' || letter == 'Q' || letter == 'k' || (letter >= '1' && letter <= '9')) {
      fail(Fault::invalid, "\\{} is not supported", letter);
    }
    return {'\\', letter};
  }

  std::string_view rest_;
  bool has_alternatives_ = false;
};

}  // namespace

Pattern::Pattern(std::string source) : source_(std::move(source)) {
  if (source_.size() > kMaxPatternBytes) {
    fail(Fault::invalid, "it is longer than {} bytes", kMaxPatternBytes);
  }
  Respeller text(source_);
  // RE2 cannot look ahead. At the start of the text, that is the same as a second expression.
  const bool anchored = text.take("^");
  while (anchored && parts_.size() < kMaxLookaheads) {
    const bool must_match = text.take("(?=");
    if (!must_match && !text.take("(?!")) break;
    add("^(?:" + text.sequence() + ")", must_match);
    if (!text.take(")")) fail(Fault::invalid, "a closing ) is missing");
    if (text.take("*") || text.take("?") || text.take("+") || text.take("{")) {
      fail(Fault::invalid, "a lookahead cannot be repeated");
    }
  }
  const std::string main = text.sequence();
  if (!text.done()) fail(Fault::invalid, "a ) closes nothing");
  if (!parts_.empty() && text.has_alternatives()) {
    fail(Fault::invalid, "after a lookahead, put alternatives in a group");
  }
  add(anchored ? "^" + main : main, true);
}

Pattern::~Pattern() = default;

void Pattern::add(std::string_view source, bool must_match) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  auto expression = std::make_unique<RE2>(std::string(source), options);
  if (!expression->ok()) fail(Fault::invalid, "{}", inert(expression->error().substr(0, 120)));
  parts_.push_back({std::move(expression), must_match});
}

bool Pattern::matches(std::string_view text) const {
  return std::all_of(parts_.begin(), parts_.end(), [&](const Part& part) {
    return part.must_match == part.expression->Match({text.data(), text.size()}, 0, text.size(),
                                                     RE2::UNANCHORED, nullptr, 0);
  });
}

}  // namespace wg::schema
