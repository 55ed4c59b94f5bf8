#include <set>
#include <thread>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "audit/history.hpp"

using namespace wg;
using namespace wg::testing;

namespace {

// The record that the first problem names, or -1.
std::int64_t blamed(const json::Value& report) {
  if (report.at("ok").boolean()) return -1;
  const json::Value* index = report.at("problems").array().at(0).find("index");
  return index != nullptr ? index->integer() : -1;
}

std::string text_of(const std::vector<store::Entry>& entries) {
  std::string text;
  for (const store::Entry& entry : entries) text += entry.line + '\n';
  return text;
}

}  // namespace

TEST_CASE("an honest log verifies, at the gate and offline, with every signature checked") {
  const History rig(Rig::On::chosen);
  const std::string note = checkpoint_of(rig);
  int signatures = 0;
  for (const records::Record& record : rig.log()) {
    for (const char* name : {"envelope", "approval", "claim", "receipt"}) {
      signatures += record.evidence && record.evidence->find(name) != nullptr ? 1 : 0;
    }
  }
  const json::Value report = verified(rig, {note});
  CHECK(finding(report) == "ok");
  CHECK(report.at("size") == rig.log().size());
  CHECK(report.at("covered") == report.at("size"));
  CHECK(report.at("signatures") == signatures);

  for (const bool evidence : {false, true}) {
    const json::Value offline = verified_export(rig, exported(rig, evidence), {note});
    CHECK(finding(offline) == "ok");
    CHECK(offline.at("root") == report.at("root"));
    CHECK(offline.at("evidence") == evidence);
    CHECK(offline.at("signatures") == (evidence ? signatures : 0));
  }
}

TEST_CASE("the report says how far a checkpoint covers") {
  const History rig;
  const std::string note = checkpoint_of(rig);
  const std::size_t size = rig.log().size();
  rig.pay({.id = "later", .order = "ord_20"});
  CHECK(verified_export(rig, exported(rig, false)).at("covered") == 0);
  const json::Value report = verified_export(rig, exported(rig, false), {note});
  CHECK(report.at("covered") == size);
  CHECK(report.at("size") == size + 2);
}

TEST_CASE("an edit, a deletion or a swap of any record is caught, and the record is named") {
  History rig;
  const std::string note = checkpoint_of(rig);
  const Contents honest(rig);
  const auto last = std::ssize(honest.entries) - 1;
  for (std::int64_t index = 0; index <= last; ++index) {
    CAPTURE(index);
    Contents edited = honest;
    std::string& line = edited.entries[index].line;
    line.insert(line.size() - 1, R"(,"z":1)");
    Contents shorter = honest;
    shorter.entries.erase(shorter.entries.begin() + index);
    Contents swapped = honest;
    const std::int64_t other = index < last ? index + 1 : index - 1;
    std::swap(swapped.entries[index].line, swapped.entries[other].line);

    // Offline, only the checkpoint shows an edit of the last record.
    const json::Value offline = verified_export(rig, text_of(edited.entries), {note});
    CHECK(finding(offline) != "ok");
    CHECK(blamed(offline) == (index < last ? index : -1));
    CHECK(blamed(verified_export(rig, text_of(shorter.entries), {note})) == index);
    CHECK(blamed(verified_export(rig, text_of(swapped.entries), {note})) == std::min(index, other));
    if (index % 7 != 0 && index != last) continue;
    edited.put_back(rig);
    CHECK(blamed(verified(rig)) == index);
    shorter.put_back(rig);
    CHECK(blamed(verified(rig)) == index);
    swapped.put_back(rig);
    CHECK(blamed(verified(rig)) == std::min(index, other));
  }
}

TEST_CASE("no byte of an export with evidence can change") {
  const History rig;
  const std::string note = checkpoint_of(rig);
  const std::string honest = exported(rig, true);
  for (std::size_t at = seed() % 997; at < honest.size(); at += 997) {
    std::string text = honest;
    text[at] = static_cast<char>(text[at] ^ (1 << at % 8));
    CAPTURE(at);
    CHECK(finding(verified_export(rig, text, {note})) != "ok");
  }
}

TEST_CASE("a cut tail is caught by the store's head, and offline by a checkpoint alone") {
  History rig;
  const std::string note = checkpoint_of(rig);
  Contents cut(rig);
  cut.entries.resize(20);
  cut.put_back(rig);
  CHECK_CONTAINS(finding(verified(rig)), "the records from 20 on are missing");
  CHECK(verified_export(rig, text_of(cut.entries)).at("covered") == 0);
  CHECK_CONTAINS(finding(verified_export(rig, text_of(cut.entries), {note})), "tail was cut off");
  CHECK(finding(verified_export(rig, "")) == "the log has no records");
}

