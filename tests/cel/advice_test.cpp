#include "cel/check/macro_forms.hpp"
#include "cel/fixture.hpp"

namespace wg::cel::fixture {
namespace {

struct AdviceCase {
  const char* slip;
  const char* advice;
  const char* followed;
};

TEST_CASE("following a message's advice gives an expression that runs") {
  const char* args = R"({"amount": 1.5, "count": 2, "text": "1h", "day": "2027-01-01",
      "flag": true, "counts": [1], "content-type": "a", "when": "2027-01-01T00:00:00Z"})";
  for (const AdviceCase& row : std::initializer_list<AdviceCase>{
           {"args['region'] == ''", "test has(args.region) first",
            "has(args.region) && args['region'] == ''"},
           {"args.extra == 1", "tested with has()", "has(args.extra)"},
           {"args.content_type", "\"`content-type`\"?", "args.`content-type`"},
           {"args['content_type']", "\"content-type\"?", "args['content-type']"},
           {"amount", "\"args.amount\"?", "args.amount"},
           {"args.counts.size", "call it as size()", "args.counts.size()"},
           {"args.amount.abs()", "write math.abs(n)", "math.abs(args.amount)"},
           {"min(args.count, 1)", "write math.least(a, b)", "math.least(args.count, 1)"},
           {"math.max(args.count, 1)", "write math.greatest(a, b)", "math.greatest(args.count, 1)"},
           {"round(args.amount)", "write math.round(n)", "math.round(args.amount)"},
           {"floor(args.amount)", "write math.floor(n)", "math.floor(args.amount)"},
           {"ceil(args.amount)", "write math.ceil(n)", "math.ceil(args.amount)"},
           {"len(area)", "write size(items)", "size(area)"},
           {"lower(agent)", "write text.lowerAscii()", "agent.lowerAscii()"},
           {"upper(agent)", "write text.upperAscii()", "agent.upperAscii()"},
           {"any(args.counts)", "write items.exists(x, x > 0)", "args.counts.exists(x, x > 0)"},
           {"area.includes('FR')", "write item in list", "'FR' in area"},
           {"area.contains(['FR'])", "sets.contains(list, items)", "sets.contains(area, ['FR'])"},
           {"args.has('region')", "write has(args.note)", "has(args.region)"},
           {"has(args['region'])", "as in has(args.note)", "has(args.region)"},
           {"cel.bind(1)", "as in cel.bind(x, 2, x * x)", "cel.bind(x, 2, x * x)"},
           {"args.day < now", "convert with timestamp()", "timestamp(args.day) < now"},
           {"now > '2027-01-01'", "convert with timestamp()", "now > timestamp('2027-01-01')"},
           {"now + args.text", "convert with duration()", "now + duration(args.text)"},
           {"now - '1h'", "convert with duration()", "now - duration('1h')"},
           {"double(args.count) % 2", "with decimal()", "decimal(double(args.count)) % 2"},
           {"args.count == 2u", "the uint with decimal()", "args.count == decimal(2u)"},
           {"1 < args.count < 3", "join comparisons with &&", "1 < args.count && args.count < 3"},
           {"args.?region == ''", "with orValue()", "args.?region.orValue('') == ''"},
           {"[?agent]", "leave it out", "[agent]"},
           {"args.counts[-1]", "list[size(list) - 1]", "args.counts[size(args.counts) - 1]"},
           {"args.amount < 1 / 3", "as in 1.0 / 3", "args.amount < 1.0 / 3"},
           {"args.count < 99999999999999999999", "end it in .0",
            "args.count < 99999999999999999999.0"},
           {"agent not in area", "write !(x in y)", "!(agent in area)"},
           {"args.flag or true", "write ||", "args.flag || true"},
           {"args.flag & true", "write &&", "args.flag && true"},
           {"agent = ''", "compare with ==", "agent == ''"},
           {"true # why", "starts with //", "true // why"},
           {"now + 90m", "duration(\"90m\")", "now + duration(\"90m\")"},
           {"agent.matches('\\d')", "raw string", "agent.matches(r'\\d')"},
       }) {
    CHECK_CONTAINS(faults(row.slip), row.advice);
    const std::string outcome = result(row.followed, args);
    CHECK_FALSE_MESSAGE((outcome.starts_with("error") || outcome.starts_with("refused")), outcome);
  }
}

TEST_CASE("the example in a macro's message compiles") {
  for (const std::string_view name : macro_names()) {
    const std::string message = faults(fmt::format("args.counts.{}()", name));
    const std::string example = message.substr(message.find("as in ") + 6);
    CHECK(faults("cel.bind(items, args.counts, " + example + ")") == "");
  }
}

TEST_CASE("no advice is given where following it would fail") {
  for (const char* source :
       {"args.count.size", "agent.contains", "now > 'soon'", "now * agent", "args.wait > '1d'",
        "args.flag == 1", "0x1ffffffffffffffff", "trimm(agent)"}) {
    const std::string message = faults(source);
    CHECK_MESSAGE((!message.empty() && message.find(';') == std::string::npos), message);
  }
  CHECK(faults("args.extras[0]").find("has()") == std::string::npos);
}

}  // namespace
}  // namespace wg::cel::fixture
