#include "schema/format.hpp"

#include <arpa/inet.h>
#include <idn2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "json/parse.hpp"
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

// RFC 3986 sections 3 and 4.2.
const RE2& uri_grammar(bool relative) {
  const auto run = [](const std::string& more) {
    return R"((?:[\w.~!$&'()*+,;=)" + more + "-]|%[[:xdigit:]]{2})";
  };
  const std::string host =
      R"((?:\[([[:xdigit:]:.]+)\]|\[[vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+\]|)" + run("") + "*)";
  const std::string authority = "(?:" + run(":") + "*@)?" + host + R"((?::\d*)?)";
  const std::string path = run(":@/") + "*";
  const std::string tail = run(":@/?") + "*";
  const std::string rootless = relative ? run("@") + "+(?:/" + path + ")?" : run(":@") + path;
  return grammar((relative ? "(?://" : "[A-Za-z][A-Za-z0-9+.-]*:(?://") + authority + "(?:/" +
                 path + ")?|/(?:" + run(":@") + path + ")?|" + rootless + R"(|)(?:\?)" + tail +
                 ")?(?:#" + tail + ")?");
}

bool fits_uri(std::string_view text, const RE2& uri) {
  // Capturing is slower, and only an address in brackets needs it.
  if (text.find('[') == std::string_view::npos) return fits(text, uri);
  std::string literal;
  return fits(text, uri, &literal) && (literal.empty() || is_ipv6(literal));
}

bool is_uri(std::string_view text) {
  static const RE2& uri = uri_grammar(false);
  return fits_uri(text, uri);
}

bool is_uri_reference(std::string_view text) {
  static const RE2& relative = uri_grammar(true);
  return is_uri(text) || fits_uri(text, relative);
}

// RFC 3987 section 3.1: an IRI is a URI once all that is not ASCII is escaped.
template <bool (*kAsUri)(std::string_view)>
bool is_iri(std::string_view text) {
  std::string escaped;
  for (const char byte : text) escaped += (byte & 0x80) != 0 ? "%80" : std::string(1, byte);
  return kAsUri(escaped);
}

bool is_uuid(std::string_view text) {
  static const RE2& uuid = grammar("[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  return fits(text, uuid);
}

template <char kVersion>
bool is_uuid_version(std::string_view text) {
  return is_uuid(text) && text[14] == kVersion &&
         std::string_view("89abAB").find(text[19]) != std::string_view::npos;
}

// Only in the one spelling that the number has.
template <typename Integer>
bool is_integer_text(std::string_view text) {
  Integer number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text;
}

// An address, with or without the length of a prefix.
template <bool (*kIsAddress)(std::string_view), int kBits>
bool is_network(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return kIsAddress(text);
  const std::string_view length = text.substr(slash + 1);
  return kIsAddress(text.substr(0, slash)) && is_integer_text<std::uint8_t>(length) &&
         std::stoi(std::string(length)) <= kBits;
}
bool is_any_network(std::string_view text) {
  return is_network<is_ipv4, 32>(text) || is_network<is_ipv6, 128>(text);
}

// A string literal as a template's argument.
template <std::size_t kSize>
struct Source {
  constexpr Source(const char (&literal)[kSize]) {
    std::copy_n(literal, kSize, text.begin());
  }  // NOLINT(modernize-avoid-c-arrays)
  std::array<char, kSize> text{};
};

template <Source kSource>
bool has_form(std::string_view text) {
  static const RE2& expression = grammar(kSource.text.data());
  return fits(text, expression);
}

bool is_base64url(std::string_view text) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  return from_base64url(text).has_value();
}

