#include "store/compact.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/bytes.hpp"
#include "base/error.hpp"

// The form is its version, and then codes. A byte from 0x20 to 0x7F stands for itself. One from
// 0x80 stands for a phrase. The rest are those of `Code`.
namespace wg::store {
namespace {

constexpr char kCompactVersion = 1;

// Each but `time` is followed by a count in LEB128, and then by its bytes.
enum class Code : char {
  raw = 1,     // so many bytes, as they are
  hex = 2,     // so many bytes, in lower-case hex
  base64 = 3,  // so many characters of base64url, at six bits each
  nested = 4,  // so many bytes of codes, whose text is in base64url
  time = 5,    // the twenty digits of kTimeShape, at four bits each
};

constexpr std::string_view kTimeShape = "0000-00-00T00:00:00.000000Z";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::size_t kShortestRun = 20;  // of hex or base64url that is packed

// A phrase's place is its stored code, so this list can only grow, to 128. Punctuation comes first,
// the longest first.
constexpr std::size_t kPunctuation = 12;
// clang-format off
constexpr auto kPhrases = std::to_array<std::string_view>({
    R"("}],")", R"(":[{")", R"(":{")", R"(":[")", R"("},")", R"(":")", R"(",")", R"(},")",
    R"(":)", R"(,")", R"({")", R"("})",
    "Ed25519", "ES256", "action", "after", "agent", "alg", "approval", "approvals", "approve",
    "approver", "args", "asked", "assertion", "aud", "capability", "claim", "claimed_key",
    "closure", "code", "count", "deadline", "decision", "decline", "declined", "denied", "done",
    "duplicate", "duplicate_of", "envelope", "evaluator", "evidence", "execute", "executor",
    "executor_key", "exp", "expired", "facts", "failed", "false", "gate", "host", "iat", "id",
    "index", "intent", "iss", "jti", "jwt", "key", "kid", "limit", "messages", "needs_approval",
    "note", "now", "null", "outcome", "passkey", "policy", "prev", "public", "queued", "read",
    "reasons", "receipt", "record", "refusals", "rejected", "replayed", "req_", "request",
    "resource", "result", "resumed", "revision", "roles", "rule", "running", "salt", "sealed",
    "since", "size", "state", "statement", "status", "sub", "subject", "summary", "time", "totals",
    "true", "typ", "type", "user", "waiting", "writgate-approval", "writgate-claim",
    "writgate-receipt", "writgate-request"});
// clang-format on
static_assert(kPhrases.size() <= 128);

constexpr unsigned char kNoDigit = 0xFF;
constexpr auto digit_values(std::string_view digits) {
  std::array<unsigned char, 256> values{};
  values.fill(kNoDigit);
  for (std::size_t i = 0; i < digits.size(); ++i) values[digits[i]] = i;
  return values;
}
constexpr auto kHexValues = digit_values(kHexDigits);
constexpr auto kBase64Values = digit_values(kBase64Digits);
unsigned hex_value(char c) { return kHexValues[static_cast<unsigned char>(c)]; }
unsigned base64_value(char c) { return kBase64Values[static_cast<unsigned char>(c)]; }
bool is_plain(char c) { return static_cast<signed char>(c) >= 0x20; }

// The words' codes, in an open-addressed hash table.
constexpr std::size_t kWordSlots = 1024;
constexpr std::size_t word_slot(std::string_view word) {
  return (word.size() * 97 + word.front() * std::size_t{31} + word.back()) % kWordSlots;
}
constexpr auto kWordCodes = [] {
  std::array<unsigned char, kWordSlots> codes{};
  for (std::size_t i = kPunctuation; i < kPhrases.size(); ++i) {
    std::size_t slot = word_slot(kPhrases[i]);
    while (codes[slot] != 0) slot = (slot + 1) % kWordSlots;
    codes[slot] = 0x80 + i;
  }
  return codes;
}();

bool is_time(std::string_view text) {
  return text.size() >= kTimeShape.size() &&
         std::equal(kTimeShape.begin(), kTimeShape.end(), text.begin(), [](char shape, char c) {
           return shape == '0' ? hex_value(c) < 10 : c == shape;
         });
}

class Compactor {
 public:
  Compactor(std::string& out, bool is_nested) : out_(out), is_nested_(is_nested) {}

