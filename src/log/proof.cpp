#include "log/proof.hpp"

#include "base/error.hpp"
#include "log/lines.hpp"
#include "log/merkle.hpp"

namespace wg::log {
namespace {

constexpr std::string_view kProofHeading = "c2sp.org/tlog-proof@v1";
constexpr std::string_view kExtraWord = "extra ";
constexpr std::string_view kIndexWord = "index ";

}  // namespace

Proof Proof::parse(std::string_view text) {
  const std::string restored = restore_lines(text, "the proof");
  text = restored;
  if (take_line(text) != kProofHeading) {
    fail(Fault::invalid, "a proof's first line must be {}", kProofHeading);
  }
  Proof proof;
  if (text.starts_with(kExtraWord)) {
    proof.extra = from_base64(take_line(text).substr(kExtraWord.size()));
    if (!proof.extra) fail(Fault::invalid, "the proof's extra data is not base64");
  }
  if (!text.starts_with(kIndexWord)) fail(Fault::invalid, "the proof has no \"index\" line");
  proof.index = parse_count(take_line(text).substr(kIndexWord.size()), "the proof's index");
  for (auto line = take_line(text); !line.empty(); line = take_line(text)) {
    proof.hashes.push_back(parse_hash(line, "each of the proof's hashes"));
  }
  if (text.empty()) fail(Fault::invalid, "the proof ends before its checkpoint");
  proof.checkpoint = text;
  return proof;
}

std::string Proof::to_string() const {
  std::string text = fmt::format("{}\n", kProofHeading);
  if (extra) text += fmt::format("{}{}\n", kExtraWord, to_base64(*extra));
  text += fmt::format("{}{}\n", kIndexWord, index);
  for (const Digest& hash : hashes) text += to_base64(hash.view()) + '\n';
  return text + '\n' + checkpoint;
}

Checkpoint Proof::verify(const Digest& leaf, const VerifierKey& key) const {
  Checkpoint head = open_checkpoint(checkpoint, key);
  if (!verify_inclusion(index, head.size, leaf, hashes, head.root)) {
    fail(Fault::invalid, "the proof does not show this record at index {} of the log's {} records",
         index, head.size);
  }
  return head;
}

}  // namespace wg::log
