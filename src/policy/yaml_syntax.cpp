#include "policy/yaml_syntax.hpp"

#include <re2/re2.h>
#include <yaml-cpp/exceptions.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "json/parse.hpp"

namespace wg::policy {
namespace {

// The offset of the quote that closes the one at `open`, or the text's size.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  const char mark = text[open];
  for (std::size_t at = open + 1; at < text.size(); ++at) {
    if (mark == '"' ? text[at] == '\\' : text.substr(at, 2) == "''") {
      ++at;
    } else if (text[at] == mark) {
      return at;
    }
  }
  return text.size();
}

// Turns each \uD83D\uDE00 of a valid JSON string into \U0001F600.
std::string join_surrogates(std::string_view quoted) {
  const auto unit_at = [&](std::size_t at) {
    unsigned unit = 0;
    if (quoted[at + 1] == 'u') std::from_chars(&quoted[at + 2], &quoted[at + 6], unit, 16);
    return unit;
  };
  std::string out;
  for (std::size_t at = 0; at < quoted.size();) {
    const bool escape = quoted[at] == '\\';
    if (escape && (unit_at(at) & 0xfc00) == 0xd800) {
      out += fmt::format("\\U{:08x}",
                         0x10000 + ((unit_at(at) & 0x3ff) << 10) + (unit_at(at + 6) & 0x3ff));
      at += 12;
    } else {
      out += quoted.substr(at, escape ? 2 : 1);
      at += escape ? 2 : 1;
    }
  }
  out.resize(quoted.size(), ' ');
  return out;
}

bool is_json(std::string_view text) {
  if (!trim_saved_text(text).starts_with('{')) return false;
  try {
    json::parse(text, "the file");
    return true;
  } catch (const Error&) {
    return false;  // it may be YAML, and if not, the reader names the place
  }
}

// yaml-cpp scans a whole bracketed value before its first event, at a great cost for each bracket.
// The bound here is loose, since it also counts the brackets in text and comments.
void refuse_open_brackets(Source& source) {
  constexpr std::size_t kMostOpen = 20'000;
  const std::string& text = source.text();
  std::size_t open = 0;
  std::size_t too_deep = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((text[at] == ']' || text[at] == '}') && open > 0) --open;
    if (text[at] != '[' && text[at] != '{') continue;
    if (++open == Document::kMaxDepth) too_deep = at;
    if (open > kMostOpen) {
      source.stop(too_deep, fmt::format("this is nested more than {} deep", Document::kMaxDepth));
    }
  }
}

}  // namespace

std::string as_yaml(Source& source) {
  refuse_open_brackets(source);
  std::string text = source.text();
  if (!is_json(text)) return text;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // JSON allows tabs and line ends between any two tokens, and YAML does not.
    if (text[at] == '\t' || text[at] == '\n') text[at] = ' ';
    if (text[at] != '"') continue;
    const std::size_t size = closing_quote(text, at) + 1 - at;
    text.replace(at, size, join_surrogates(std::string_view(text).substr(at, size)));
    at += size - 1;
  }
  return text;
}

std::size_t skip_anchor(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return text.size();
  if (text[offset] != '&') return offset;
  return std::min(text.find_first_not_of(" \t\n", text.find_first_of(" \t\n", offset)),
                  text.size());
}

void resolve_plain(Source& source, Node& scalar) {
  static const RE2 boolean("true|True|TRUE|false|False|FALSE");
  static const RE2 decimal(R"([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)");
  // YAML 1.1 and 1.2 disagree on 010, and no decimal holds an infinity.
  static const RE2 unclear(
      R"([-+]?0[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))");
  const std::string& text = scalar.text;
  if (text.find_first_of("tTfF+-.0123456789") != 0) return;
  if (RE2::FullMatch(text, boolean)) {
    scalar.kind = json::Kind::boolean;
  } else if (RE2::FullMatch(text, unclear)) {
    scalar.broken = true;
    source.error(scalar.offset, fmt::format("write {} as a plain decimal number, or in quotes if "
                                            "it is text",
                                            quote(text)));
  } else if (RE2::FullMatch(text, decimal)) {
    const auto number = Decimal::parse(text);
    scalar.kind = json::Kind::number;
    scalar.number = number.value_or(Decimal());
    scalar.broken = !number;
    if (!number) {
      source.error(scalar.offset,
                   fmt::format("a number has at most {} digits and an exponent of at most {}",
                               Decimal::kMaxDigits, Decimal::kMaxExponent));
    }
  }
}

void check_quoted(Source& source, Node& scalar) {
  const std::string& text = source.text();
  const char style = text[scalar.offset];
  // yaml-cpp would take the rest of the file for the text.
  if ((style == '"' || style == '\'') && closing_quote(text, scalar.offset) == text.size()) {
    source.stop(scalar.offset, "this quote is never closed");
  }
  if (style == '"' && !is_utf8(scalar.text)) {
    source.stop(scalar.offset, R"(write the escapes \N and \_ as \u0085 and \u00a0)");
  }
}

std::string explain_syntax(std::string_view text, std::size_t offset,
                           const std::string& complaint) {
  namespace known = YAML::ErrorMsg;
  static const RE2 pasted(R"((?m)^ *(-|[\w-]+:)?\x{a0})");
  static const RE2 slashed(R"((?m)^\s*//)");
  offset = std::min(offset, text.size());
  const std::string_view line = text.substr(text.substr(0, offset).rfind('\n') + 1);
  const re2::StringPiece so_far(text.data(), std::min(offset + 2, text.size()));
  std::string_view cure;
  if (line.find('\t') < line.find_first_not_of(" \t")) {
    cure = "; indent with spaces, not tabs";
  } else if (line.starts_with("```")) {
    cure = "; remove the Markdown fence";
  } else if (RE2::PartialMatch(so_far, pasted)) {
    cure = "; this line or one above has a no-break space where YAML needs a plain one";
  } else if (RE2::PartialMatch(so_far, slashed)) {
    cure = "; a comment starts with #, not //";
  } else if (complaint.starts_with(known::INVALID_ESCAPE)) {
    cure = "; in single quotes a backslash is itself";
  } else if (complaint == known::MAP_VALUE) {
    cure = "; check the indentation, and put text that holds \": \" in quotes";
  } else if (complaint == known::END_OF_MAP || complaint == known::END_OF_SEQ) {
    cure = "; check the indentation, and put text that starts with a quote or a bracket in quotes";
  } else if (complaint == known::END_OF_MAP_FLOW || complaint == known::END_OF_SEQ_FLOW ||
             complaint == known::UNKNOWN_TOKEN) {
    cure =
        "; look for a missing comma or bracket, and put text that holds any of , ? [ ] { } in "
        "quotes";
  }
  return fmt::format("this is not valid YAML ({}){}", complaint, cure);
}

}  // namespace wg::policy
