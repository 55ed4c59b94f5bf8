// What the top of writgate.h promises of every call.
#include <algorithm>
#include <set>
#include <sstream>

#include "capi/calls.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

using namespace std::string_literals;

void check_invalid(const Reply& reply, std::string_view cause) {
  CHECK_MESSAGE(reply.status == WRITGATE_INVALID, reply.text);
  CHECK_CONTAINS(reply.text, cause);
}

void spoil_pointers(const Call& call, const Invocation& invocation) {
  for (std::size_t i = 0; i < call.parameters.size(); ++i) {
    CAPTURE(i);
    const Parameter parameter = call.parameters[i];
    if (parameter == Parameter::state) {
      for (const Call::Word state : {0, 3}) check_invalid(invocation.with_word(i, state), "state");
    }
    if ((parameter == Parameter::gate && call.name != "writgate_sandbox_run") ||
        (parameter == Parameter::key && invocation.sample.key != nullptr) ||
        parameter == Parameter::request || parameter == Parameter::doc ||
        parameter == Parameter::text || parameter == Parameter::output) {
      check_invalid(invocation.with_word(i, 0), "NULL");
    }
  }
}

void spoil_json(const Invocation& invocation, std::size_t parameter, const std::string& right) {
  for (const std::string& wrong :
       {right.substr(0, right.size() - 1), right + "x", right + "\0 "s, "{'a': 1}"s,
        R"({"a": 1, "a": 1})"s, "{\"a\": \"\xff\"}"s, R"({"a": "\udc00"})"s, R"({"a": NaN})"s}) {
    check_invalid(invocation.with_text(parameter, wrong), "not valid JSON");
  }
}

void spoil_facts(const Invocation& invocation, std::size_t parameter, const std::string& right) {
  for (const std::string& wrong :
       {right.substr(0, right.size() - 1), right + "x", right + "\0 "s}) {
    check_invalid(invocation.with_text(parameter, wrong), "not valid JSON");
  }
  const auto edited = [&](std::string_view from, std::string_view to) {
    return invocation.with_text(parameter,
                                std::string(right).replace(right.find(from), from.size(), to));
  };
  for (const char* paid : {"NaN", "-Infinity", "1e999999999", R"(149, "paid": 150)"}) {
    check_invalid(edited(R"("paid": 149)", R"("paid": )"s + paid), "facts.order.paid");
  }
  for (const char* country : {"\xff", R"(\udc00)"}) {
    check_invalid(edited("FR", country), "facts.order.country");
  }
}

void spoil_options(const Invocation& invocation, std::size_t parameter, const json::Value& right) {
  const auto with_member = [&](std::string_view name, json::Value value) {
    json::Value wrong = right;
    wrong.object().set(name, std::move(value));
    return invocation.with_text(parameter, json::canonical(wrong));
  };
  check_invalid(invocation.with_text(parameter, "[]"), "an object");
  check_invalid(with_member("no_such_option", true), "no_such_option");
  for (const json::Member& member : right.object()) {
    CAPTURE(member.name);
    check_invalid(with_member(member.name, J("0.5")), member.name);
  }
}

void spoil_input(const Invocation& invocation, std::size_t parameter, const Input& input) {
  CAPTURE(parameter);
  switch (input.form) {
    case Input::Form::options:
      spoil_options(invocation, parameter, J(input.value));
      [[fallthrough]];
    case Input::Form::json:
      spoil_json(invocation, parameter, input.value);
      break;
    case Input::Form::facts:
      spoil_facts(invocation, parameter, input.value);
      break;
    case Input::Form::result:
      break;
    case Input::Form::text:
      check_invalid(invocation.with_text(parameter, "\xc3\x28"), "UTF-8");
      break;
    case Input::Form::path:
      check_invalid(invocation.with_text(parameter, input.value + "\0x"s), "NUL");
      CHECK(invocation.with_text(parameter, "").status > WRITGATE_NO);
      CHECK(invocation.with_text(parameter, "/dev/null/\xff").status > WRITGATE_NO);
      break;
    case Input::Form::bytes:
      for (const std::string& wrong : {""s, "\xff\0\x1b[2J"s, input.value + "\0x"s}) {
        const Reply reply = invocation.with_text(parameter, wrong);
        CHECK(reply.status != WRITGATE_OK);
        CHECK_MESSAGE(reply.status < WRITGATE_STORE, reply.text);
      }
  }
}

TEST_CASE("samples.cpp has every call of the header that returns a status") {
  std::set<std::string> sampled;
  for (const Call& call : every_call()) sampled.insert(call.name.substr(0, call.name.find(' ')));
  std::string header = project_file("include/writgate/writgate.h");
  std::replace_if(
      header.begin(), header.end(), [](char c) { return c == '(' || c == ')'; }, ' ');
  std::istringstream words(header);
  std::size_t declared = 0;
  for (std::string before, word; words >> word; before = word) {
    if ((before == "writgate_status" || before == "WRITGATE_GATE_CALL") &&
        word.starts_with("writgate_")) {
      CHECK_MESSAGE(sampled.contains(word), word);
      ++declared;
    }
  }
  CHECK(declared == sampled.size());
}

