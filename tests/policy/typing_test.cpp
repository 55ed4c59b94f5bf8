#include "policy/typing.hpp"

#include <array>

#include "json/canonical.hpp"
#include "policy/reads.hpp"
#include "schema/schema.hpp"
#include "support/testing.hpp"

namespace wg::policy {
namespace {

cel::Compiled compile_on_payment(std::string_view source) {
  static const auto kSchema = schema::Schema::compile(testing::J(R"({
    "properties": {
      "n": {"type": "number"}, "tip": {"type": "number"}, "code": {"type": "string"},
      "day": {"type": "string", "format": "date"},
      "fees": {"additionalProperties": {"type": "number"}},
      "lines": {"items": {"properties": {"price": {"type": "number"}}, "required": ["price"]}},
      "tags": {"items": {"type": "string"}},
      "pay": {"$ref": "#/$defs/pay"}, "pays": {"items": {"$ref": "#/$defs/pay"}}},
    "required": ["n", "day", "fees", "lines", "tags", "pay", "pays"],
    "$defs": {"pay": {"oneOf": [
      {"properties": {"kind": {"const": "card"}, "id": {"type": "integer"},
                      "sum": {"type": "integer"}}, "required": ["kind", "id", "sum"]},
      {"properties": {"kind": {"enum": ["sepa", "swift"]}, "id": {"type": "string"},
                      "iban": {"type": "string"}, "sum": {"type": "number"}},
       "required": ["kind", "id", "iban", "sum"]}]}}})"),
                                                      schema::Mode::closed, "args");
  cel::Environment environment;
  environment.declare("args", type_of(kSchema.root()));
  return cel::compile(source, environment, cel::Expect::anything);
}

// Each read as its path, with < if it is ordered, ! if converted, and its literals.
std::string payment_reads(std::string_view source) {
  const cel::Program program = compile_on_payment(source).program.value();
  std::string text;
  for (const Read& read : reads_of(program.root())) {
    if (!text.empty()) text += ' ';
    for (std::size_t i = 1; i < read.path.size(); ++i) text += (i > 1 ? "." : "") + read.path[i];
    text += std::string(read.ordered ? "<" : "") + (read.converted ? "!" : "");
    if (!read.literals.empty()) text += json::canonical(read.literals);
  }
  return text;
}

TEST_CASE("a test of its discriminator narrows a union") {
  const json::Value args = testing::J(R"({"pay": {"kind": "card", "id": 7, "sum": 1},
      "day": "1970-01-02", "pays": [{"kind": "sepa", "id": "a", "iban": "FR1", "sum": 1}]})");
  const std::array<cel::Input, 1> inputs{&args};
  for (const char* source : {
           "args.pay.kind == 'card' ? args.pay.id == 7 : args.pay.iban == args.pay.id",
           "!(args.pay.kind in ['sepa', 'swift']) || args.pay.iban != ''",
           "'card' != args.pay.kind || args.pay.sum / 2 == 0.5",
           "args.pays.filter(p, p.kind == 'sepa').map(q, q.iban + q.id) == ['FR1a']",
           "int(timestamp(args.day)) == 86400",
       }) {
    CAPTURE(source);
    CHECK(compile_on_payment(source).program.value().boolean(inputs).value == true);
  }
  for (const char* source :
       {"args.pay.iban == ''", "args.pay.kind == 'card' && args.pay.iban == ''",
        "args.pay.kind != 'sepa' && args.pay.id == 7",
        "args.pays[0].kind == 'sepa' && args.pay.iban == ''"}) {
    CHECK_FALSE_MESSAGE(compile_on_payment(source).program, source);
  }
}

TEST_CASE("only a default that is always filled in spares a has()") {
  const auto args = schema::Schema::compile(testing::J(R"({
    "properties": {
      "n": {"type": "integer", "default": 1},
      "maybe": {"type": ["integer", "null"], "default": 1},
      "inner": {"properties": {"n": {"type": "integer", "default": 1}}},
      "either": {"properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 1}},
                 "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}},
    "required": ["either"]})"),
                                            schema::Mode::closed, "args");
  const auto loads = [&](const char* source, Defaults defaults = Defaults::filled) {
    cel::Environment environment;
    environment.declare("args", type_of(args.root(), defaults));
    return cel::compile(source, environment, cel::Expect::anything).program.has_value();
  };
  CHECK(loads("args.n > 0"));
  CHECK(loads("has(args.n) && args.n > 0"));
  CHECK(loads("has(args.inner) && args.inner.n > 0"));
  CHECK(!loads("args.inner.n > 0"));
  CHECK(!loads("args.maybe > 0"));
  CHECK(!loads("args.either.b > 0"));
  CHECK(!loads("args.n > 0", Defaults::ignored));
}

TEST_CASE("reads are traced through optionals, bindings and comprehensions") {
  CHECK(payment_reads("args.?tip.orValue(0) > 5") == "tip<");
  CHECK(payment_reads("args.?tip.hasValue()") == "");
  CHECK(payment_reads("args.?code.orValue('') == 'a'") == R"(code["a"])");
  CHECK(payment_reads("decimal(args.?code.orValue('0')) > 5") == "code<!");
  CHECK(payment_reads("args.?tip.optMap(t, t > 5).orValue(false)") == "tip<");
  CHECK(payment_reads("cel.bind(p, args.pay, p.sum > 5)") == "pay.sum<");
  CHECK(payment_reads("cel.bind(a, args.n * 2, cel.bind(b, a + a, b > 5))") == "n<");
  CHECK(payment_reads("cel.bind(a, args.n * 2, true)") == "");
  CHECK(payment_reads("args.lines.all(i, l, l.price > i)") == "lines.price<");
  CHECK(payment_reads("args.fees.all(k, fee, fee < 5)") == "fees<");
  CHECK(payment_reads("sets.contains(['a'], args.tags)") == R"(tags["a"])");
}

}  // namespace
}  // namespace wg::policy
