#include "log/checkpoint.hpp"

#include "log/proof.hpp"
#include "support/testing.hpp"
#include "tree.hpp"

namespace wg::log {
namespace {

using crypto::Algorithm;
using testing::error_of;

struct SignedLog {
  explicit SignedLog(Algorithm algorithm = Algorithm::ed25519)
      : signer(crypto::generate_memory_key(algorithm)) {}
  [[nodiscard]] std::string refusal(std::string_view text) const {
    return error_of([&] { open_checkpoint(text, key); });
  }

  std::unique_ptr<crypto::Signer> signer;
  VerifierKey key{"example.com/log", signer->public_key()};
  Checkpoint head{key.name, 13, tree_root(13, numbered_subtree)};
  std::string note = sign_checkpoint(head, *signer);
};

TEST_CASE("a checkpoint reads back under its verifier key, and no byte of it can change") {
  for (const Algorithm algorithm : {Algorithm::ed25519, Algorithm::es256}) {
    const SignedLog log(algorithm);
    CHECK(log.note.starts_with("example.com/log\n13\n" + to_base64(log.head.root.view()) +
                               "\n\n\xe2\x80\x94 example.com/log "));
    const Checkpoint read =
        open_checkpoint(log.note, VerifierKey::parse(log.key.to_string() + "\n"));
    CHECK(read.origin == log.head.origin);
    CHECK(read.size == 13);
    CHECK(read.root == log.head.root);
    CHECK_CONTAINS(SignedLog(algorithm).refusal(log.note), "not signed by the key");
    for (std::size_t place = 0; place < log.note.size(); ++place) {
      std::string changed = log.note;
      changed[place] ^= 1;
      CHECK(log.refusal(changed) != "no error");
    }
  }
}

TEST_CASE("published verifier keys are read and written the same") {
  // Go's checksum database, and Sigstore's Rekor.
  for (const char* text :
       {"sum.golang.org+033de0ae+Ac4zctda0e5eza+HJyk9SxEdh+s3Ux18htTTAD8OuAn8",
        "rekor.sigstore.dev+c0d23d6a+AjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABNhtmPtrWm3U1eQXBogSMdGvXw"
        "BcK5AW5i0hrZLOC96l+smGNM7nwZ4QvFK/4sueRoVj//QP22Ni4Qt9DPfkWLc="}) {
    CHECK(VerifierKey::parse(text).to_string() == text);
  }
  CHECK_CONTAINS(error_of([] { VerifierKey::parse("x" + SignedLog().key.to_string()); }),
                 "does not match");
  for (const char* text : {"", "a", "a+b", "a+00000000+AAAA"}) {
    CHECK_CONTAINS(error_of([&] { VerifierKey::parse(text); }), "NAME+ID+KEY");
  }
}

TEST_CASE("witnesses' signatures and an editor's line ends change nothing") {
  const SignedLog log;
  std::string note = log.note;
  for (int i = 0; i < 16; ++i)
    note += "\xe2\x80\x94 witness " + to_base64(std::string(5000, 'w')) + "\n";
  CHECK(log.refusal(note) == "no error");
  CHECK(log.refusal(log.note.substr(0, log.note.size() - 1)) == "no error");
  std::string saved = "\xef\xbb\xbf";
  for (const char c : log.note + "\n") saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  CHECK(log.refusal(saved) == "no error");
  CHECK_CONTAINS(log.refusal(log.note + "junk\n"), "line 2 is malformed");
  CHECK_CONTAINS(log.refusal(""), "a blank line");
  CHECK_CONTAINS(log.refusal(std::string(log.note).insert(log.note.find('\n'), " ")),
                 "a space at its end");
}

TEST_CASE("signed text must still be this log's checkpoint") {
  const SignedLog log;
  const std::string id = from_hex(log.key.to_string().substr(log.key.name.size() + 1, 8)).value();
  const auto with = [&](std::string_view origin, std::string_view size, std::string_view rest) {
    const std::string text =
        fmt::format("{}\n{}\n{}{}", origin, size, to_base64(log.head.root.view()), rest);
    return log.refusal(fmt::format("{}\n\xe2\x80\x94 {} {}\n", text, log.key.name,
                                   to_base64(id + log.signer->sign(text))));
  };
  CHECK(with(log.key.name, "0", "\nan extension\n") == "no error");
  CHECK_CONTAINS(with("other", "1", "\n"), "of the log \"other\"");
  CHECK_CONTAINS(with(log.key.name, "1", "\n\nx\n"), "blank line");
  CHECK_CONTAINS(with(log.key.name, "1", "A\n"), "32 bytes");
  for (const char* size : {"01", "-1", "+1", " 1", "18446744073709551616"}) {
    CHECK_CONTAINS(with(log.key.name, size, "\n"), "whole number");
  }
  for (const char* origin : {"", "a b", "a+b", "a\nb", "a\xc2\xa0", "\xff"}) {
    CHECK_CONTAINS(error_of([&] { sign_checkpoint({origin}, *log.signer); }), "cannot name a log");
  }
}

TEST_CASE("a tlog-proof shows its own record and no other") {
  const SignedLog log;
  for (std::uint64_t index = 0; index < log.head.size; ++index) {
    Proof made{index, inclusion_proof(index, log.head.size, numbered_subtree), log.note};
    if (index % 2 == 1) made.extra = std::string(index - 1, '\0');
    const Proof read = Proof::parse(made.to_string());
    CHECK(read.to_string() == made.to_string());
    CHECK(read.extra == made.extra);
    CHECK(read.verify(numbered_leaf(index), log.key).size == 13);
    CHECK_CONTAINS(error_of([&] { read.verify(numbered_leaf(index + 1), log.key); }),
                   "does not show");
    CHECK_CONTAINS(error_of([&] { read.verify(numbered_leaf(index), SignedLog().key); }),
                   "not signed");
  }
}

TEST_CASE("a tlog-proof is laid out as C2SP says") {
  CHECK(Proof{7, {Digest{}}, "note\n", "hi"}.to_string() ==
        "c2sp.org/tlog-proof@v1\nextra aGk=\nindex 7\n" + std::string(43, 'A') + "=\n\nnote\n");
  const auto refusal = [](const std::string& rest) {
    return error_of([&] { Proof::parse("c2sp.org/tlog-proof@v1" + rest); });
  };
  CHECK(refusal("\nindex 0\n\nnote\n") == "no error");
  CHECK_CONTAINS(refusal("0\nindex 0\n\nnote\n"), "first line");
  CHECK_CONTAINS(refusal("\nextra !\nindex 0\n\nnote\n"), "not base64");
  CHECK_CONTAINS(refusal("\n\nnote\n"), "no \"index\"");
  CHECK_CONTAINS(refusal("\nindex 07\n\nnote\n"), "leading zeros");
  CHECK_CONTAINS(refusal("\nindex 0\nAAAA\n\nnote\n"), "32 bytes");
  CHECK_CONTAINS(refusal("\nindex 0\n"), "ends before");
}

}  // namespace
}  // namespace wg::log
