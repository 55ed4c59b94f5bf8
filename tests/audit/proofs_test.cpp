#include "audit/proofs.hpp"

#include "audit/history.hpp"

using namespace wg;
using namespace wg::testing;

TEST_CASE("a gate proves its records and its growth, across stored subtrees") {
  const Rig rig;
  const auto key = log::VerifierKey::parse(rig.ledger().identity().log_key);
  std::vector<std::string> notes;
  for (const int more : {1, 250, 1, 1, 300}) {
    rig.ledger().write([&](ledger::Writer& writer) {
      for (int i = 0; i < more; ++i) writer.append({records::Unpause{"tester"}});
    });
    notes.push_back(checkpoint_of(rig));
  }
  const Contents contents(rig);
  for (const std::uint64_t index : {0, 1, 255, 256, 511, 512, 556}) {
    const std::string proof = audit::prove_inclusion(rig.ledger(), index).at("proof").string();
    CHECK(audit::verify_proof(proof, key, {}, {}).at("record") == contents.entries[index].line);
    CHECK(audit::verify_proof(proof, key, contents.entries[2].line, {}).at("ok") == false);
  }
  CHECK_CONTAINS(error_of([&] { audit::prove_inclusion(rig.ledger(), 557); }), "from 0 to 556");
  for (const std::string& note : notes) {
    const std::string proof = audit::prove_consistency(rig.ledger(), note).at("proof").string();
    for (const std::string& old : notes) {
      CHECK(audit::verify_proof(proof, key, {}, old).at("ok") == (old == note));
    }
  }
}

TEST_CASE("a gate proves nothing of a log that was altered") {
  History rig;
  const std::string kept = checkpoint_of(rig);
  SUBCASE("edited") {
    Contents contents(rig);
    contents.entries[5].line += ' ';
    contents.put_back(rig);
    CHECK_CONTAINS(error_of([&] { audit::prove_inclusion(rig.ledger(), 5); }), "does not match");
  }
  SUBCASE("chained anew") {
    forge(rig, [](records::Record& record) { record.members.object().set("z", 1); });
    CHECK_CONTAINS(error_of([&] { audit::prove_consistency(rig.ledger(), kept); }),
                   "does not start with");
  }
}
