#include "schema/format.hpp"

#include <arpa/inet.h>
#include <idn2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "schema/node.hpp"
#include "schema/spelling.hpp"

namespace wg::schema {
namespace {

// Never destroyed, since a host's threads may still validate while the process exits.
const RE2& grammar(const std::string& source) { return *new RE2(source, RE2::Latin1); }

template <typename... Captures>
bool fits(std::string_view text, const RE2& expression, Captures*... captures) {
  return RE2::FullMatch({text.data(), text.size()}, expression, captures...);
}

// RFC 3339 section 5.6.
bool is_date(std::string_view text) {
  static const RE2& date = grammar(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  return fits(text, date, &year, &month, &day) &&
         (std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok();
}

bool is_time(std::string_view text) {
  static const RE2& time = grammar(
      R"(([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?([Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d))");
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string zone;
  if (!fits(text, time, &hour, &minute, &second, &zone)) return false;
  if (second < 60) return true;
  // A leap second falls in the last minute of a day in UTC.
  constexpr int kDay = 24 * 60;
  const int offset =
      zone.size() == 1 ? 0 : std::stoi(zone.substr(1, 2)) * 60 + std::stoi(zone.substr(4));
  return (hour * 60 + minute + (zone[0] == '-' ? offset : -offset) + kDay) % kDay == kDay - 1;
}

bool is_date_time(std::string_view text) {
  return text.size() > 11 && (text[10] == 'T' || text[10] == 't') && is_date(text.substr(0, 10)) &&
         is_time(text.substr(11));
}

// ISO 8601 as libraries write it. RFC 3339 appendix A lacks the sign, fractions and skipped units.
bool is_duration(std::string_view text) {
  static const RE2& duration = grammar(
      R"(-?P(?:(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?|\d+W))");
  return fits(text, duration) && !text.ends_with('P') && !text.ends_with('T');
}

bool is_address(int family, std::string_view text) {
  in6_addr address{};
  return text.size() < INET6_ADDRSTRLEN && text.find('\0') == std::string_view::npos &&
         inet_pton(family, std::string(text).c_str(), &address) == 1;
}
bool is_ipv4(std::string_view text) { return is_address(AF_INET, text); }
bool is_ipv6(std::string_view text) { return is_address(AF_INET6, text); }

// RFC 1123 section 2.1, and RFC 5891 section 4 for a label in Punycode.
bool is_label(std::string_view text) {
  static const RE2& label = grammar("(?i)[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?");
  if (!fits(text, label)) return false;
  std::string lower(text);
  for (char& letter : lower) letter |= 0x20;  // digits and hyphens have that bit already
  return !lower.starts_with("xn--") ||
         idn2_register_u8(nullptr, unsigned_data(lower), nullptr, 0) == IDN2_OK;
}

bool is_hostname(std::string_view text) {
  if (text.size() > 253) return false;
  for (std::size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    if (!is_label(text.substr(0, dot))) return false;
    text.remove_prefix(dot + 1);
  }
  return is_label(text);
}

// RFC 5321 section 4.1.2, "Mailbox".
bool is_email(std::string_view text) {
  static const RE2& local = grammar(
      R"([\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*|"(?:[ !#-\[\]-~]|\\[ -~])*")");
  const std::size_t at = text.rfind('@');
  if (at > 64 || text.size() > 254 || !fits(text.substr(0, at), local)) return false;
  std::string_view domain = text.substr(at + 1);
  if (!domain.starts_with('[') || !domain.ends_with(']')) return is_hostname(domain);
  domain = domain.substr(1, domain.size() - 2);
  return domain.starts_with("IPv6:") ? is_ipv6(domain.substr(5)) : is_ipv4(domain);
}

// RFC 3986 section 3.
bool is_uri(std::string_view text) {
  static const RE2& uri = []() -> const RE2& {
    const auto run = [](const std::string& more) {
      return R"((?:[\w.~!$&'()*+,;=)" + more + "-]|%[[:xdigit:]]{2})";
    };
    const std::string host =
        R"((?:\[([[:xdigit:]:.]+)\]|\[[vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+\]|)" + run("") + "*)";
    const std::string authority = "(?:" + run(":") + "*@)?" + host + R"((?::\d*)?)";
    const std::string path = run(":@/") + "*";
    const std::string tail = run(":@/?") + "*";
    return grammar("[A-Za-z][A-Za-z0-9+.-]*:(?://" + authority + "(?:/" + path +
                   ")?|/?(?:" + run(":@") + path + R"()?)(?:\?)" + tail + ")?(?:#" + tail + ")?");
  }();
  // Capturing is slower, and only an address in brackets needs it.
  if (text.find('[') == std::string_view::npos) return fits(text, uri);
  std::string literal;
  return fits(text, uri, &literal) && (literal.empty() || is_ipv6(literal));
}

bool is_uuid(std::string_view text) {
  static const RE2& uuid = grammar("[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  return fits(text, uuid);
}

bool is_uuid4(std::string_view text) {
  return is_uuid(text) && text[14] == '4' &&
         std::string_view("89abAB").find(text[19]) != std::string_view::npos;
}

bool is_ip(std::string_view text) { return is_ipv4(text) || is_ipv6(text); }
bool is_base64(std::string_view text) { return from_base64(text).has_value(); }
bool is_decimal(std::string_view text) { return Decimal::parse(text).has_value(); }
bool is_any_text(std::string_view /*text*/) { return true; }

constexpr std::array<Format, 17> kFormats{{
    {"date-time", "2027-01-31T09:30:00Z", is_date_time, spelling::instant},
    {"date", "2027-01-31", is_date},
    {"time", "09:30:00Z", is_time, spelling::time_of_day},
    {"duration", "P1DT12H", is_duration, spelling::duration},
    {"email", "name@example.com", is_email, spelling::email},
    {"hostname", "example.com", is_hostname, spelling::lower_case},
    {"ipv4", "192.0.2.1", is_ipv4},
    {"ipv6", "2001:db8::1", is_ipv6, spelling::ip_address},
    {"uri", "https://example.com/page", is_uri, spelling::uri},
    {"uuid", "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b", is_uuid, spelling::lower_case},
    {"uuid4", "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b", is_uuid4, spelling::lower_case},
    {"ipvanyaddress", "192.0.2.1", is_ip, spelling::ip_address},
    {"base64", "dGV4dA==", is_base64},
    {"decimal", "12.50", is_decimal},
    {"path", "text", is_any_text},
    {"password", "text", is_any_text},
    {"binary", "text", is_any_text},
}};

}  // namespace

std::span<const Format> string_formats() { return kFormats; }

bool apply_number_format(std::string_view name, Shape& shape) {
  if (name == "float" || name == "double") return true;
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

bool is_pattern_label(std::string_view name) {
  constexpr std::array<std::string_view, 12> kLabels{
      "starts_with", "ends_with", "includes", "lowercase", "uppercase", "ulid",
      "cuid",        "cuid2",     "nanoid",   "e164",      "cidrv4",    "hex"};
  return std::find(kLabels.begin(), kLabels.end(), name) != kLabels.end();
}

}  // namespace wg::schema
