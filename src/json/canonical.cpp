#include "json/canonical.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wg::json {
namespace {

bool needs_escape(unsigned char c) { return (c < 0x20) | (c == '"') | (c == '\\'); }

// Long runs need no escape, so this tests blocks, in a loop that compilers vectorise.
const char* first_to_escape(std::string_view text) {
  constexpr std::size_t kBlock = 16;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    unsigned char found = 0;
    for (std::size_t i = 0; i < kBlock; ++i) found |= needs_escape(text[i]);
    if (found != 0) break;
  }
  return std::find_if(text.begin(), text.end(), needs_escape);
}

// RFC 8785 section 3.2.2.2.
void append_escape(std::string& out, char c) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetter = "\"\\bfnrt";
  if (const auto at = kSpecial.find(c); at != std::string_view::npos) {
    out += {'\\', kLetter[at]};
  } else {
    out += fmt::format("\\u{:04x}", int{c});
  }
}

}  // namespace

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    const auto* special = first_to_escape(text);
    out.append(text.data(), special - text.begin());
    if (special == text.end()) break;
    append_escape(out, *special);
    text.remove_prefix(special - text.begin() + 1);
  }
  out += '"';
}

void append_canonical(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Kind::null:
      out += "null";
      break;
    case Kind::boolean:
      out += value.boolean() ? "true" : "false";
      break;
    case Kind::number:
      value.number().append_to(out);
      break;
    case Kind::string:
      append_quoted(out, value.string());
      break;
    case Kind::array:
      out += '[';
      for (const Value& item : value.array()) {
        if (&item != value.array().data()) out += ',';
        append_canonical(out, item);
      }
      out += ']';
      break;
    case Kind::object:
      out += '{';
      for (const Member& member : value.object()) {
        if (&member != value.object().begin()) out += ',';
        append_quoted(out, member.name);
        out += ':';
        append_canonical(out, member.value);
      }
      out += '}';
      break;
  }
}

std::string canonical(const Value& value) {
  std::string out;
  if (value.is_object()) out.reserve(value.object().size() * 96);
  append_canonical(out, value);
  return out;
}

}  // namespace wg::json