  void put(std::string_view text) {
    while (!text.empty()) {
      const auto run = [&](auto&& belongs) {
        return text.substr(0, std::find_if_not(text.begin(), text.end(), belongs) - text.begin());
      };
      std::size_t taken = 0;
      if (is_time(text)) {
        taken = put_time(text);
      } else if (base64_value(text[0]) != kNoDigit) {
        taken = put_word(run([](char c) { return base64_value(c) != kNoDigit; }));
      } else if (is_plain(text[0])) {
        taken = put_punctuation(text);
      } else {
        taken = put_counted(Code::raw, run([](char c) { return !is_plain(c) || c == ' '; }));
      }
      text.remove_prefix(taken);
    }
  }

 private:
  void put_code(Code code, std::size_t count) {
    out_ += static_cast<char>(code);
    for (; count >= 0x80; count >>= 7) out_ += static_cast<char>(count | 0x80);
    out_ += static_cast<char>(count);
  }

  char* room(std::size_t size) {
    out_.resize(out_.size() + size);
    return &out_[out_.size() - size];
  }

  // These return how much of their argument they took.
  std::size_t put_counted(Code code, std::string_view bytes) {
    put_code(code, bytes.size());
    out_ += bytes;
    return bytes.size();
  }

  std::size_t put_punctuation(std::string_view text) {
    for (std::size_t i = 0; i < kPunctuation; ++i) {
      if (same_text(kPhrases[i], text.substr(0, kPhrases[i].size()))) {
        out_ += static_cast<char>(0x80 + i);
        return kPhrases[i].size();
      }
    }
    out_ += text[0];
    return 1;
  }

  std::size_t put_time(std::string_view text) {
    out_ += static_cast<char>(Code::time);
    for (std::size_t at = 0; at + 1 < kTimeShape.size(); at += 2) {
      if (kTimeShape[at] != '0') ++at;
      out_ += static_cast<char>(hex_value(text[at]) << 4 | hex_value(text[at + 1]));
    }
    return kTimeShape.size();
  }

  std::size_t put_word(std::string_view word) {
    if (word.size() < kShortestRun) {
      put_short_word(word);
    } else if (!put_hex(word) && !put_nested(word)) {
      put_base64(word);
    }
    return word.size();
  }

  void put_short_word(std::string_view word) {
    for (std::size_t slot = word_slot(word); kWordCodes[slot] != 0;
         slot = (slot + 1) % kWordSlots) {
      if (same_text(kPhrases[kWordCodes[slot] - 0x80], word)) {
        out_ += static_cast<char>(kWordCodes[slot]);
        return;
      }
    }
    out_ += word;
  }

  // Takes a word that ends in a long run of hex, as "req_" and a digest do.
  bool put_hex(std::string_view word) {
    std::size_t digits = 0;
    while (digits < word.size() && hex_value(word[word.size() - 1 - digits]) != kNoDigit) ++digits;
    digits -= digits % 2;
    if (digits < kShortestRun) return false;
    if (digits < word.size()) put_word(word.substr(0, word.size() - digits));
    put_code(Code::hex, digits / 2);
    char* next = room(digits / 2);
    for (std::size_t at = word.size() - digits; at < word.size(); at += 2) {
      *next++ = static_cast<char>(hex_value(word[at]) << 4 | hex_value(word[at + 1]));
    }
    return true;
  }

  bool put_nested(std::string_view word) {
    if (is_nested_ || !word.starts_with("eyJ")) return false;  // {" and a letter
    const auto text = from_base64url(word);
    if (!text) return false;
    std::string codes;
    codes.reserve(text->size());
    Compactor(codes, true).put(*text);
    put_counted(Code::nested, codes);
    return true;
  }

  void put_base64(std::string_view word) {
    put_code(Code::base64, word.size());
    char* next = room((word.size() * 6 + 7) / 8);
    unsigned bits = 0;
    unsigned count = 0;
    for (const char c : word) {
      bits = bits << 6 | base64_value(c);
      count += 6;
      if (count >= 8) *next++ = static_cast<char>(bits >> (count -= 8));
    }
    if (count > 0) *next = static_cast<char>(bits << (8 - count));
  }

