#include "json/lenient.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::json {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";
// Past this many bytes of paths, one repair of the whole value stands for the rest.
constexpr std::size_t kMaxRepairBytes = 16 << 20;

struct NotJson {};

class LenientReader {
 public:
  LenientReader(std::string_view text, const ParseOptions& options, std::vector<Repair>* repairs)
      : rest_(text), options_(options), repairs_(repairs) {}

  Value run() {
    take("\xef\xbb\xbf");
    Value whole = value();
    skip_space();
    if (!rest_.empty()) throw NotJson{};
    return whole;
  }

 private:
  void note(std::string_view cause) {
    if (repairs_ == nullptr || noted_bytes_ > kMaxRepairBytes) return;
    noted_bytes_ += sizeof(Repair);
    for (const std::string& step : path_) noted_bytes_ += sizeof(std::string) + step.size();
    repairs_->push_back(noted_bytes_ > kMaxRepairBytes
                            ? Repair{{}, "has too many places that are not valid JSON"}
                            : Repair{path_, cause});
  }

  std::string_view advance(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool take(std::string_view prefix) {
    return rest_.starts_with(prefix) && !advance(prefix.size()).empty();
  }
  void skip_space() { advance(rest_.find_first_not_of(" \t\r\n")); }
  bool token(std::string_view word) {
    skip_space();
    return take(word);
  }
  void expect(std::string_view word) {
    if (!token(word)) throw NotJson{};
  }

  Value value() {
    if (token("\"")) {
      bool repaired = false;
      std::string text = string(repaired);
      if (repaired) note("holds half of a surrogate pair or invalid UTF-8");
      return text;
    }
    if (rest_.starts_with('[') || rest_.starts_with('{')) {
      if (path_.size() >= options_.max_depth) return container_as_text();
      return advance(1) == "[" ? array() : object();
    }
    if (take("null")) return nullptr;
    if (take("true")) return true;
    if (take("false")) return false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!take(word)) continue;
      note("is NaN or infinite");
      return word;
    }
    return number();
  }

  Value number() {
    const char* first = rest_.data();
    const auto digits = [this] {
      if (advance(rest_.find_first_not_of("0123456789")).empty()) throw NotJson{};
    };
    take("-");
    if (!take("0")) digits();
    if (take(".")) digits();
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      digits();
    }
    const std::string_view text(first, rest_.data());
    const auto exact = Decimal::parse(text);
    if (exact && (!options_.portable_numbers || exact->is_portable())) return *exact;
    note("has too many digits or is out of range");
    return text;
  }

  Value array() {
    Array items;
    if (token("]")) return items;
    do {
      path_.push_back(std::to_string(items.size()));
      items.push_back(value());
      path_.pop_back();
    } while (token(","));
    expect("]");
    return items;
  }

  Value object() {
    if (token("}")) return Object();
    std::map<std::string, Value> named;
    do {
      expect("\"");
      bool repaired = false;
      path_.push_back(string(repaired));
      if (repaired) note("has a name that holds half of a surrogate pair or invalid UTF-8");
      expect(":");
      Value member = value();
      if (!named.insert_or_assign(path_.back(), std::move(member)).second) note("appears twice");
      path_.pop_back();
    } while (token(","));
    expect("}");
    std::vector<Member> members;
    members.reserve(named.size());
    for (auto& [name, member] : named) members.push_back({name, std::move(member)});
    return Object(std::move(members));
  }

  Value container_as_text() {
    const char* first = rest_.data();
    std::size_t depth = 0;
    do {
      advance(rest_.find_first_of("[]{}\""));
      const std::string_view mark = advance(1);
      if (mark.empty()) throw NotJson{};
      if (bool repaired = false; mark == "\"") {
        string(repaired);
      } else {
        mark == "[" || mark == "{" ? ++depth : --depth;
      }
    } while (depth > 0);
    note("is nested too deeply");
    return repair_utf8({first, rest_.data()});
  }

  // After the opening quote.
  std::string string(bool& repaired) {
    std::string bytes;
    while (true) {
      bytes += advance(rest_.find_first_of("\"\\"));
      if (take("\"")) break;
      if (!take("\\") || rest_.empty()) throw NotJson{};
      if (take("u")) {
        append_escaped_point(bytes);
        continue;
      }
      const std::size_t at = std::string_view("\"\\/bfnrt").find(advance(1));
      if (at == std::string_view::npos) throw NotJson{};
      bytes += "\"\\/\b\f\n\r\t"[at];
    }
    repaired = !is_utf8(bytes);
    return repaired ? repair_utf8(bytes) : bytes;
  }

  // Half a pair is encoded like any other point, which makes the text invalid UTF-8.
  void append_escaped_point(std::string& bytes) {
    unsigned point = code_unit();
    if (const std::string_view before = rest_; (point & 0xfc00) == 0xd800 && take("\\u")) {
      if (const unsigned low = code_unit(); (low & 0xfc00) == 0xdc00) {
        point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
      } else {
        rest_ = before;
      }
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(point), encoded.data());
    bytes.append(encoded.begin(), encoded.begin() + size);
  }

  unsigned code_unit() {
    const std::string_view digits = advance(4);
    unsigned unit = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (end - digits.data() != 4) throw NotJson{};
    return unit;
  }

  std::string_view rest_;
  const ParseOptions& options_;
  std::vector<Repair>* repairs_;
  std::vector<std::string> path_;
  std::size_t noted_bytes_ = 0;
};

}  // namespace

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto* data = unsigned_data(bytes);
    utf8proc_int32_t point = 0;
    auto size = utf8proc_iterate(data, static_cast<utf8proc_ssize_t>(bytes.size()), &point);
    if (size > 0) {
      text += bytes.substr(0, static_cast<std::size_t>(size));
    } else {
      text += kReplacement;
      // The bytes that continue a broken character belong to it.
      const auto most = std::min<std::ptrdiff_t>(std::ssize(bytes), data[0] >= 0xe0 ? 3 : 1);
      for (size = 1; size < most && (data[size] & 0xc0) == 0x80;) ++size;
    }
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return text;
}

Value parse_lenient(std::string_view text, std::string_view what, const ParseOptions& options,
                    std::vector<Repair>* repairs) {
  try {
    return parse(text, what, options);
  } catch (const Error& strict) {
    try {
      return LenientReader(text, options, repairs).run();
    } catch (const NotJson&) {
      throw Error(strict);
    }
  }
}

}  // namespace wg::json
