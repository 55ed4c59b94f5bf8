// What the gate writes down: the chain, what stays private, and how floods are bounded.
#include <filesystem>

#include "json/canonical.hpp"
#include "ledger/checkpoints.hpp"
#include "log/merkle.hpp"
#include "requests/flood.hpp"
#include "support/gate/rig.hpp"

namespace wg::gate {
namespace {

using namespace std::chrono_literals;
using namespace requests;
using namespace testing;

TEST_CASE("records are chained, and a checkpoint signs the root of their tree") {
  const Rig rig;
  for (int i = 1; i < 140; ++i) {
    rig.pay({.id = std::to_string(i), .amount = "1", .order = fmt::format("ord_{}", i)});
  }
  log::TreeHasher tree;
  std::vector<log::Checkpoint> earlier;
  Digest previous;
  for (const Record& record : rig.log()) {
    REQUIRE(record.members.at("index") == json::Value(tree.size()));
    REQUIRE(record.prev == previous);
    tree.add(previous = log::leaf_hash(json::canonical(record.members)));
    if (tree.size() % 37 == 0 || tree.size() == 257)
      earlier.push_back({"", tree.size(), tree.root()});
  }
  rig.ledger().checkpoints().write();
  CHECK(rig.ledger().checkpoints().read()->root == tree.root());
  rig.ledger().inspect([&](const View& view) {
    for (const log::Checkpoint& checkpoint : earlier) CHECK(ledger::extends(view, checkpoint));
    CHECK_FALSE(ledger::extends(view, {"", 100, tree.root()}));
  });
}

TEST_CASE("nothing private is readable in the gate's files, and public arguments are") {
  Rig rig;
  const auto boss = rig.new_key(Role::approver, "private-boss", {"supervisor"});
  const Refund refund{.id = "private-id",
                      .amount = "123.45",
                      .order = "ord_987654321",
                      .reason = "private-reason",
                      .customer = "private-customer",
                      .user = {"private-user", {"support"}}};
  const std::string request = rig.submit(refund).request;
  rig.vote(*boss, request);
  rig.resume(request, refund);
  rig.gate->complete({request, Ending::done, "private-result"});
  json::Value stray = rig.claims({.id = "b"});
  stray.object().set("capability", "private-capability");
  rig.send(rig.sign(stray));
  stray = rig.claims({.id = "c"});
  stray.object().find("args")->object().set("currency", "private-currency");
  rig.send(rig.sign(stray));

  std::string lines;
  for (const Record& record : rig.log()) lines += json::canonical(record.members);
  CHECK(contains(lines, R"("public":{"amount":123.45,"currency":"EUR"})"));
  CHECK_FALSE(contains(lines, "private-"));
  CHECK_FALSE(contains(lines, "987654321"));
  rig.gate.reset();
  for (const auto& file : std::filesystem::directory_iterator(rig.home)) {
    const std::string bytes = slurp(file.path());
    for (const char* secret : {"private-id", "private-reason", "private-customer", "private-user",
                               "private-result", "987654321", "eyJhbGci"}) {
      CHECK_MESSAGE(!contains(bytes, secret), file.path().string());
    }
  }
}

TEST_CASE("a stranger's flood is summed up, with every refusal counted") {
  const Rig rig;
  const std::size_t before = rig.log().size();
  for (int i = 0; i < 300; ++i) REQUIRE(told(rig.send("junk")) == "rejected malformed");
  CHECK(rig.log().size() == before + 100);
  record_summaries(rig.ledger());
  CHECK(rig.log().back().members.at("refusals") == J(R"({"malformed": 200})"));
  CHECK(told(rig.submit({})) == "execute small");
}

TEST_CASE("an agent's flood is bounded in bytes, and a denial without a record still stands") {
  const Rig rig;
  const std::size_t before = rig.log().size();
  for (int i = 0; i < 30; ++i)
    rig.submit({.id = std::to_string(i), .reason = std::string(200000, 'x')});
  CHECK(rig.log().size() < before + 20);
  std::string envelope;
  const auto log_size = [&] {
    return rig.ledger().inspect([](const View& view) { return view.head.size; });
  };
  for (std::size_t size = 0, i = 0; size != log_size(); ++i) {
    size = log_size();
    envelope = rig.envelope({.id = fmt::format("small-{}", i)});
    REQUIRE(told(rig.send(envelope, {.status = "pending"})) == "denied not-refundable");
  }
  CHECK(told(rig.send(envelope)) == "denied not-refundable");
  CHECK(told(rig.submit({.id = "honest"})) == "execute small");
}

}  // namespace
}  // namespace wg::gate