TEST_CASE("a log that was wholly chained anew is caught by a checkpoint kept elsewhere") {
  History rig;
  const std::string kept = checkpoint_of(rig);
  forge(rig, [](records::Record& record) {
    if (record.type() == "pause") record.members.object().set("by", "someone else");
  });
  const std::string resigned = checkpoint_of(rig);
  CHECK(finding(verified(rig, {resigned})) == "ok");
  for (const json::Value& report : {verified(rig, {resigned, kept}),
                                    verified_export(rig, exported(rig, false), {resigned, kept})}) {
    CHECK_CONTAINS(finding(report), "was rewritten");
    CHECK(column(report.at("problems"), "checkpoint") == "1");
  }
}

TEST_CASE("another gate's log, key or checkpoint is refused") {
  const Rig rig;
  const Rig other;
  CHECK_CONTAINS(finding(verified_export(rig, exported(other, false))), "another log key");
  CHECK_CONTAINS(finding(verified(rig, {checkpoint_of(other)})), "not signed by the key");
  const auto key = log::VerifierKey::parse(other.ledger().identity().log_key);
  CHECK(finding(audit::verify_gate(rig.ledger(), key, {})) != "ok");
}

TEST_CASE("evidence that was altered, moved or removed is caught") {
  History rig;
  const std::uint64_t index = rig.find({rig.paid});
  Contents contents(rig);
  store::Entry& entry = contents.entries[index];
  std::string expected = fmt::format("the evidence of record {} was altered", index);
  SUBCASE("a bit") { entry.evidence[50] ^= 1; }
  SUBCASE("a label, to hide it from a search") { entry.labels.back() ^= 1; }
  SUBCASE("another record's") { entry.evidence = contents.entries[index + 1].evidence; }
  SUBCASE("removed") {
    entry.evidence = entry.labels = "";
    expected = fmt::format("the evidence of record {} is gone, and no erasure lists it", index);
  }
  contents.put_back(rig);
  CHECK(finding(verified(rig)) == expected);
}

TEST_CASE("evidence that was altered in an export, or left out of it, is caught") {
  const History rig;
  std::string text = exported(rig, true);
  const std::size_t facts = text.find(R"("paid":149)");
  CHECK_CONTAINS(
      finding(verified_export(rig, std::string(text).replace(facts, 10, R"("paid":150)"))),
      "its evidence is not the one that it names");
  const std::size_t start = text.rfind(R"(,"evidence":{)", facts);
  text.erase(start, text.find('\n', start) - 1 - start);
  CHECK_CONTAINS(finding(verified_export(rig, text)), "is gone, and no erasure lists it");
}

TEST_CASE("a direct edit of any kind of row shows") {
  History rig;
  const Contents honest(rig);
  std::set<std::string> kinds;
  for (const auto& [key, value] : honest.rows) {
    // Without its head or identity a gate does not even open.
    if (key >= ledger::kUnloggedPrefix || key == ledger::row_key::kHead ||
        key == ledger::row_key::kIdentity)
      continue;
    const std::string what = ledger::row_key::describe(key);
    if (!kinds.insert(what.substr(0, 8)).second) continue;
    Contents edited = honest;
    edited.rows[key] += '\1';
    if (key == ledger::row_key::kControl) {  // which must still read, too
      auto control = unpack<ledger::Control>(value);
      control.not_before = 1;
      edited.rows[key] = pack(control);
    }
    edited.put_back(rig);
    CHECK(finding(verified(rig)) ==
          "the store was edited: " + what + " is not as the log leaves it");
    edited.rows.erase(key);
    edited.put_back(rig);
    CHECK(finding(verified(rig)) == "the store was edited: " + what + " is missing");
  }
  CHECK(kinds.size() >= 9);
}

TEST_CASE("a key that was slipped into the store shows, even after it is taken out again") {
  History rig;
  Rig other;
  const std::string key = ledger::row_key::key(other.agent->public_key().kid());
  Contents contents(rig);
  auto row = unpack<ledger::KeyRow>(Contents(other).rows.at(key));
  row.seal = ledger::seal_for(rig.ledger().secret(), other.agent->public_key().kid(), row);
  contents.rows[key] = pack(row);
  contents.put_back(rig);
  CHECK_CONTAINS(finding(verified(rig)), "is there, and no record made it");

  rig.agent = std::move(other.agent);
  CHECK(told(rig.pay({.id = "theft", .order = "ord_20"})) == "execute small");
  contents = Contents(rig);
  contents.rows.erase(key);
  contents.put_back(rig);
  CHECK_CONTAINS(finding(verified(rig)), "a key that the log never registered");
}

