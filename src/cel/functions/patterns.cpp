#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

std::shared_ptr<const void> compile_pattern(std::string_view text, std::string& problem) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(1 << 20);
  auto pattern = std::make_shared<RE2>(re2::StringPiece(text.data(), text.size()), options);
  if (pattern->ok()) return pattern;
  problem = fmt::format("this is not an RE2 pattern: {}", quote(pattern->error()));
  return nullptr;
}

// Calls `use` with the call's pattern, which is compiled here unless it is a constant.
template <Value (*kUse)(const Call& call, const RE2& pattern)>
Value with_pattern(const Call& call) {
  const auto* pattern = static_cast<const RE2*>(call.node.prepared.get());
  std::shared_ptr<const void> compiled;
  if (pattern == nullptr) {
    // A few bytes of pattern can name a large class or repeat, so compiling is dear.
    if (!call.context.spend(1000 + 200 * call[1].text.size())) return out_of_steps();
    std::string problem;
    compiled = compile_pattern(call[1].text, problem);
    pattern = static_cast<const RE2*>(compiled.get());
    if (!call.context.spend(compiled ? 8 * pattern->ProgramSize() : 500'000)) return out_of_steps();
    if (!compiled) return failure("a string is not an RE2 pattern");
  }
  return kUse(call, *pattern);
}

// At worst, RE2 runs each instruction on each byte.
bool pay_for_search(const Call& call, const RE2& pattern, std::size_t from) {
  return call.context.spend_bytes((call[0].text.size() - from + 16) * pattern.ProgramSize());
}

Value matches(const Call& call, const RE2& pattern) {
  if (!pay_for_search(call, pattern, 0)) return out_of_steps();
  const std::string_view text = call[0].text;
  return Value(RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), pattern));
}

// The first match that starts at or after the byte `from`, as an optional.
Value next_match(const Call& call, const RE2& pattern, std::size_t from) {
  if (!pay_for_search(call, pattern, from)) return out_of_steps();
  const re2::StringPiece text(call[0].text.data(), call[0].text.size());
  re2::StringPiece found;
  if (!pattern.Match(text, from, text.size(), RE2::UNANCHORED, &found, 1)) return no_value();
  const std::string_view match(found.data(), found.size());
  return is_utf8(match) ? Value(Kind::string, match) : failure("a match splits a character");
}

Value find_first(const Call& call, const RE2& pattern) {
  const Value match = next_match(call, pattern, 0);
  return has_value(match) ? match : Value(Kind::string, std::string_view(""));
}

// As in Go, an empty match that touches the one before it is left out.
Value find_all(const Call& call, const RE2& pattern) {
  const std::string_view text = call[0].text;
  const auto most = static_cast<std::size_t>(call.size() > 2 ? call[2].clamped() : -1);
  std::vector<Value> found;
  std::size_t last_end = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size() && found.size() < most;) {
    const Value match = next_match(call, pattern, from);
    if (match.failed()) return match;
    if (!has_value(match)) break;
    const auto end = static_cast<std::size_t>(match.text.data() - text.data()) + match.text.size();
    // RE2 works on bytes, so \B also matches inside a character.
    const bool inside = end < text.size() && (text[end] & 0xc0) == 0x80;
    if (end != last_end && !inside) found.push_back(match);
    last_end = end;
    from = match.text.empty() ? next_character(text, end) : end;
  }
  return make_list(found, call.context);
}

}  // namespace

void add_pattern_functions(std::vector<Function>& table) {
  const Type text = Type::string();
  const Type texts = Type::list(text);
  table.insert(
      table.end(),
      {
          {"matches",
           Style::either,
           {text, text},
           Type::boolean(),
           with_pattern<matches>,
           compile_pattern},
          {"find", Style::method, {text, text}, text, with_pattern<find_first>, compile_pattern},
          {"findAll", Style::method, {text, text}, texts, with_pattern<find_all>, compile_pattern},
          {"findAll",
           Style::method,
           {text, text, Type::integer()},
           texts,
           with_pattern<find_all>,
           compile_pattern},
      });
}

}  // namespace wg::cel
