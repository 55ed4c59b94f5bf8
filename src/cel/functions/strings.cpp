#include <utf8proc.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "cel/functions/table.hpp"

// The functions of CEL and of cel-go's strings extension. Positions count code points.
namespace wg::cel {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

Value string_result(std::string_view text) { return {Kind::string, text}; }
Value bad_position() { return failure("a position in a string is out of range"); }

// The byte at which a position starts. The end is a position too.
std::size_t byte_of(std::string_view text, std::int64_t position) {
  std::size_t at = 0;
  for (; position > 0 && at < text.size(); --position) at = next_character(text, at);
  return position == 0 ? at : kNowhere;
}

// memmem takes linear time, where string_view::find can take the product of the sizes.
std::size_t find_part(std::string_view text, std::string_view part, std::size_t from) {
  if (part.empty()) return from;
  if (part.size() > text.size() - from) return kNowhere;
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
}

Value position_result(std::string_view text, std::size_t at) {
  return at == kNowhere ? Value(std::int64_t{-1})
                        : count_result(count_code_points(text.substr(0, at)));
}

// The optional count that follows `required` arguments. A negative one is no bound.
std::size_t bound_after(const Call& call, std::size_t required) {
  const bool bounded = call.size() > required && call[required].clamped() >= 0;
  return bounded ? call[required].clamped() : std::numeric_limits<std::size_t>::max();
}

Value size_of(const Call& call) {
  const Value& value = call[0];
  if (value.kind == Kind::string) return count_result(count_code_points(value.text));
  return count_result(value.kind == Kind::bytes ? value.text.size() : count_items(value));
}

Value contains(const Call& call) {
  return Value(find_part(call[0].text, call[1].text, 0) != kNowhere);
}
Value starts_with(const Call& call) { return Value(call[0].text.starts_with(call[1].text)); }
Value ends_with(const Call& call) { return Value(call[0].text.ends_with(call[1].text)); }

Value char_at(const Call& call) {
  const std::string_view text = call[0].text;
  const std::size_t at = byte_of(text, call[1].clamped());
  if (at == kNowhere) return bad_position();
  return string_result(text.substr(at, next_character(text, at) - at));
}

Value substring(const Call& call) {
  const std::string_view text = call[0].text;
  const std::size_t begin = byte_of(text, call[1].clamped());
  const std::size_t end = call.size() > 2 ? byte_of(text, call[2].clamped()) : text.size();
  if (end == kNowhere || begin > end) return bad_position();
  return string_result(text.substr(begin, end - begin));
}

Value index_of(const Call& call) {
  const std::string_view text = call[0].text;
  const std::size_t from = call.size() > 2 ? byte_of(text, call[2].clamped()) : 0;
  if (from == kNowhere) return bad_position();
  return position_result(text, find_part(text, call[1].text, from));
}

Value last_index_of(const Call& call) {
  const std::string_view text = call[0].text;
  const std::size_t from = call.size() > 2 ? byte_of(text, call[2].clamped()) : text.size();
  if (from == kNowhere) return bad_position();
  if (!call.context.spend_bytes(from * (4 + call[1].text.size() / 16))) return out_of_steps();
  return position_result(text, text.rfind(call[1].text, from));
}

template <char kFrom, char kTo>
Value change_case(const Call& call) {
  const std::string_view text = call[0].text;
  char* changed = call.context.allocate(text.size());
  if (changed == nullptr) return out_of_steps();
  std::transform(text.begin(), text.end(), changed, [](char c) {
    return c >= kFrom && c < kFrom + 26 ? static_cast<char>(c - kFrom + kTo) : c;
  });
  return string_result({changed, text.size()});
}

// Unicode's White_Space.
bool is_blank(std::string_view character) {
  std::int32_t code = 0;
  utf8proc_iterate(unsigned_data(character), static_cast<std::ptrdiff_t>(character.size()), &code);
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

Value trim(const Call& call) {
  const std::string_view text = call[0].text;
  if (!call.context.spend(text.size() / 2)) return out_of_steps();
  std::size_t begin = kNowhere;
  std::size_t end = 0;
  for (std::size_t at = 0; at < text.size(); at = next_character(text, at)) {
    if (is_blank(text.substr(at))) continue;
    begin = std::min(begin, at);
    end = next_character(text, at);
  }
  return string_result(begin == kNowhere ? "" : text.substr(begin, end - begin));
}

// Calls `take` on at most `bound` pieces of `text`, cut at `mark`, or between characters if that
// is empty. Stops when `take` returns false.
template <typename Take>
void each_piece(std::string_view text, std::string_view mark, std::size_t bound, Take take) {
  if (bound == 0 || (text.empty() && mark.empty())) return;
  std::size_t at = 0;
  for (; bound > 1; --bound) {
    const std::size_t cut = mark.empty() ? next_character(text, at) : find_part(text, mark, at);
    if (cut >= text.size()) break;
    if (!take(text.substr(at, cut - at))) return;
    at = cut + mark.size();
  }
  take(text.substr(at));
}

Value split(const Call& call) {
  std::size_t count = 0;
  each_piece(call[0].text, call[1].text, bound_after(call, 2), [&](std::string_view) {
    ++count;
    return call.context.spend(2);
  });
  Value* items = call.context.allocate_values(count);
  if (items == nullptr) return out_of_steps();
  Value* next = items;
  each_piece(call[0].text, call[1].text, count, [&](std::string_view piece) {
    new (next++) Value(string_result(piece));
    return true;
  });
  return {Kind::list, Value::Items{items, count}};
}

// A string that is paid for as it grows.
class TextBuilder {
 public:
  explicit TextBuilder(Context& context) : context_(context) {}
  bool add(std::string_view part) {
    if (!context_.spend(1 + part.size() / 16)) return false;
    text_ += part;
    return true;
  }
  Value finish() { return context_.keep(Kind::string, text_); }

 private:
  Context& context_;
  std::string text_;
};

Value replace(const Call& call) {
  const std::string_view text = call[0].text;
  const std::string_view old = call[1].text;
  TextBuilder result(call.context);
  std::size_t copied = 0;
  std::size_t from = 0;
  for (std::size_t left = bound_after(call, 3); left > 0 && from <= text.size(); --left) {
    const std::size_t at = find_part(text, old, from);
    if (at == kNowhere) break;
    if (!result.add(text.substr(copied, at - copied)) || !result.add(call[2].text)) break;
    copied = at + old.size();
    from = old.empty() ? next_character(text, at) : copied;
  }
  result.add(text.substr(copied));
  return result.finish();
}

Value join(const Call& call) {
  TextBuilder result(call.context);
  for (std::size_t i = 0; i < count_items(call[0]); ++i) {
    const Value item = item_at(call[0], i);
    if (item.failed()) return item;
    if (i > 0 && call.size() > 1) result.add(call[1].text);
    if (!result.add(item.text)) break;
  }
  return result.finish();
}

}  // namespace

void add_string_functions(std::vector<Function>& table) {
  const Type text = Type::string();
  const Type texts = Type::list(text);
  const Type number = Type::integer();
  const Type any = Type::opaque();
  for (const Type& sized : {text, Type(Kind::bytes), Type::list(any), Type::map(any)}) {
    table.push_back({"size", Style::either, {sized}, number, size_of});
  }
  const auto add = [&table](std::string_view name, std::vector<Type> parameters, const Type& result,
                            Value (*apply)(const Call&), bool last_is_optional = false) {
    table.push_back({name, Style::method, parameters, result, apply});
    parameters.pop_back();
    if (last_is_optional) table.push_back({name, Style::method, parameters, result, apply});
  };
  add("contains", {text, text}, Type::boolean(), contains);
  add("startsWith", {text, text}, Type::boolean(), starts_with);
  add("endsWith", {text, text}, Type::boolean(), ends_with);
  add("charAt", {text, number}, text, char_at);
  add("lowerAscii", {text}, text, change_case<'A', 'a'>);
  add("upperAscii", {text}, text, change_case<'a', 'A'>);
  add("trim", {text}, text, trim);
  add("substring", {text, number, number}, text, substring, true);
  add("indexOf", {text, text, number}, number, index_of, true);
  add("lastIndexOf", {text, text, number}, number, last_index_of, true);
  add("replace", {text, text, text, number}, text, replace, true);
  add("split", {text, text, number}, texts, split, true);
  add("join", {texts, text}, text, join, true);
}

}  // namespace wg::cel
