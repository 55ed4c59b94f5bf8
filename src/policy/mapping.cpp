#include "policy/mapping.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace wg::policy {
namespace {

std::string_view kind_in_yaml(json::Kind kind) {
  static const Words kNames{"empty", "true or false", "a number", "text", "a list", "a mapping"};
  return kNames[static_cast<std::size_t>(kind)];
}

// Such as `the number 1.10`.
std::string what_it_is(const Node& node) {
  if (node.is(json::Kind::number)) return "the number " + node.text;
  if (node.is(json::Kind::string)) return "the text " + quote(node.text, 40);
  return node.is(json::Kind::boolean) ? node.text : std::string(kind_in_yaml(node.kind));
}

}  // namespace

std::string hint(std::string_view word, const Words& known) {
  const std::string near = suggestion(word, known);
  return near.empty() ? fmt::format("; the choices are {}", fmt::join(known, ", ")) : near;
}

bool expect(Source& source, const Node& node, json::Kind kind, std::string_view what) {
  if (node.broken) return false;
  if (node.is(kind)) return true;
  const bool scalar = node.is(json::Kind::number) || node.is(json::Kind::boolean);
  std::string_view cure;
  if (kind == json::Kind::string && scalar) cure = "; put it in quotes";
  if (kind == json::Kind::array && node.is(json::Kind::string)) cure = "; put it in [brackets]";
  source.error(node.offset, fmt::format("{} must be {}, not {}{}", what, kind_in_yaml(kind),
                                        what_it_is(node), cure));
  return false;
}

bool expect_name(Source& source, const Node& node, std::string_view what) {
  constexpr std::size_t kLongestName = 64;
  constexpr std::string_view kAlphabet =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:";
  if (!expect(source, node, json::Kind::string, what)) return false;
  const std::string& name = node.text;
  if (!name.empty() && name.size() <= kLongestName && name.find_first_of("_-.:") != 0 &&
      name.find_first_not_of(kAlphabet) == std::string::npos) {
    return true;
  }
  source.error(node.offset,
               fmt::format("{} is not a name: use up to {} ASCII letters, digits and _ - . : and "
                           "start with a letter or digit",
                           quote(name), kLongestName));
  return false;
}

Mapping::Mapping(Source& source, const Node& node, std::string_view what, const Words& keys,
                 const Node* label)
    : source_(source),
      node_(node),
      what_(what),
      offset_(label != nullptr ? label->offset : node.offset) {
  expect(source, node, json::Kind::object, what);
  for (const Entry& entry : node.entries) {
    const std::string& key = entry.key->text;
    if (is_among(key, keys)) continue;
    unknown_.emplace_back(key);
    // In {message: a, b} the comma ends the text, and what follows is read as a key.
    const bool bare = entry.value->is(json::Kind::null) && source.text()[node.offset] == '{';
    source.error(entry.key->offset,
                 fmt::format("{} has no key {}{}", what, quote(key),
                             bare ? "; put text that holds a comma in quotes" : hint(key, keys)));
  }
}

bool Mapping::meant(std::string_view key) const {
  return has(key) || !node_.is(json::Kind::object) ||
         std::any_of(unknown_.begin(), unknown_.end(),
                     [&](std::string_view word) { return !suggestion(word, {key}).empty(); });
}

void Mapping::require(const Words& keys) const {
  for (const std::string_view key : keys) {
    if (!meant(key)) source_.error(offset_, fmt::format("{} needs \"{}\"", what_, key));
  }
}

void Mapping::error(std::string_view key, std::string message) const {
  const Entry* entry = node_.entry(key);
  source_.error(entry != nullptr ? entry->key->offset : offset_, std::move(message));
}

const Node* Mapping::find(std::string_view key) const {
  const Node* value = node_.find(key);
  return value != nullptr && !value->broken ? value : nullptr;
}

const Node* Mapping::find(std::string_view key, json::Kind kind) const {
  const Node* value = find(key);
  if (value == nullptr || value->is(kind)) return value;
  expect(source_, *value, kind, quote(key));
  return nullptr;
}

