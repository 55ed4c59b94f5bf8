#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "cel/calendar.hpp"
#include "cel/check/names.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

Value unchanged(const Call& call) { return call[0]; }
Value out_of_type_range() { return failure("a number is out of range for its new type"); }
Value not_a_number() { return failure("a string is not a number of the type asked for"); }

template <typename Number>
Value read_number(const Call& call) {
  std::string_view text = call[0].text;
  if (!std::is_unsigned_v<Number> && text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? Value(number) : not_a_number();
}

// Of an int, a uint or a decimal.
Decimal exact_number(const Value& value) {
  return value.kind == Kind::unsigned_integer ? Decimal::from_unsigned(value.natural)
                                              : value.decimal();
}

Value exact_to_int(const Call& call) {
  const auto number = exact_number(call[0]).truncated().to_int();
  return number ? Value(*number) : out_of_type_range();
}

Value exact_to_uint(const Call& call) {
  const Decimal exact = exact_number(call[0]);
  const auto number = exact.truncated().to_unsigned();
  return number && exact.sign() >= 0 ? Value(*number) : out_of_type_range();
}

Value exact_to_double(const Call& call) {
  if (!call.context.spend(8)) return out_of_steps();
  return Value(exact_number(call[0]).to_double());
}

Value exact_to_decimal(const Call& call) { return Value(exact_number(call[0])); }

Value exact_to_string(const Call& call) {
  return call.context.keep(Kind::string, exact_number(call[0]).to_string());
}

Value double_to_int(const Call& call) {
  const double number = call[0].floating;
  return std::abs(number) < 0x1p63 ? Value(static_cast<std::int64_t>(number)) : out_of_type_range();
}

Value double_to_uint(const Call& call) {
  const double number = call[0].floating;
  return number >= 0 && number < 0x1p64 ? Value(static_cast<std::uint64_t>(number))
                                        : out_of_type_range();
}

Value double_to_decimal(const Call& call) {
  const auto number = Decimal::from_double(call[0].floating);
  return number ? Value(*number) : out_of_type_range();
}

Value double_to_string(const Call& call) {
  const double number = call[0].floating;
  if (const auto exact = Decimal::from_double(number)) {
    return call.context.keep(Kind::string, exact->to_string());
  }
  const std::string_view infinity = number > 0 ? "+Inf" : "-Inf";
  return {Kind::string, std::isnan(number) ? "NaN" : infinity};
}

Value string_to_decimal(const Call& call) {
  const auto number = Decimal::parse(call[0].text);
  return number ? Value(*number) : not_a_number();
}

Value string_to_bool(const Call& call) {
  constexpr std::array<std::string_view, 10> kSpellings{"1", "t", "true",  "TRUE",  "True",
                                                        "0", "f", "false", "FALSE", "False"};
  const auto* found = std::find(kSpellings.begin(), kSpellings.end(), call[0].text);
  return found == kSpellings.end() ? failure("a string is neither true nor false")
                                   : Value(found < kSpellings.begin() + 5);
}

Value bool_to_string(const Call& call) {
  return {Kind::string, std::string_view(call[0].boolean ? "true" : "false")};
}

Value bytes_to_string(const Call& call) {
  return is_utf8(call[0].text) ? Value(Kind::string, call[0].text)
                               : failure("bytes are not valid UTF-8");
}

Value string_to_bytes(const Call& call) { return {Kind::bytes, call[0].text}; }

// A date is its first instant in UTC. Any other string must give the time, as CEL specifies.
Value string_to_timestamp(const Call& call) {
  const Node& argument = call.node.children[0];
  const bool may_be_date = argument.type.is_date() || argument.op == Op::constant;
  return may_be_date ? parse_date_or_timestamp(call[0].text) : parse_timestamp(call[0].text);
}

Value string_to_duration(const Call& call) { return parse_cel_duration(call[0].text); }
Value int_to_timestamp(const Call& call) { return timestamp_result(call[0].clamped() * kSecond); }
Value timestamp_to_int(const Call& call) { return Value(whole_seconds(call[0].nanoseconds)); }

Value time_to_string(const Call& call) {
  if (!call.context.spend(16)) return out_of_steps();
  const auto text = call[0].kind == Kind::timestamp ? timestamp_text : duration_text;
  return call.context.keep(Kind::string, text(call[0].nanoseconds));
}

Value type_of_argument(const Call& call) {
  return {Kind::type, type_value_name(call.node.children[0].type.kind())};
}

struct Conversion {
  Kind to;
  Kind from;
  Value (*apply)(const Call& call);
};

// A decimal parameter also takes an int or a number literal. So it comes last, except in
// decimal(), where a literal must keep its digits.
constexpr std::array<Conversion, 38> kConversions{{
    {Kind::boolean, Kind::boolean, unchanged},
    {Kind::boolean, Kind::string, string_to_bool},
    {Kind::integer, Kind::integer, unchanged},
    {Kind::integer, Kind::unsigned_integer, exact_to_int},
    {Kind::integer, Kind::floating, double_to_int},
    {Kind::integer, Kind::decimal, exact_to_int},
    {Kind::integer, Kind::string, read_number<std::int64_t>},
    {Kind::integer, Kind::timestamp, timestamp_to_int},
    {Kind::unsigned_integer, Kind::integer, exact_to_uint},
    {Kind::unsigned_integer, Kind::unsigned_integer, unchanged},
    {Kind::unsigned_integer, Kind::floating, double_to_uint},
    {Kind::unsigned_integer, Kind::decimal, exact_to_uint},
    {Kind::unsigned_integer, Kind::string, read_number<std::uint64_t>},
    {Kind::floating, Kind::integer, exact_to_double},
    {Kind::floating, Kind::unsigned_integer, exact_to_double},
    {Kind::floating, Kind::floating, unchanged},
    {Kind::floating, Kind::decimal, exact_to_double},
    {Kind::floating, Kind::string, read_number<double>},
    {Kind::decimal, Kind::decimal, exact_to_decimal},
    {Kind::decimal, Kind::unsigned_integer, exact_to_decimal},
    {Kind::decimal, Kind::floating, double_to_decimal},
    {Kind::decimal, Kind::string, string_to_decimal},
    {Kind::string, Kind::string, unchanged},
    {Kind::string, Kind::boolean, bool_to_string},
    {Kind::string, Kind::integer, exact_to_string},
    {Kind::string, Kind::unsigned_integer, exact_to_string},
    {Kind::string, Kind::floating, double_to_string},
    {Kind::string, Kind::decimal, exact_to_string},
    {Kind::string, Kind::bytes, bytes_to_string},
    {Kind::string, Kind::timestamp, time_to_string},
    {Kind::string, Kind::duration, time_to_string},
    {Kind::bytes, Kind::bytes, unchanged},
    {Kind::bytes, Kind::string, string_to_bytes},
    {Kind::timestamp, Kind::timestamp, unchanged},
    {Kind::timestamp, Kind::string, string_to_timestamp},
    {Kind::timestamp, Kind::integer, int_to_timestamp},
    {Kind::duration, Kind::duration, unchanged},
    {Kind::duration, Kind::string, string_to_duration},
}};

}  // namespace

void add_conversions(std::vector<Function>& table) {
  for (const Conversion& row : kConversions) {
    table.push_back({kind_name(row.to), Style::global, {Type(row.from)}, Type(row.to), row.apply});
  }
  table.push_back({"type", Style::global, {Type::opaque()}, Type(Kind::type), type_of_argument});
}

}  // namespace wg::cel
