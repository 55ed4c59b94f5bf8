#include "text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <numeric>

namespace writgate::serve {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";

// How many bytes the first character has, or 0 if it is not UTF-8.
std::size_t character_size(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return 1;
  utf8proc_int32_t point = 0;
  return std::max<utf8proc_ssize_t>(
      0, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                          &point));
}

// The code unit of a \uXXXX at the start of `text`, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return 0;
  return std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6 ? unit
                                                                                            : 0;
}

std::string without_lone_surrogates(std::string json) {
  for (std::size_t at = 0; (at = json.find('\\', at)) != json.npos; at += 2) {
    const std::string_view rest = std::string_view(json).substr(at);
    const unsigned unit = escaped_unit(rest);
    if (unit >> 11 != 0x1b) continue;
    if (unit < 0xdc00 && escaped_unit(rest.substr(6)) >> 10 == 0x37) {
      at += 6;
    } else {
      json.replace(at, 6, "\\ufffd");
    }
  }
  return json;
}

std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t changed = diagonal + (c == other[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<double> number_of(const Node& node) {
  const std::string_view json = node.json();
  double number = 0;
  const auto [end, error] = std::from_chars(json.begin(), json.end(), number);
  return error == std::errc() && end == json.end() ? std::optional(number) : std::nullopt;
}

std::string json_text(std::string_view text) {
  std::string json = "\"";
  json.reserve(text.size() + 2);
  while (!text.empty()) {
    const char c = text[0];
    const std::size_t size = character_size(text);
    if (size != 1) {
      json += size == 0 ? kReplacement : text.substr(0, size);
    } else if (c == '"' || c == '\\' || c == '\n') {
      json += c == '"' ? "\\\"" : c == '\\' ? "\\\\" : "\\n";
    } else if (c < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  json += '"';
  return json;
}

std::string json_list(const std::vector<std::string>& texts) {
  std::string json;
  for (const std::string& text : texts) json += (json.empty() ? "" : ",") + json_text(text);
  return '[' + json + ']';
}

std::string inert_text(std::string_view text) {
  return std::string(Doc::parse(json_text(text.substr(0, 1 << 16))).inert());
}

Members& Members::json(std::string_view name, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  members_.append(json_text(name)).append(":").append(json);
  return *this;
}

Members& Members::copy(const Node& object, std::initializer_list<std::string_view> except) {
  for (std::size_t i = 0, count = object.size(); i < count; ++i) {
    const std::string_view name = object.name(i);
    if (std::find(except.begin(), except.end(), name) != except.end()) continue;
    // A path is a C string, so it cannot reach such a member.
    if (name.find('\0') != name.npos) throw Error(WRITGATE_INVALID, "a member's name holds a NUL");
    json(name, object[name].json());
  }
  return *this;
}

std::optional<Doc> parse_json(std::string_view text) {
  // The library takes a blank text for an empty object.
  if (trimmed(text).empty()) return std::nullopt;
  try {
    return Doc::parse(text);
  } catch (const Error& error) {
    if (error.status() != WRITGATE_INVALID) throw;
    return std::nullopt;
  }
}

std::optional<Doc> parse_foreign_json(std::string_view text) {
  if (auto doc = parse_json(text)) return doc;
  return parse_json(without_lone_surrogates(as_utf8(trimmed(text))));
}

bool is_utf8(std::string_view text) {
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = character_size(text);
    if (size == 0) return false;
  }
  return true;
}

std::string as_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t size = character_size(bytes);
    text += size == 0 ? kReplacement : bytes.substr(0, size);
    bytes.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  if (text.find(from) == text.npos) return;
  std::string changed;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != text.npos; done = at + from.size()) {
    changed.append(text, done, at - done).append(to);
  }
  text = std::move(changed.append(text, done));
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  std::string_view best;
  std::size_t least = 3 + word.size() / 8;
  for (const std::string_view one : known) {
    const std::size_t distance = word.size() > 256 ? least : edit_distance(word, one);
    if (distance >= least || distance >= one.size()) continue;
    best = one;
    least = distance;
  }
  return best.empty() ? "" : fmt::format("; did you mean {}?", inert_text(best));
}

std::string read_file(const std::string& path, std::size_t limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string text;
  std::array<char, 16384> block;
  while (file && text.size() <= limit && std::feof(file.get()) + std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0 || text.size() > limit) {
    const std::string cause = text.size() > limit ? fmt::format("it is over {} bytes", limit)
                                                  : std::generic_category().message(errno);
    throw Error(WRITGATE_INVALID, fmt::format("cannot read {}: {}", inert_text(path), cause));
  }
  return text;
}

void report(std::string_view line) {
  std::fputs(fmt::format("writgate: {}\n", line).c_str(), stderr);
}

}  // namespace writgate::serve