TEST_CASE("a counter that was set back for a while shows in the decision that read it") {
  Rig rig(shop_policy(), Rig::On::sqlite);
  rig.pay({});
  Contents contents(rig);
  std::erase_if(contents.rows, [](const auto& row) {
    return ledger::row_key::describe(row.first) == "a limit's counter";
  });
  contents.put_back(rig);
  CHECK(told(rig.pay({.id = "second", .amount = "41"})) == "execute small");
  CHECK_CONTAINS(finding(verified(rig)), "is not what the log adds up to");
}

TEST_CASE("an older store that was put back is caught") {
  History rig;
  const Contents older(rig);
  const std::string old_note = checkpoint_of(rig);
  admin::revoke_key(rig.ledger(), rig.agent->public_key().kid(), "tester");
  const std::string kept = checkpoint_of(rig);
  older.put_back(rig);

  SUBCASE("by the gate's own checkpoint, until it is reconciled") {
    CHECK_CONTAINS(finding(verified(rig)), "an older copy was put back");
    CHECK(rig.log().size() == older.entries.size());
    CHECK(told(rig.submit({.id = "new", .order = "ord_20"})) == "rejected revoked_key");
    CHECK_CONTAINS(finding(verified(rig)), "nobody has reconciled it");
    admin::unpause(rig.ledger(), "", true, "tester");
    const json::Value report = verified(rig);
    CHECK(finding(report) == "ok");
    CHECK(column(report.at("restores"), "cause") == "behind its checkpoint");
    CHECK_CONTAINS(finding(verified(rig, {kept})), "was rewritten");
  }
  SUBCASE("by one kept elsewhere, when the gate's went back with it") {
    replace_file(rig.home + "/checkpoint", old_note);
    CHECK(finding(verified(rig)) == "ok");
    CHECK_CONTAINS(finding(verified(rig, {kept})), "an older copy was put back");
  }
}

TEST_CASE("writers carry on during a verification, which covers what they wrote") {
  const Rig rig;
  rig.ledger().write([](ledger::Writer& writer) {
    for (std::uint64_t i = 0; i < 2 * audit::kEvidencePage; ++i)
      writer.append({records::Unpause{"tester"}});
  });
  int calls = 0;
  const auto write_meanwhile = [&](std::uint64_t done, std::uint64_t total) {
    CHECK(done <= total);
    ++calls;
    std::thread([&] {
      rig.pay({.id = fmt::format("id-{}", calls), .order = fmt::format("ord_{}", calls)});
    }).join();
  };
  const json::Value report = audit::verify_gate(rig.ledger(), std::nullopt, {}, write_meanwhile);
  CHECK(finding(report) == "ok");
  CHECK(calls >= 3);
  CHECK(report.at("signatures").integer() >= 2 * (calls - 1));
  CHECK(finding(verified(rig)) == "ok");
}

TEST_CASE("a shared store's queue counts towards its state, and a dropped record shows") {
  const Rig rig(shop_policy(), Rig::On::postgres);
  rig.pay({});
  rig.ledger().catch_up();
  // Its gate's own thread would chain the queue, so a host that died at once is made by hand.
  const auto commit = [&](const std::function<void(store::Draft&)>& work) {
    const ForkGuard guard;
    for (bool done = false; !done;) {
      const auto transaction = rig.ledger().store().write();
      store::Draft draft(*transaction);
      work(draft);
      done = transaction->commit(draft.batch());
    }
  };
  const std::string host = std::string(ledger::kQueuedCounts) + "died";
  const auto queue_pause = [&](store::Draft& draft) {
    ledger::Writer writer(rig.ledger(), draft);
    writer.append({records::Pause{"tester"}});
    draft.add(host, Sum(1));
  };
  SUBCASE("waiting") {
    commit(queue_pause);
    const json::Value report = verified(rig);
    CHECK(finding(report) == "ok");
    CHECK(report.at("size").integer() + (report.find("queued") != nullptr ? 1 : 0) == 7);
  }
  SUBCASE("dropped") {
    commit([&](store::Draft& draft) { draft.add(host, Sum(1)); });
    CHECK_CONTAINS(finding(verified(rig)), "1 of the records that it acknowledged");
  }
}

TEST_CASE("the first flaw is the one that is named, however many cores look") {
  Rig rig(shop_policy(), Rig::On::sqlite);
  for (int n = 1; n <= 60; ++n) rig.pay({fmt::format("id-{}", n), "1", fmt::format("ord_{}", n)});
  CHECK(verified(rig).at("signatures") == 120);
  forge(rig, [](records::Record& record) {
    if (record.index >= 41 && record.is<records::Result>())
      record.evidence->object().set("result", 1);
  });
  CHECK(blamed(verified(rig)) == 41);
  CHECK(blamed(verified_export(rig, exported(rig, true))) == 41);
}
