#include "policy/source.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"

namespace wg::policy {
namespace {

constexpr std::size_t kMostErrorsShown = 100;
constexpr std::size_t kExcerptReach = 100;  // bytes on each side of the caret

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// What Windows PowerShell writes. False, with the text so far, where it is broken.
bool from_utf16(std::string bytes, std::string& text) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return false;
  text.resize(bytes.size() * 2);
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0;
}

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  char previous = 0;
  for (const char c : text) {
    if (c != '\n' || previous != '\r') text[kept++] = c == '\r' ? '\n' : c;
    previous = c;
  }
  text.resize(kept);
}

// The offset of the first byte that is no part of a UTF-8 character, or of a control character,
// some of which yaml-cpp takes for the file's end.
std::size_t first_stray_byte(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const std::size_t length = byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
    if (byte < ' ' && byte != '\n' && byte != '\t') return at;
    if (length > 1 && !is_utf8(text.substr(at, length))) return at;
    at += length;
  }
  return std::string_view::npos;
}

std::string shown(std::string_view part) {
  std::string text(part);
  std::replace(text.begin(), text.end(), '\t', ' ');
  return inert(text);
}

}  // namespace

Source::Source(std::string_view bytes, std::string_view file_name, Fault fault)
    : file_name_(inert(file_name)), fault_(fault) {
  if (bytes.size() > kMaxBytes) {
    fail(fault, "{}: error: the file is larger than {} MiB", file_name_, kMaxBytes >> 20);
  }
  bool whole = true;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    whole = from_utf16(std::string(bytes), text_);
  } else {
    text_ = bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
  }
  unify_line_ends(text_);
  if (const std::size_t stray = first_stray_byte(text_); stray != std::string_view::npos) {
    stop(stray, (text_[stray] & 0x80) != 0
                    ? "this byte is not UTF-8; save the file as UTF-8"
                    : "a control character cannot stand here; save the file as plain UTF-8 text");
  }
  if (!whole) stop(text_.size(), "the UTF-16 text is broken here; save the file as UTF-8");
}

std::size_t Source::line_start(std::size_t offset) const {
  return std::string_view(text_).substr(0, offset).rfind('\n') + 1;
}

std::string Source::place(std::size_t offset) const {
  const std::string_view before = std::string_view(text_).substr(0, offset);
  return fmt::format("{}:{}:{}", file_name_, std::count(before.begin(), before.end(), '\n') + 1,
                     count_code_points(before.substr(line_start(offset))) + 1);
}

std::string Source::excerpt(std::size_t offset) const {
  const std::string_view text = text_;
  const std::size_t start = line_start(offset);
  const std::size_t end = std::min(text.find('\n', offset), text.size());
  std::size_t from = offset - std::min(offset - start, kExcerptReach);
  std::size_t to = std::min(end, offset + kExcerptReach);
  while (from < offset && continues_character(text[from])) ++from;
  while (to < end && to > offset && continues_character(text[to])) --to;
  const std::string before = (from > start ? "..." : "") + shown(text.substr(from, offset - from));
  return fmt::format("    {}{}{}\n    {}^", before, shown(text.substr(offset, to - offset)),
                     to < end ? "..." : "", std::string(count_code_points(before), ' '));
}

void Source::error(std::size_t offset, std::string message) {
  ++reported_;
  errors_.emplace(std::min(offset, text_.size()), std::move(message));
}

std::string Source::report() const {
  std::string out;
  std::size_t count = 0;
  for (const auto& [offset, message] : errors_) {
    if (count++ == kMostErrorsShown) break;
    out += fmt::format("{}: error: {}\n{}\n", place(offset), inert(message), excerpt(offset));
  }
  out += fmt::format("{} error{}", errors_.size(), errors_.size() == 1 ? "" : "s");
  if (count > kMostErrorsShown) out += fmt::format("; the first {} are shown", kMostErrorsShown);
  return out;
}

void Source::finish() const {
  if (!errors_.empty()) throw Error(fault_, report());
}

void Source::stop(std::size_t offset, std::string message) {
  error(offset, std::move(message));
  throw Error(fault_, report());
}

}  // namespace wg::policy