std::string Mapping::text(std::string_view key, std::size_t max_bytes) const {
  const Node* value = find(key, json::Kind::string);
  if (value == nullptr) return {};
  // A block scalar ends with a line end that its author did not mean.
  std::string trimmed(trim_saved_text(value->text));
  if (trimmed.empty()) error(key, fmt::format("\"{}\" cannot be blank", key));
  if (trimmed.size() > max_bytes) {
    error(key, fmt::format("\"{}\" is longer than {} bytes", key, max_bytes));
  }
  return trimmed;
}

std::string Mapping::name(std::string_view key) const {
  const Node* value = find(key);
  return value != nullptr && expect_name(source_, *value, quote(key)) ? value->text : "";
}

bool Mapping::flag(std::string_view key) const {
  const Node* value = find(key, json::Kind::boolean);
  return value != nullptr && value->is_true();
}

std::optional<std::int64_t> Mapping::integer(std::string_view key, std::int64_t least,
                                             std::int64_t most) const {
  const Node* value = find(key);
  if (value == nullptr) return std::nullopt;
  // By its spelling, since whoever writes `version: 1.0` does not mean a whole number.
  if (value->is(json::Kind::number) && value->text.find('.') == std::string::npos) {
    const auto whole = value->number.to_int();
    if (whole && *whole >= least && *whole <= most) return whole;
  }
  source_.error(value->offset, fmt::format("\"{}\" must be a whole number from {} to {}, not {}",
                                           key, least, most, what_it_is(*value)));
  return std::nullopt;
}

std::optional<Duration> Mapping::duration(std::string_view key, Duration least) const {
  const Node* value = find(key);
  if (value == nullptr) return std::nullopt;
  const auto length = parse_duration(value->text);
  if (length && *length >= least) return length;
  source_.error(value->offset,
                length ? fmt::format("\"{}\" must be at least {}", key, format_duration(least))
                       : fmt::format("\"{}\" must be a length of time such as 90s, 10m, 1h30m or "
                                     "30d, not {}",
                                     key, what_it_is(*value)));
  return std::nullopt;
}

std::optional<std::size_t> Mapping::choice(std::string_view key, const Words& words) const {
  const Node* value = find(key);
  if (value == nullptr) return std::nullopt;
  const auto found = std::find(words.begin(), words.end(), value->text);
  if (found != words.end()) return found - words.begin();
  source_.error(value->offset, fmt::format("\"{}\" cannot be {}{}", key, what_it_is(*value),
                                           hint(value->text, words)));
  return std::nullopt;
}

std::vector<const Node*> Mapping::list(std::string_view key, std::size_t most) const {
  const Node* value = find(key, json::Kind::array);
  if (value == nullptr) return {};
  if (value->items.size() <= most) return value->items;
  error(key, fmt::format("\"{}\" has more than {} items", key, most));
  return {};
}

std::vector<const Node*> Mapping::texts(std::string_view key, std::size_t most) const {
  std::vector<const Node*> items;
  std::set<std::string_view> seen;
  const std::string what = "an item of " + quote(key);
  for (const Node* item : list(key, most)) {
    if (!expect(source_, *item, json::Kind::string, what)) continue;
    if (seen.insert(item->text).second) {
      items.push_back(item);
    } else {
      source_.error(item->offset, fmt::format("{} is listed twice", quote(item->text)));
    }
  }
  return items;
}

std::vector<std::string> Mapping::names(std::string_view key, std::size_t most) const {
  std::vector<std::string> found;
  for (const Node* item : texts(key, most)) {
    if (expect_name(source_, *item, key)) found.push_back(item->text);
  }
  return found;
}

std::vector<std::string> Mapping::sorted_names(std::string_view key, std::size_t most) const {
  if (const Node* list = find(key);
      list != nullptr && list->is(json::Kind::array) && list->items.empty()) {
    error(key, fmt::format("\"{}\" cannot be empty", key));
  }
  std::vector<std::string> found = names(key, most);
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace wg::policy
