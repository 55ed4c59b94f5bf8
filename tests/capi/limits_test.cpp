// Input past the limits that docs/ states, in a process with little memory and time.
#include <sys/mman.h>
#include <sys/resource.h>

#include <fstream>

#include "base/bytes.hpp"
#include "capi/calls.hpp"
#include "support/postgres.hpp"

namespace wg::testing {
namespace {

// Passing either ends the child, or gives WRITGATE_MEMORY.
void cap_memory_and_time() {
#ifdef __SANITIZE_ADDRESS__
  constexpr rlim_t kSeconds = 300;  // and no cap on memory, of which ASan maps terabytes
#else
  constexpr rlim_t kSeconds = 60;
  rlim_t pages = 0;
  std::ifstream figures("/proc/self/statm");
  for (int field = 0; field < 6; ++field) figures >> pages;
  const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (rlim_t{512} << 20);
  const rlimit memory{bytes, bytes};
  REQUIRE(setrlimit(RLIMIT_DATA, &memory) == 0);
#endif
  const rlimit time{kSeconds, kSeconds};
  REQUIRE(setrlimit(RLIMIT_CPU, &time) == 0);
}

// 8 GiB, of which only the ends can be read without a crash.
std::string_view endless_text() {
  constexpr std::size_t kSize = std::size_t{8} << 30;
  constexpr std::size_t kEnd = 65536;
  auto* text = static_cast<char*>(
      mmap(nullptr, kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  for (char* end : {text, text + kSize - kEnd}) {
    REQUIRE(mprotect(end, kEnd, PROT_READ | PROT_WRITE) == 0);
    std::fill_n(end, kEnd, 'x');
  }
  return {text, kSize};
}

std::string repeated(std::string_view part, std::size_t times) {
  std::string text(part);
  while (text.size() < part.size() * times) text += text;
  text.resize(part.size() * times);
  return text;
}

// `format` with each number from 1 to `count`, and with the one before it.
std::string numbered(std::string_view format, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += fmt::format(fmt::runtime(format), i, i - 1);
  return text;
}

std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const writgate::Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("no call reads an input of gigabytes before it refuses it") {
  Postgres::shared();
  const std::string transcript = transcript_of([] {
    const std::string_view endless = endless_text();
    cap_memory_and_time();
    for (const Call& call : every_call()) {
      CAPTURE(call.name);
      Shop shop;
      const Invocation invocation(call, shop);
      invocation.each_input([&](std::size_t parameter, const Input& input) {
        CAPTURE(parameter);
        if (input.form == Input::Form::result) return;  // it is never refused, and so is hashed
        const Reply reply = invocation.with_text(parameter, endless);
        CHECK(reply.status != WRITGATE_OK);
        CHECK_MESSAGE(reply.status <= WRITGATE_NOT_FOUND, reply.text);
        const bool is_facts = input.form == Input::Form::facts;
        if (input.form != Input::Form::options && input.form != Input::Form::json && !is_facts)
          return;
        CHECK_CONTAINS(reply.text, "8 MiB");
        CHECK_CONTAINS(invocation.with_text(parameter, std::string(1 << 20, '[')).text,
                       "64 levels");
        CHECK_CONTAINS(invocation.with_text(parameter, "1e999999999").text,
                       is_facts ? "out of range" : "JSON");
      });
    }
  });
  CHECK(transcript == "exit 0");
}

TEST_CASE("an envelope past any of its limits is rejected") {
  const std::string transcript = transcript_of([] {
    cap_memory_and_time();
    Shop shop;
    const std::string right = shop.envelope(1);
    const auto answer = [&](const std::string& envelope) {
      const writgate::Verification verification = shop.gate.verify(envelope, Shop::kUser);
      return verification.outcome ? std::string(verification.outcome->json()) : "verified";
    };
    const auto with_payload = [&](const std::string& payload) {
      return answer(right.substr(0, right.find('.') + 1) + to_base64url(payload) +
                    right.substr(right.rfind('.')));
    };
    const auto with_claim = [&](std::string_view name, json::Value value) {
      json::Value claims = Shop::claims(1);
      claims.object().set("iat", 1000);
      claims.object().set("exp", 1060);
      claims.object().set(name, std::move(value));
      return with_payload(json::canonical(claims));
    };
    CHECK_CONTAINS(answer(std::string((1 << 20) + 1, 'x')), "too_large");
    CHECK_CONTAINS(answer(std::string(900000, 'A') + right), "header is over 8192");
    CHECK_CONTAINS(with_payload(std::string(700000, '[')), "32 levels");
    CHECK_CONTAINS(with_payload("[" + std::string(700000, '1') + "]"), "JSON");
    CHECK_CONTAINS(with_payload("{" + numbered(R"("{0}":0,)", 60000) + R"("1":0})"), "JSON");
    CHECK_CONTAINS(with_claim("exp", 1301), "at most 300 s");
    for (const char* name : {"iss", "sub", "aud", "jti", "policy", "capability"}) {
      CHECK_CONTAINS(with_claim(name, std::string(513, 'x')), "over 512 bytes");
    }
    CHECK_CONTAINS(with_claim("resource", std::string(2049, 'x')), "over 2048 bytes");
    CHECK_CONTAINS(with_claim("context", json::Object{{"a", std::string(65536, 'x')}}), "65536");
    CHECK(answer(right) == "verified");
  });
  CHECK(transcript == "exit 0");
}

TEST_CASE("a policy past any of its limits does not load") {
  const std::string transcript = transcript_of([] {
    cap_memory_and_time();
    const auto errors = [](const std::string& text) {
      const auto report =
          writgate::Doc::from(writgate_policy_check, text.data(), text.size(), "", 0);
      return std::string(report["errors"].text().substr(0, 2000));
    };
    const auto edited = [&](std::string_view from, const std::string& to) {
      std::string text = Shop::policy();
      return errors(text.replace(text.rfind(from), from.size(), to));
    };
    CHECK_CONTAINS(errors("[" + repeated("0,", 4000000) + "0]"), "values");
    CHECK_CONTAINS(errors("{" + repeated("a: ", 2500000) + "}"), "values");
    if (is_long_run()) CHECK_CONTAINS(errors(repeated("- 0\n", 2000000)), "values");
    CHECK_CONTAINS(errors(std::string(8 << 20, '[')), "64 deep");
    CHECK_CONTAINS(errors("a0: &a0 [x]\n" + numbered("a{0}: &a{0} [*a{1}, *a{1}]\n", 60)),
                   "aliases");
    CHECK_CONTAINS(edited("    rules:\n",
                          "    rules:\n" + numbered("      - {{id: r{0}, deny: false}}\n", 300)),
                   "more than 200 items");
    CHECK_CONTAINS(
        edited("    limits:\n",
               "    limits:\n" +
                   numbered("      - {{id: l{0}, per: [agent], max: 1, window: 1h}}\n", 300)),
        "more than 32 items");
    CHECK_CONTAINS(edited("agents: [", "agents: [" + numbered("a{0}, ", 100000)),
                   "more than 100000 items");
    CHECK_CONTAINS(edited("roles: [support,", "roles: [" + numbered("r{0}, ", 1000)),
                   "more than 1000 items");
    CHECK_CONTAINS(edited("per: [agent]", "per: [" + repeated("agent, ", 8) + "resource]"),
                   "more than 8 items");
    CHECK_CONTAINS(edited("From 50 EUR", std::string(1001, 'x')), "than 1000 bytes");
    CHECK_CONTAINS(edited("Refund part", std::string(8001, 'x')), "than 8000 bytes");
    CHECK_CONTAINS(edited("orders/", std::string(257, 'x') + "/"), "than 256 bytes");
    CHECK_CONTAINS(edited("args.amount < 50", repeated("true && ", 20000) + "true"),
                   "than 65536 bytes");
    CHECK_CONTAINS(edited("args.amount < 50", repeated("(", 30000) + "true" + repeated(")", 30000)),
                   "100 levels");
    CHECK_CONTAINS(edited("^ord_", repeated("a?", 100000)), "than 4096 bytes");
    const std::string chain = "    facts:\n      $defs:\n        d0: {type: string}\n" +
                              numbered("        d{0}: {{$ref: '#/$defs/d{1}'}}\n", 80) +
                              "      properties:\n        deep: {$ref: '#/$defs/d80'}\n";
    CHECK_CONTAINS(edited("    facts:\n      properties:\n", chain), "than 64 steps");
    CHECK_CONTAINS(
        edited("            paid:",
               numbered("            f{0}: {{type: string}}\n", 20000) + "            paid:"),
        "too large");
  });
  CHECK(transcript == "exit 0");
}

TEST_CASE("a file that never ends is refused") {
  const std::string transcript = transcript_of([] {
    cap_memory_and_time();
    Shop shop;
    const json::Object file{{"file", "/dev/zero"}};
    const auto refusal = [](auto function, const json::Object& options, auto... rest) {
      const std::string text = json::canonical(options);
      return refusal_of([&] {
        const auto report = writgate::Doc::from(function, text.data(), text.size(), rest...);
        throw writgate::Error(WRITGATE_NO, std::string(report.json()));
      });
    };
    CHECK_CONTAINS(refusal_of([] { writgate::Key::open("/dev/zero"); }), "larger than");
    CHECK_CONTAINS(refusal(writgate_policy_test, file), "larger than");
    CHECK_CONTAINS(refusal(writgate_drill, file), "larger than");
    CHECK_CONTAINS(
        refusal(writgate_export_verify,
                {{"file", "/dev/zero"}, {"log_key", shop.call(writgate_gate_info).at("log_key")}},
                nullptr, nullptr),
        "line");
  });
  CHECK(transcript == "exit 0");
}

}  // namespace
}  // namespace wg::testing
