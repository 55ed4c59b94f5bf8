#include <rapidcheck.h>

#include <filesystem>

#include "support/testing.hpp"
#include "tree.hpp"

namespace wg::log {
namespace {

// Some vectors have text of another size for a hash. Its own hash stands in, so equal stays equal.
Digest vector_hash(const json::Value& base64) {
  const std::string bytes = from_base64(base64.string()).value();
  return Digest::from(bytes).value_or(leaf_hash(bytes));
}

VECTOR_TEST("the RFC 6962 vectors") {
  const std::string folder = testing::vectors("rfc6962-merkle/testdata");
  int count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (!file.is_regular_file()) continue;
    const json::Value each = testing::J(testing::slurp(file.path()));
    const auto number = [&](const char* name) {
      return each.at(name).number().to_unsigned().value();
    };
    const auto hash = [&](const char* name) { return vector_hash(each.at(name)); };
    std::vector<Digest> proof;
    if (each.at("proof").is_array()) {
      for (const json::Value& step : each.at("proof").array()) proof.push_back(vector_hash(step));
    }
    bool valid = false;
    if (each.find("leafIdx") == nullptr) {
      valid =
          verify_consistency(number("size1"), number("size2"), hash("root1"), proof, hash("root2"));
    } else if (const auto leaf = Digest::from(from_base64(each.at("leafHash").string()).value())) {
      valid = verify_inclusion(number("leafIdx"), number("treeSize"), *leaf, proof, hash("root"));
    }
    CHECK_MESSAGE(valid != each.at("wantErr").boolean(), file.path().string());
    ++count;
  }
  CHECK(count == 196);
}

TEST_CASE("a growing tree and a stored one have the same root") {
  TreeHasher tree;
  CHECK(to_base64(tree.root().view()) == "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=");
  CHECK(to_base64(leaf_hash("").view()) == "bjQLnP+zepicpUTmu3gKLHiQHT+zNzh2hRGjBhevoB0=");
  for (; tree.size() < 130; tree.add(numbered_leaf(tree.size()))) {
    CHECK(tree.root() == tree_root(tree.size(), numbered_subtree));
  }
}

// Changes, drops or adds one hash.
std::vector<Digest> damaged(std::vector<Digest> proof) {
  const auto place = *rc::gen::arbitrary<std::size_t>() % (proof.size() + 1);
  if (place == proof.size()) {
    proof.emplace_back();
  } else if (*rc::gen::arbitrary<bool>()) {
    proof[place].bytes[0] ^= 1;
  } else {
    proof.erase(proof.begin() + static_cast<long>(place));
  }
  return proof;
}

TEST_CASE("a proof holds for what it was made for, and for nothing else") {
  CHECK(rc::check([] {
    const auto size = *rc::gen::inRange<std::uint64_t>(1, 600);
    const auto index = *rc::gen::arbitrary<std::uint64_t>() % size;
    const Digest root = tree_root(size, numbered_subtree);
    const Digest leaf = numbered_leaf(index);
    const auto path = inclusion_proof(index, size, numbered_subtree);
    RC_ASSERT(verify_inclusion(index, size, leaf, path, root));
    RC_ASSERT(!verify_inclusion(index + 1, size, leaf, path, root));
    RC_ASSERT(!verify_inclusion(index, size, numbered_leaf(index + 1), path, root));
    RC_ASSERT(!verify_inclusion(index, size, leaf, damaged(path), root));

    const std::uint64_t old_size = index + 1;
    const Digest old_root = tree_root(old_size, numbered_subtree);
    const auto link = consistency_proof(old_size, size, numbered_subtree);
    RC_ASSERT(verify_consistency(old_size, size, old_root, link, root));
    RC_ASSERT(!verify_consistency(old_size, size, Digest{}, link, root));
    RC_ASSERT(!verify_consistency(old_size, size, old_root, link, Digest{}));
    RC_ASSERT(!verify_consistency(old_size, size, old_root, damaged(link), root));
  }));
}

TEST_CASE("proofs work at the largest size, and are refused out of range") {
  std::vector<Digest> uniform{leaf_hash("same")};
  while (uniform.size() < 64) uniform.push_back(node_hash(uniform.back(), uniform.back()));
  const SubtreeReader subtree = [&](int level, std::uint64_t) { return uniform.at(level); };
  const std::uint64_t size = UINT64_MAX;
  const Digest root = tree_root(size, subtree);
  for (const std::uint64_t index : {std::uint64_t{1}, size / 2, size / 2 + 1, size - 1}) {
    CHECK(verify_inclusion(index, size, uniform[0], inclusion_proof(index, size, subtree), root));
    CHECK(verify_consistency(index, size, tree_root(index, subtree),
                             consistency_proof(index, size, subtree), root));
  }
  CHECK_CONTAINS(testing::error_of([&] { inclusion_proof(3, 3, subtree); }), "has no record 3");
  CHECK_CONTAINS(testing::error_of([&] { consistency_proof(4, 3, subtree); }), "does not extend");
}

}  // namespace
}  // namespace wg::log
