#include "schema/tool_scalars.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "json/canonical.hpp"
#include "schema/pattern.hpp"

namespace wg::schema {
namespace {

// Those that OpenAI's strict mode lists.
constexpr auto kToolFormats = std::to_array<std::string_view>(
    {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"});

// Providers compile a pattern with their own engines, and refuse what those lack.
bool is_basic_pattern(std::string_view source) {
  constexpr auto kRare =
      std::to_array<std::string_view>({"(?=", "(?!", "(?<", "(?P", "(?i", "\\p", "\\P", "\\u",
                                       "\\c", "\\b", "\\B", "\\z", "[:", "[^]", "[]"});
  return std::none_of(kRare.begin(), kRare.end(), [&](std::string_view part) {
    return source.find(part) != std::string_view::npos;
  });
}

void write_tool_bound(const std::optional<Bound>& bound, bool low, ToolForm form,
                      json::Object& out) {
  // A bound that only tells how the number is stored is of no use to a model.
  if (!bound || std::abs(bound->value.to_double()) > 9e15) return;
  if (bound->exclusive && form == ToolForm::strict) {
    out.set(low ? "exclusiveMinimum" : "exclusiveMaximum", bound->value);
    return;
  }
  out.set(low ? "minimum" : "maximum", bound->value);
  if (bound->exclusive) {
    say(out, fmt::format("Must be {} {}.", low ? "above" : "below", bound->value.to_string()));
  }
}

}  // namespace

void say(json::Object& out, std::string_view sentence) {
  if (sentence.empty()) return;
  const json::Value* before = out.find("description");
  out.set("description", before != nullptr ? fmt::format("{} {}", before->string(), sentence)
                                           : std::string(sentence));
}

void say_extent(json::Object& out, const Extent& extent, std::string_view units) {
  if (extent.min > 0) say(out, fmt::format("Has at least {} {}.", extent.min, units));
  if (extent.max) say(out, fmt::format("Has at most {} {}.", *extent.max, units));
}

std::string either_of(const json::Array& values) {
  std::string text;
  for (const json::Value& value : values) {
    if (!text.empty()) text += &value == &values.back() ? " or " : ", ";
    json::append_canonical(text, value);
  }
  return text;
}

void write_tool_number(const Range& range, ToolForm form, json::Object& out) {
  write_tool_bound(range.minimum, true, form, out);
  write_tool_bound(range.maximum, false, form, out);
  for (const Decimal& step : range.multiple_of) {
    say(out, fmt::format("Must be a multiple of {}.", step.to_string()));
  }
}

void write_tool_string(const Shape& shape, ToolForm form, json::Object& out) {
  if (form == ToolForm::strict) {
    // There a longest length would cut a text short, where it should be refused.
    say_extent(out, shape.length, "characters");
  } else {
    if (shape.length.min > 0) out.set("minLength", shape.length.min);
    if (shape.length.max) out.set("maxLength", *shape.length.max);
  }
  if (const Format* format = shape.format; format != nullptr) {
    if (std::find(kToolFormats.begin(), kToolFormats.end(), format->name) != kToolFormats.end()) {
      out.set("format", format->name);
    } else {
      say(out, fmt::format("Has the format {}, as in \"{}\".", format->name, format->example));
    }
  }
  for (const auto& pattern : shape.patterns) {
    if (out.find("pattern") == nullptr && is_basic_pattern(pattern->source())) {
      out.set("pattern", pattern->source());
    } else {
      say(out, "Must match the pattern " + pattern->source());
    }
  }
}

}  // namespace wg::schema
