#include "policy/yaml.hpp"

#include <rapidcheck.h>

#include <random>

#include "json/canonical.hpp"
#include "policy/samples.hpp"

namespace wg::policy {
namespace {

using testing::J;

json::Value read_yaml(std::string_view text) {
  Source source(text, "f.yaml", Fault::invalid);
  const Document document(source);
  source.finish();
  return document.root().to_json();
}

std::string yaml_error(std::string_view text) {
  return testing::error_of([&] { read_yaml(text); });
}

std::string replace_all(std::string_view text, char from, std::string_view to) {
  std::string out;
  for (const char c : text) out += c == from ? to : std::string_view(&c, 1);
  return out;
}

TEST_CASE("scalars are those of YAML 1.2, with exact numbers") {
  CHECK(read_yaml("[FR, NO, yes, off, 12:30, 2027-01-01, 1_000, '1', \"true\", 'null']") ==
        J(R"(["FR","NO","yes","off","12:30","2027-01-01","1_000","1","true","null"])"));
  CHECK(read_yaml("[True, FALSE, ~, null, +1, .5, 1e3, 0.1, 9007199254740993]") ==
        J("[true, false, null, null, 1, 0.5, 1000, 0.1, 9007199254740993]"));
  for (const char* unclear : {"a: 010", "a: 0x10", "a: .inf", "a: .nan"}) {
    CHECK_CONTAINS(yaml_error(unclear), "f.yaml:1:4: error: write ");
  }
  CHECK_CONTAINS(yaml_error("a: 1e9999"), "a number has at most");
}

TEST_CASE("a negation is never lost to a YAML tag") {
  for (const char* text : {"a: ! x", "a: !x", "a: !has(x.y)", "a: !(x in [1])", "a: &k ! x"}) {
    CHECK_CONTAINS(yaml_error(text), "put the whole text in quotes");
  }
}

TEST_CASE("nothing in a file is silently dropped") {
  CHECK_CONTAINS(yaml_error("a: \"x\nb: 2\n"), "1:4: error: this quote is never closed");
  CHECK_CONTAINS(yaml_error("a: 'it''s\nb: 2\n"), "never closed");
  CHECK_CONTAINS(yaml_error("a: 1\nb: 2\n'a': 3"), "3:1: error: the key \"a\" is given twice");
  CHECK_CONTAINS(yaml_error(R"({"a": 1, "a": 2})"), "1:10: error: the key \"a\" is given twice");
  CHECK_CONTAINS(yaml_error("a: 1\n---\nb: 2"), "one document");
  CHECK_CONTAINS(yaml_error("a: 1\n---\n---\nb: 2"), "one document");
  CHECK_CONTAINS(yaml_error("{a: 1}, b"), "one document");
  CHECK_CONTAINS(yaml_error("a: 1\n\x04\nb: 2"), "2:1: error: a control character");
  CHECK_CONTAINS(yaml_error("a: caf\xe9 noir"), "1:7: error: this byte is not UTF-8");
  CHECK(read_yaml("# note\ra: 1\rb: 2") == J(R"({"a":1,"b":2})"));
  CHECK(read_yaml("---\na: 1\n...\n") == J(R"({"a":1})"));
}

TEST_CASE("a syntax error comes with its usual cure") {
  CHECK_CONTAINS(yaml_error("a:\n\tb: 1\n"), "indent with spaces");
  CHECK_CONTAINS(yaml_error("a: x ? y : z\n"), "put text that holds \": \" in quotes");
  CHECK_CONTAINS(yaml_error("a: \"^\\d$\"\n"), "in single quotes");
  CHECK_CONTAINS(yaml_error("a:\n    b: [1]\n\u00a0   c: [2]\n    d: 3\n"), "no-break space");
  CHECK_CONTAINS(yaml_error("a:\u00a0x\nb: 1\n"), "no-break space");
  CHECK_CONTAINS(yaml_error("```yaml\na: 1\n```\n"), "Markdown fence");
  CHECK_CONTAINS(yaml_error("// note\n{\n\"a\": 1,\n\"b\": 2}"), "not //");
  CHECK_CONTAINS(yaml_error("# only a comment\n"), "the file is empty");
}

TEST_CASE("anchors and merges are followed") {
  CHECK(read_yaml("a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: *x").at("b") == J(R"({"p":1,"q":3})"));
  CHECK_CONTAINS(yaml_error("a: &x [*x]"), "inside its anchor");
}

TEST_CASE("a file past the limits is refused") {
  std::string laughs = "a0: &a0 [x, x]\n";
  std::string chain = laughs;
  for (int i = 1; i < 80; ++i) {
    laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  CHECK_CONTAINS(yaml_error(laughs), "with its aliases written out");
  CHECK_CONTAINS(yaml_error(chain), "nested more than 64 deep");
  CHECK_CONTAINS(yaml_error(std::string(1'000'000, '[')), "nested more than 64 deep");
  for (const std::size_t depth : {100, 1'000'000}) {
    CHECK_CONTAINS(yaml_error("a: " + replace_all(std::string(depth, '['), '[', "[1,") +
                              std::string(depth, ']')),
                   "1:193: error: this is nested more than 64 deep");
  }
  CHECK(read_yaml("- '" + std::string(100, '[') + "'") == json::Array{std::string(100, '[')});
  CHECK_CONTAINS(yaml_error(replace_all(std::string(1000, '-'), '-', "- ")), "nested more than");
  CHECK_CONTAINS(yaml_error(std::string(Source::kMaxBytes + 1, ' ')), "larger than 8 MiB");
}

TEST_CASE("a policy is the same however it was saved") {
  const std::string text = refund_text();
  const auto clean = load(text, "p.yaml");
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : text) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  const std::string compact = json::canonical(clean->content);
  for (const std::string& saved :
       {"\xef\xbb\xbf" + text, replace_all(text, '\n', "\r\n"), "\n\n" + text + "\n\n", little, big,
        compact, "\xef\xbb\xbf\t" + edited(compact, ":{", "\r\n\t:\t{\r\n\t\t")}) {
    const auto policy = load(saved, "p.yaml");
    CHECK(policy->digest == clean->digest);
    CHECK(load(policy->text, "stored")->digest == clean->digest);
  }
  CHECK(load(edited(text, "max: 200", "max: 201"), "p.yaml")->digest != clean->digest);
}

TEST_CASE("JSON means what it means to a JSON parser") {
  const char* text =
      R"({"a": "\ud83d\ude00 \\ud83d \/ \u00a0\u0085\u0000 # '", "<<": {"b": -0.0}})";
  CHECK(read_yaml(text) == J(text));
  CHECK(rc::check([](const std::vector<std::uint8_t>& codes) {
    std::string word;
    for (const std::uint8_t code : codes) word += static_cast<char>(code % 128);
    const json::Value value = json::Object{{word, json::Array{word, json::Object{{"k", word}}}}};
    RC_ASSERT(read_yaml(json::canonical(value)) == value);
  }));
}

TEST_CASE("a damaged policy loads or gets an error with a place") {
  std::mt19937_64 random(testing::seed());
  const std::string_view marks = "\"'[]{}:,-&*!|>#?\\\n\t 0x";
  for (int round = 0; round < 1000; ++round) {
    std::string text = pay_text();
    for (int edits = 0; edits < 2; ++edits) {
      text.replace(random() % text.size(), random() % 3, 1, marks[random() % marks.size()]);
    }
    const std::string error = load_error(text);
    CHECK_MESSAGE((error == "no error" || error.starts_with("p.yaml:")), text);
  }
}

}  // namespace
}  // namespace wg::policy
