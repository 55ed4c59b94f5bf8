#include "analysis/samples.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/pattern.hpp"

namespace wg::analysis {
namespace {

constexpr std::size_t kLongestSample = 20'000;
constexpr std::size_t kUnbounded = std::numeric_limits<std::size_t>::max();

using Count = std::pair<std::size_t, std::size_t>;

// Such as {2}, {2,} or {2,8}.
std::optional<Count> take_count(re2::StringPiece& input) {
  static const RE2 kCount(R"(\{(\d{1,6})(?:(,)(\d{0,6}))?\})");
  std::size_t least = 0;
  std::string comma, most;
  if (!RE2::Consume(&input, kCount, &least, &comma, &most)) return std::nullopt;
  return Count(least, comma.empty() ? least : most.empty() ? kUnbounded : std::stoul(most));
}

// Writes one string that a regular expression is likely to match.
class PatternSampler {
 public:
  // `extra` is how often to repeat past the least. `pick` chooses characters and alternatives.
  PatternSampler(std::string_view pattern, std::size_t extra, std::size_t pick)
      : rest_(pattern), extra_(extra), pick_(pick) {}

  std::string alternatives(int depth = 0) {
    std::vector<std::string> options(1);
    while (!rest_.empty() && rest_.front() != ')' && depth < 32) {
      if (take("|")) {
        options.emplace_back();
        continue;
      }
      const std::string piece = atom(depth);
      for (std::size_t n = repeats(); n > 0 && options.back().size() < kLongestSample; --n) {
        options.back() += piece;
      }
    }
    return options[pick_ % options.size()];
  }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string atom(int depth) {
    if (take("^") || take("$") || take("\\b")) return "";
    if (take("(")) {
      const bool looks_ahead = take("?=") || take("?!");
      take("?:");
      const std::string inner = alternatives(depth + 1);
      take(")");
      return looks_ahead ? "" : inner;
    }
    static const RE2 kAtom(R"((?s)(\[(?:\\.|[^\]\\])*\]|\\[pP]\{\w*\}|\\.|.))");
    re2::StringPiece input(rest_.data(), rest_.size());
    std::string source(1, rest_.front());
    RE2::Consume(&input, kAtom, &source);
    rest_.remove_prefix(source.size());
    const bool is_class = source[0] == '[' || source[0] == '\\' || source == ".";
    return is_class ? character_of(source) : source;
  }

  [[nodiscard]] std::string character_of(const std::string& source) const {
    constexpr std::array<std::string_view, 4> kFavourites{"a1A", "zZ9", "0A", "-_.: "};
    std::string candidates(kFavourites[pick_ % kFavourites.size()]);
    for (char next = '~'; next >= ' '; --next) candidates += next;
    try {
      const schema::Pattern one(source);
      for (const char candidate : candidates) {
        if (one.matches({&candidate, 1})) return {candidate};
      }
    } catch (const Error&) {
      return "";  // such as a part of a longer escape
    }
    return "";
  }

  std::size_t repeats() {
    std::size_t least = 1;
    std::size_t most = 1;
    re2::StringPiece input(rest_.data(), rest_.size());
    if (const auto count = take_count(input)) {
      rest_ = {input.data(), input.size()};
      least = count->first;
      most = count->second == kUnbounded ? least + 300 : count->second;
    } else if (take("?")) {
      least = 0;
    } else if (const bool star = take("*"); star || take("+")) {
      least = star ? 0 : 1;
      most = 300;
    } else {
      return 1;
    }
    take("?");
    return std::min(least + extra_, most);
  }

  std::string_view rest_;
  std::size_t extra_;
  std::size_t pick_;
};

// The pattern without its counts, which are added to `counts`.
std::string without_counts(const std::string& pattern, std::vector<Count>& counts) {
  static const RE2 kPiece(R"((?s)(\\[pPux]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|.))");
  std::string rest;
  re2::StringPiece input(pattern);
  for (std::string piece; !input.empty(); rest += piece) {
    if (const auto count = take_count(input)) {
      counts.push_back(*count);
      piece = "{}";
    } else if (!RE2::Consume(&input, kPiece, &piece)) {
      return pattern;
    }
  }
  return rest;
}

}  // namespace

bool only_repeats_less(const std::string& narrow, const std::string& wide) {
  std::vector<Count> inner, outer;
  // Inside a negative lookahead, less is more.
  return narrow.find("(?!") == std::string::npos &&
         without_counts(narrow, inner) == without_counts(wide, outer) &&
         std::equal(inner.begin(), inner.end(), outer.begin(), outer.end(),
                    [](Count a, Count b) { return a.first >= b.first && a.second <= b.second; });
}

std::vector<std::string> sample_matches(const std::string& pattern) {
  std::vector<std::string> samples;
  for (const std::size_t extra : {std::size_t{2}, std::size_t{0}, kLongestSample}) {
    for (std::size_t pick = 0; pick < (extra == 2 ? 4 : 1); ++pick) {
      samples.push_back(PatternSampler(pattern, extra, pick).alternatives());
    }
  }
  return samples;
}

std::vector<std::string> sample_texts(const schema::Shape& shape) {
  std::vector<std::string> samples;
  if (shape.format != nullptr && !shape.format->example.empty()) {
    // A rule may well test for the very domain of the example, so some differ at each end.
    const std::string example(shape.format->example);
    samples = {example, "a" + example.substr(1), example.substr(0, example.size() - 1) + "a"};
  }
  for (const auto& pattern : shape.patterns) {
    const std::vector<std::string> more = sample_matches(pattern->source());
    samples.insert(samples.end(), more.begin(), more.end());
  }
  if (!shape.text_ranges.empty()) samples.emplace_back("1");
  const std::string likely = samples.empty() ? "" : samples.front();
  for (const std::size_t length : {shape.length.min, shape.length.max.value_or(0),
                                   shape.length.max ? *shape.length.max + 1 : 0}) {
    if (length > kLongestSample) continue;
    samples.push_back(likely);
    samples.back().resize(length, likely.empty() ? 'a' : likely.back());
    if (!is_utf8(samples.back())) samples.pop_back();
  }
  return samples;
}

}  // namespace wg::analysis