  std::string& out_;
  const bool is_nested_;
};

[[noreturn]] void fail_compact() {
  fail(Fault::store, "a record of the store is damaged: its stored form cannot be read");
}

// Writes over `out` from its start, so that a buffer in steady use is never filled twice.
class Expander {
 public:
  Expander(std::string_view codes, std::string& out, bool is_nested)
      : codes_(codes), out_(out), is_nested_(is_nested) {}

  std::string_view run() {
    while (!codes_.empty()) {
      const char code = take(1)[0];
      const std::size_t phrase = static_cast<unsigned char>(code) - 0x80;
      if (is_plain(code)) {
        *room(1) = code;
      } else if (phrase < kPhrases.size()) {
        append(kPhrases[phrase]);
      } else {
        expand_code(static_cast<Code>(code));
      }
    }
    return {out_.data(), size_};
  }

 private:
  void expand_code(Code code) {
    switch (code) {
      case Code::raw:
        return append(take(take_count()));
      case Code::hex:
        return append_hex(take(take_count()));
      case Code::base64:
        return append_base64(take_count());
      case Code::time:
        return append_time(take(10));
      case Code::nested:
        if (is_nested_) break;
        std::string text;
        return append(to_base64url(Expander(take(take_count()), text, true).run()));
    }
    fail_compact();
  }

  std::string_view take(std::size_t size) {
    if (size > codes_.size()) fail_compact();
    const std::string_view bytes(codes_.data(), size);
    codes_.remove_prefix(size);
    return bytes;
  }

  std::size_t take_count() {
    std::size_t count = 0;
    for (int shift = 0; shift < 35; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      count |= std::size_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return count;
    }
    fail_compact();
  }

  char* room(std::size_t size) {
    size_ += size;
    if (size_ > out_.size()) out_.resize(size_ + 3 * codes_.size());
    return &out_[size_ - size];
  }

  void append(std::string_view text) { text.copy(room(text.size()), text.size()); }

  void append_hex(std::string_view bytes) {
    char* next = room(bytes.size() * 2);
    for (const unsigned char byte : bytes) {
      *next++ = kHexDigits[byte >> 4];
      *next++ = kHexDigits[byte & 15];
    }
  }

  void append_time(std::string_view digits) {
    char* text = room(kTimeShape.size());
    kTimeShape.copy(text, kTimeShape.size());
    for (const unsigned char byte : digits) {
      if (*text != '0') ++text;
      *text++ = kHexDigits[byte >> 4];
      *text++ = kHexDigits[byte & 15];
    }
  }

  void append_base64(std::size_t size) {
    const unsigned char* byte = unsigned_data(take((size * 6 + 7) / 8));
    char* next = room(size);
    for (; size >= 4; size -= 4, byte += 3) {
      const unsigned bits = byte[0] << 16 | byte[1] << 8 | byte[2];
      for (int shift = 18; shift >= 0; shift -= 6) *next++ = kBase64Digits[bits >> shift & 63];
    }
    unsigned bits = 0;
    for (std::size_t i = 0; i < size; ++i) {
      bits = bits << 8 | byte[i];
      next[i] = kBase64Digits[bits >> (2 * i + 2) & 63];
    }
  }

  std::string_view codes_;
  std::string& out_;
  std::size_t size_ = 0;
  const bool is_nested_;
};

}  // namespace

std::string compact(std::string_view text) {
  std::string stored(1, kCompactVersion);
  stored.reserve(text.size());
  Compactor(stored, false).put(text);
  return stored;
}

std::string_view expand(std::string_view stored, std::string& buffer) {
  if (stored.empty() || is_plain(stored[0])) return stored;
  if (stored[0] != kCompactVersion) fail_compact();
  return Expander(stored.substr(1), buffer, false).run();
}

std::string expand(std::string_view stored) {
  std::string buffer;
  return std::string(expand(stored, buffer));
}

}  // namespace wg::store