bool is_json(std::string_view text) {
  try {
    json::parse(text, "the text");
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_ip(std::string_view text) { return is_ipv4(text) || is_ipv6(text); }
bool is_base64(std::string_view text) { return from_base64(text).has_value(); }
bool is_decimal(std::string_view text) { return Decimal::parse(text).has_value(); }
bool is_any_text(std::string_view /*text*/) { return true; }

constexpr auto kFormats = std::to_array<Format>({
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
    {"uuid1", "3f2b8c1e-5a4d-1e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'1'>, spelling::lower_case},
    {"uuid3", "3f2b8c1e-5a4d-3e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'3'>, spelling::lower_case},
    {"uuid4", "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'4'>, spelling::lower_case},
    {"uuid5", "3f2b8c1e-5a4d-5e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'5'>, spelling::lower_case},
    {"uuid6", "3f2b8c1e-5a4d-6e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'6'>, spelling::lower_case},
    {"uuid7", "3f2b8c1e-5a4d-7e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'7'>, spelling::lower_case},
    {"uuid8", "3f2b8c1e-5a4d-8e6f-9b7a-0c1d2e3f4a5b", is_uuid_version<'8'>, spelling::lower_case},
    {"ulid", "01ARZ3NDEKTSV4RRFFQ69G5FAV", has_form<"(?i)[0-7][0-9A-HJKMNP-TV-Z]{25}">,
     spelling::lower_case},
    {"uri-reference", "/page", is_uri_reference},
    {"iri", "https://example.com/page", is_iri<is_uri>, spelling::uri},
    {"iri-reference", "/page", is_iri<is_uri_reference>},
    {"json-pointer", "/lines/0", has_form<"(?:/(?:[^~/]|~[01])*)*">},
    {"ipvanyaddress", "192.0.2.1", is_ip, spelling::ip_address},
    {"ipv4network", "192.0.2.0/24", is_network<is_ipv4, 32>, spelling::network},
    {"ipv6network", "2001:db8::/32", is_network<is_ipv6, 128>, spelling::network},
    {"ipvanynetwork", "192.0.2.0/24", is_any_network, spelling::network},
    {"ipv4interface", "192.0.2.1/24", is_network<is_ipv4, 32>, spelling::network},
    {"ipv6interface", "2001:db8::1/64", is_network<is_ipv6, 128>, spelling::network},
    {"ipvanyinterface", "192.0.2.1/24", is_any_network, spelling::network},
    {"e164", "+14155550123", has_form<R"(\+[1-9]\d{1,14})">},
    {"currency", "EUR", has_form<"[A-Za-z]{3}">, spelling::lower_case},
    {"http-method", "POST", has_form<"(?i)GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|CONNECT">,
     spelling::lower_case},
    {"mime-type", "text/plain", has_form<R"([\w!#$&^.+-]+/[\w!#$&^.+-]+(?: *;[ -~]*)?)">},
    {"google-duration", "3.5s", has_form<R"(-?\d+(?:\.\d{1,9})?s)">},
    {"slug", "a-name", has_form<R"([\w-]+)">},
    {"non-empty-string", "text", has_form<"(?s).+">},
    {"jwt", "e30.e30.c2ln", has_form<R"([\w-]+\.[\w-]+\.[\w-]*)">},
    {"hex", "c0ffee", has_form<"[[:xdigit:]]*">, spelling::lower_case},
    {"base64", "dGV4dA==", is_base64},
    {"base64url", "dGV4dA", is_base64url},
    {"json", "{}", is_json},
    {"decimal", "12.50", is_decimal, nullptr, true},
    {"int32", "12", is_integer_text<std::int32_t>, nullptr, true},
    {"int64", "12", is_integer_text<std::int64_t>, nullptr, true},
    {"uint32", "12", is_integer_text<std::uint32_t>, nullptr, true},
    {"uint64", "12", is_integer_text<std::uint64_t>, nullptr, true},
    {"unix-time", "1798900000", is_integer_text<std::int64_t>, nullptr, true},
    {"path", "text", is_any_text},
    {"password", "text", is_any_text},
    {"binary", "text", is_any_text},
});

}  // namespace

std::span<const Format> string_formats() { return kFormats; }

}  // namespace wg::schema
