#include "schema/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/spelling.hpp"

namespace wg::schema {
namespace {

constexpr std::size_t kMaxPatternBytes = 4096;
constexpr std::size_t kMaxRespelledBytes = 1 << 20;
constexpr std::size_t kMaxLookaheads = 8;
constexpr unsigned kMaxCountInRe2 = 1000;
constexpr unsigned kMaxCount = 10000;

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

// Classes of ASCII characters. The first is ECMA-262's. The rest are Java's, in which many API
// descriptions are written, and mean nothing else in ECMA-262.
constexpr std::array<std::string_view, 10> kAsciiClasses{
    "ASCII", "Alnum", "Blank", "Cntrl", "Digit", "Graph", "Print", "Punct", "Space", "XDigit"};

[[noreturn]] void refuse_looking_around() {
  fail(Fault::invalid,
       "looking ahead works only next to a leading ^, and looking behind not at all");
}

// `atom` from `least` to `most` times, in counts that RE2 takes.
std::string repeated(std::string_view atom, unsigned least, std::optional<unsigned> most) {
  const unsigned bound = most.value_or(least);
  if (bound > kMaxCount) {
    fail(Fault::invalid, "a count is at most {}; use \"maxLength\" for a longer text", kMaxCount);
  }
  std::string out;
  for (unsigned done = 0; done < bound; done += kMaxCountInRe2) {
    const auto share = [&](unsigned all) {
      return std::min(all - std::min(all, done), kMaxCountInRe2);
    };
    out += fmt::format("{}{{{},{}}}", atom, share(least), share(bound));
  }
  return most ? out : fmt::format("{}{}*", out, atom);
}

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
    std::vector<std::size_t> groups;  // where each that is open starts
    has_alternatives_ = false;
    while (!rest_.empty() && (!groups.empty() || rest_[0] != ')')) {
      if (out.size() > kMaxRespelledBytes) fail(Fault::invalid, "its counts make it too large");
      const char next = take_one();
      has_alternatives_ |= next == '|' && groups.empty();
      if (next == '\\') {
        out += with_count(escape(false));
      } else if (next == '[') {
        out += with_count(character_class());
      } else if (next == '(') {
        groups.push_back(out.size());
        out += group();
      } else if (next == ')') {
        out.replace(groups.back(), std::string::npos, with_count(out.substr(groups.back()) + ')'));
        groups.pop_back();
      } else if (next == '.') {
        out += with_count(R"([^\n\r\x{2028}\x{2029}])");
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

  // A class, an escape or a group, and the count after it if that is too large for RE2.
  std::string with_count(std::string atom) {
    static const RE2 count(R"(\{([1-9]\d{0,8}|0)(,?)([1-9]\d{0,8})?\}\??)");
    re2::StringPiece after(rest_.data(), rest_.size());
    unsigned least = 0;
    std::string comma, upper;
    // The braces of \x{2000} hold a character's number.
    if (atom == "\\x" || !RE2::Consume(&after, count, &least, &comma, &upper)) return atom;
    std::optional<unsigned> most;
    if (comma.empty() || !upper.empty()) most = upper.empty() ? least : std::stoul(upper);
    const unsigned bound = most.value_or(least);
    if (bound <= kMaxCountInRe2 || bound < least || (comma.empty() && !upper.empty())) return atom;
    rest_.remove_prefix(rest_.size() - after.size());
    return repeated(atom, least, most);
  }

  std::string group() {
    if (take("?=") || take("?!") || take("?<=") || take("?<!")) refuse_looking_around();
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
      if (has_ascii_class_ && rest_.starts_with("&&")) {
        fail(Fault::invalid, "classes cannot be intersected with &&; list the characters");
      }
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
      static const RE2 low_half(R"(^\\u[dD][c-fC-F])");
      const re2::StringPiece after(rest_.data(), rest_.size());
      if ((point & 0xfc00) == 0xd800 && RE2::PartialMatch(after, low_half) && take("\\u")) {
        point = 0x10000 + ((point & 0x3ff) << 10) + (code_unit() & 0x3ff);
      }
      return fmt::format("\\x{{{:x}}}", point);
    }
    if ((letter == 'p' || letter == 'P') && take("{")) {
      std::string_view name = take_until("}");
      if (std::ranges::find(kAsciiClasses, name) != kAsciiClasses.end()) {
        has_ascii_class_ = true;
        const std::string set =
            fmt::format("[:{}{}:]", letter == 'P' ? "^" : "", spelling::lower_case(name));
        return in_class ? set : "[" + set + "]";
      }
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
  bool has_ascii_class_ = false;  // so it may be Java's, where && has a meaning
};

}  // namespace

Pattern::Pattern(std::string source) : source_(std::move(source)) {
  if (source_.size() > kMaxPatternBytes) {
    fail(Fault::invalid, "it is longer than {} bytes", kMaxPatternBytes);
  }
  Respeller text(source_);
  // RE2 cannot look ahead. At the start of the text, that is the same as a second expression.
  bool anchored = text.take("^");
  while (parts_.size() < kMaxLookaheads) {
    const bool must_match = text.take("(?=");
    if (!must_match && !text.take("(?!")) break;
    add("^(?:" + text.sequence() + ")", must_match);
    if (!text.take(")")) fail(Fault::invalid, "a closing ) is missing");
    if (text.take("*") || text.take("?") || text.take("+") || text.take("{")) {
      fail(Fault::invalid, "a lookahead cannot be repeated");
    }
    anchored |= text.take("^");
  }
  if (!parts_.empty() && !anchored) refuse_looking_around();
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
  if (expression->error_code() == RE2::ErrorPatternTooLarge) {
    fail(Fault::invalid, "it is too large; write + or * for a long count, and set \"maxLength\"");
  }
  if (expression->error_code() == RE2::ErrorRepeatSize) {
    fail(Fault::invalid,
         "a count must not run backwards, and after a plain character, or multiplied by those "
         "inside it, is at most {}",
         kMaxCountInRe2);
  }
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
