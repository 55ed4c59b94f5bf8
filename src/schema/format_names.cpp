// What a value of `format` means. OpenAPI leaves the names open, so besides those that are checked
// there are other names for them, and labels that ask for nothing.
#include "schema/format_names.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "schema/format.hpp"
#include "schema/node.hpp"
#include "schema/spelling.hpp"

namespace wg::schema {
namespace {

constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"url", "uri"},
    {"guid", "uuid"},
    {"byte", "base64"},
    {"bytes", "base64"},
    {"host-name", "hostname"},
    {"full-date", "date"},
    {"datetime", "date-time"},
    {"unixtime", "unix-time"},
    {"google-datetime", "date-time"},
    {"date-time-rfc3339", "date-time"},
    {"rfc3339", "date-time"},
    {"iso-datetime", "date-time"},
    {"iso8601-date-time", "date-time"},
    {"iso4217", "currency"},
    {"ip", "ipvanyaddress"},
    {"cidr", "ipvanynetwork"},
    {"cidrv4", "ipv4network"},
    {"cidrv6", "ipv6network"},
    {"json-string", "json"},
    {"float", "decimal"},
    {"double", "decimal"},
    {"number", "decimal"},
    {"long", "int64"},
    {"integer", "int64"},
});

// They say what a text is for, and no grammar would rule much out.
constexpr auto kLabels = std::to_array<std::string_view>({
    "string",       "text",           "textarea",      "multiline",
    "enum",         "html",           "markdown",      "commonmark",
    "xml",          "yaml",           "csv",           "regex",
    "uri-template", "file",           "file-path",     "directory-path",
    "color",        "emoji",          "phone",         "phone-number",
    "name-email",   "multi-host-uri", "int-or-string", "google-fieldmask",
    "locale",       "timezone",       "css",           "pem",
});

// zod writes these beside a pattern that says the same.
constexpr auto kPatternLabels = std::to_array<std::string_view>({
    "starts_with",
    "ends_with",
    "includes",
    "lowercase",
    "uppercase",
    "ulid",
    "cuid",
    "cuid2",
    "nanoid",
    "e164",
    "cidrv4",
    "hex",
});

bool is_listed(std::span<const std::string_view> names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

const Format* find_format(std::string_view name) {
  std::string lower = spelling::lower_case(name);
  for (const auto& [other, usual] : kOtherNames) {
    if (lower == other) lower = usual;
  }
  for (const Format& format : string_formats()) {
    if (format.name == lower) return &format;
  }
  return nullptr;
}

// Adds the range of a number format, such as "int32". False for any other name.
bool apply_number_format(std::string_view name, Shape& shape) {
  if (name == "float" || name == "double") return true;
  if (name == "integer" || name == "long") {
    shape.types &= ~kFraction;
    return true;
  }
  const bool has_sign = !name.starts_with('u');
  if (!has_sign) name.remove_prefix(1);
  for (const int bits : {8, 16, 32, 64}) {
    if (name != fmt::format("int{}", bits) && (name != "int" || bits != 64)) continue;
    const auto most = std::numeric_limits<std::uint64_t>::max() >> (64 - bits + int{has_sign});
    shape.types &= ~kFraction;
    tighten(shape.minimum, Bound{has_sign ? -Decimal::from_unsigned(most + 1) : Decimal()}, 1);
    tighten(shape.maximum, Bound{Decimal::from_unsigned(most)}, -1);
    return true;
  }
  return false;
}

std::string suggest_format(std::string_view name, const Shape& shape) {
  std::vector<std::string_view> names{"int32", "int64", "uint32", "uint64", "float", "double"};
  if ((shape.types & kString) != 0) {
    for (const Format& format : string_formats()) names.push_back(format.name);
  }
  return suggestion(name, names);
}

}  // namespace

unsigned apply_format(std::string_view name, Shape& shape) {
  const std::string lower = spelling::lower_case(name);
  const bool has_pattern = !shape.patterns.empty();
  if (has_pattern && is_listed(kPatternLabels, name)) return 0;
  if ((shape.types & kNumber) != 0 && apply_number_format(lower, shape)) return kNumber;
  if (const Format* format = find_format(name)) {
    const bool on_text = (shape.types & kString) != 0;
    // On a number, an object or a list, these say what it is already.
    if (!on_text && (format->spells_number || format->name == "json")) return 0;
    shape.format = format;
    return kString;
  }
  // Where no type is given, a label still says that this is a string.
  if (is_listed(kLabels, lower) || lower.starts_with("x-"))
    return shape.types == kAnyType && lower != "int-or-string" ? kString : 0;
  const std::string hint = suggest_format(lower, shape);
  if (hint.empty() && (has_pattern || shape.values || (shape.types & kString) == 0)) return 0;
  fail(Fault::invalid, "{} is not a supported format{}", quote(name),
       hint.empty() ? "; add a \"pattern\" that checks it, or start its name with \"x-\" to leave "
                      "it unchecked"
                    : hint);
}

}  // namespace wg::schema