TEST_CASE("a wrong argument of any call is named, prints nothing and spoils nothing") {
  Postgres::shared();
  const std::string transcript = transcript_of([] {
    for (const Call& call : every_call()) {
      CAPTURE(call.name);
      Shop shop;
      const Invocation invocation(call, shop);
      spoil_pointers(call, invocation);
      invocation.each_input([&](std::size_t parameter, const Input& input) {
        if (call.name != "writgate_sandbox_run" || input.form != Input::Form::bytes) {
          spoil_input(invocation, parameter, input);
        }
      });
      // The right call still works, and needs no place for an error.
      const Reply reply = invocation.with_word(call.parameters.size() - 1, 0);
      CHECK_MESSAGE(reply.status == invocation.sample.status, reply.text);
    }
  });
  CHECK(transcript == "exit 0");
}

TEST_CASE("a write is recorded as finished, whatever its result holds") {
  Shop shop;
  for (const std::string& result :
       {""s, "{"s, "7\0x"s, "\xff"s, R"({"a": 1, "a": 2})"s, R"("\udc00")"s, "NaN"s, "1e999999999"s,
        std::string(1 << 20, '['), std::string(500, '[') + std::string(500, ']'),
        std::string((8 << 20) + 1, 'x')}) {
    CAPTURE(result.substr(0, 20));
    const std::string request = shop.submit();
    CHECK(shop.gate.complete(request, WRITGATE_DONE, result).receipt().has_value());
    const std::string asked = json::canonical(json::Object{{"request", request}});
    CHECK(shop.gate.call(writgate_gate_status, asked)["state"].text() == "done");
  }
  shop.require_log_verifies();
}

TEST_CASE("a failure needs no place for an error") {
  writgate_doc* doc = nullptr;
  CHECK(writgate_doc_parse(WRITGATE_STR("{"), &doc, nullptr) == WRITGATE_INVALID);
  CHECK(writgate_gate_info(nullptr, nullptr, 0, &doc, nullptr) == WRITGATE_INVALID);
}

TEST_CASE("calls that return no status take NULL") {
  writgate_error_free(nullptr);
  writgate_doc_free(nullptr);
  writgate_key_close(nullptr);
  writgate_gate_close(nullptr);
  writgate_request_free(nullptr);
  CHECK(std::string_view(writgate_error_message(nullptr)).empty());
  CHECK(writgate_request_doc(nullptr) == nullptr);
  CHECK(writgate_outcome_http_status(nullptr) == 500);
  for (const char* other : {"{}", "[]", R"({"outcome": 7})", R"({"outcome": "maybe"})"}) {
    CHECK(writgate::Outcome::parse(other).http_status() == 500);
  }
}

TEST_CASE("a getter gives NULL and no size for what is not there") {
  const auto doc = writgate::Doc::parse(R"({"a": ["x\u0000y"]})");
  const auto name = [](const writgate_doc* of, const char* path, size_t* size) {
    return writgate_doc_name(of, path, 0, size);
  };
  const std::vector<std::pair<const writgate_doc*, const char*>> absent{
      {nullptr, ""},       {doc.get(), nullptr}, {doc.get(), "a"},       {doc.get(), "/\xff"},
      {doc.get(), "/a/1"}, {doc.get(), "/a/-1"}, {doc.get(), "/a/0/0/"}, {doc.get(), "/~"}};
  for (const auto& [of, path] : absent) {
    for (const auto getter : {writgate_doc_json, writgate_doc_text, writgate_doc_inert, +name}) {
      size_t size = 7;
      CHECK(getter(of, path, &size) == nullptr);
      CHECK(size == 0);
    }
    CHECK(writgate_doc_count(of, path) == 0);
  }
  CHECK(writgate_doc_name(doc.get(), "", 1, nullptr) == nullptr);
  CHECK(doc["a"][0].text() == "x\0y"s);
}

TEST_CASE("what a getter lends outlives other reads, and a change that fails changes nothing") {
  auto doc = writgate::Doc::parse(R"({"a": [1, {"b": 2}], "c": "d"})");
  const std::string_view whole = doc.json();
  CHECK(doc["a"].inert() == R"([1,{"b":2}])");
  for (const char* path : {"a", "/c/e/f", "/a/5", "/\xff"}) {
    CHECK_THROWS_AS(doc.set(path, "x"), writgate::Error);
  }
  CHECK(whole == R"({"a":[1,{"b":2}],"c":"d"})");
  CHECK(doc.json() == whole);
  // The new value may be one that the document itself has lent.
  CHECK(doc.set_json("/c", doc["a"].json())["c"].json() == R"([1,{"b":2}])");
}

TEST_CASE("no input is kept after its call") {
  Shop shop;
  std::string envelope = shop.envelope(7);
  std::string user = Shop::kUser;
  const writgate::Verification verification = shop.gate.verify(envelope, user);
  envelope.assign(envelope.size(), 'x');
  user.assign(user.size(), 'x');
  if (!verification.request) throw std::logic_error("it did not verify");
  CHECK(shop.gate.decide(*verification.request, Shop::facts(7)).execute());
  shop.require_log_verifies();
}

TEST_CASE("a request is for the gate that verified it, and outlives that gate") {
  std::optional<Shop> first(std::in_place);
  const writgate::Request request = first->verified(7);
  first.reset();
  CHECK(request["resource"].text() == "orders/ord_7");
  Shop second;
  CHECK_THROWS_WITH(static_cast<void>(second.gate.decide(request, Shop::facts(7))),
                    "the request was verified by another gate");
}

}  // namespace
}  // namespace wg::testing
