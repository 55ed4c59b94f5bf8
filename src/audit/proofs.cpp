#include "audit/proofs.hpp"

#include "audit/archive_files.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "ledger/tree.hpp"
#include "log/lines.hpp"
#include "log/proof.hpp"
#include "requests/closures.hpp"
#include "requests/flood.hpp"

namespace wg::audit {
namespace {

constexpr std::string_view kOldWord = "old ";

struct SignedHead {
  SignedHead(const ledger::Ledger& ledger, std::string text)
      : note(std::move(text)),
        checkpoint(log::open_checkpoint(note, log::VerifierKey::parse(ledger.identity().log_key))) {
  }

  [[nodiscard]] json::Object to_json() const {
    return {{"note", note}, {"root", to_hex(checkpoint.root.view())}, {"size", checkpoint.size}};
  }

  std::string note;
  log::Checkpoint checkpoint;
};

// The gate's own checkpoint will do if it reaches far enough, and then the log key is not needed.
SignedHead head_covering(ledger::Ledger& ledger, std::uint64_t size) {
  if (auto note = ledger.checkpoints().note()) {
    if (SignedHead head(ledger, std::move(*note)); head.checkpoint.size >= size) return head;
  }
  ledger.catch_up();
  return {ledger, ledger.checkpoints().write()};
}

[[noreturn]] void fail_unprovable() {
  fail(Fault::store, "the store does not match its checkpoint; run `writgate log verify`");
}

json::Value check_inclusion(std::string_view text, const log::VerifierKey& key,
                            const std::optional<std::string>& record) {
  const auto proof = log::Proof::parse(text);
  const std::string line =
      record ? std::string(trim_saved_text(*record)) : proof.extra.value_or("");
  if (line.empty() || !is_utf8(line)) fail(Fault::invalid, "the proof does not hold its record");
  const log::Checkpoint head = proof.verify(log::leaf_hash(line), key);
  return json::Object{{"index", proof.index}, {"ok", true}, {"record", line}, {"size", head.size}};
}

json::Value check_consistency(std::string_view saved, const log::VerifierKey& key,
                              std::string_view old_note) {
  const log::Checkpoint old = log::open_checkpoint(old_note, key);
  const std::string restored = log::restore_lines(saved, "the proof");
  std::string_view text = restored;
  const std::uint64_t old_size =
      log::parse_count(log::take_line(text).substr(kOldWord.size()), "the proof's old size");
  if (old_size != old.size) {
    fail(Fault::invalid, "the proof starts from {} records, and the checkpoint covers {}", old_size,
         old.size);
  }
  std::vector<Digest> hashes;
  for (auto line = log::take_line(text); !line.empty(); line = log::take_line(text)) {
    hashes.push_back(log::parse_hash(line, "each of the proof's hashes"));
  }
  const log::Checkpoint head = log::open_checkpoint(text, key);
  if (!log::verify_consistency(old.size, head.size, old.root, hashes, head.root)) {
    fail(Fault::invalid, "the proof does not show that the log of {} records starts with the {}",
         head.size, old.size);
  }
  return json::Object{{"ok", true}, {"old_size", old.size}, {"size", head.size}};
}

}  // namespace

json::Value log_state(ledger::Ledger& ledger) {
  const auto note = ledger.checkpoints().note();
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    json::Object state{{"log_key", ledger.identity().log_key},
                       {"root", to_hex(ledger::head_root(view.head).view())},
                       {"size", view.head.size},
                       {"time", format_time(view.head.time)}};
    if (!note) return state;
    const SignedHead head(ledger, *note);
    json::Object shown = head.to_json();
    shown.set("matches", ledger::extends(view, head.checkpoint));
    if (const auto last = view.chained.entry(head.checkpoint.size - 1)) {
      shown.set("time", format_time(records::parse_record(last->index, last->line, "").time));
    }
    state.set("checkpoint", std::move(shown));
    return state;
  });
}

json::Value make_checkpoint(ledger::Ledger& ledger) {
  requests::record_summaries(ledger);
  requests::record_lapses(ledger);
  ledger.catch_up();
  return SignedHead(ledger, ledger.checkpoints().write()).to_json();
}

json::Value prove_inclusion(ledger::Ledger& ledger, std::uint64_t index,
                            const std::vector<std::string>& archives) {
  ArchiveFiles files(archives);
  const SignedHead head = head_covering(ledger, index + 1);
  const std::uint64_t size = head.checkpoint.size;
  if (index >= size) fail(Fault::not_found, "the log has {} records, from 0 to {}", size, size - 1);
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    WholeLog whole(view, files);
    const auto entry = whole.entry(index);
    if (!entry || !ledger::extends(view, head.checkpoint)) fail_unprovable();
    const log::Proof proof{index, log::inclusion_proof(index, size, ledger::subtrees_of(whole)),
                           head.note, entry->line};
    if (!log::verify_inclusion(index, size, log::leaf_hash(entry->line), proof.hashes,
                               head.checkpoint.root)) {
      fail_unprovable();
    }
    return json::Object{{"proof", proof.to_string()}, {"record", entry->line}, {"size", size}};
  });
}

json::Value prove_consistency(ledger::Ledger& ledger, std::string_view old_note,
                              const std::vector<std::string>& archives) {
  ArchiveFiles files(archives);
  const log::Checkpoint old = SignedHead(ledger, std::string(old_note)).checkpoint;
  const SignedHead head = head_covering(
      ledger, ledger.inspect([](const ledger::View& view) { return view.head.size; }));
  const std::uint64_t size = head.checkpoint.size;
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    if (!ledger::extends(view, head.checkpoint)) fail_unprovable();
    WholeLog whole(view, files);
    if (old.size > size || log::tree_root(old.size, ledger::subtrees_of(whole)) != old.root) {
      fail(Fault::refused, "the log does not start with the {} records of that checkpoint",
           old.size);
    }
    const auto hashes = log::consistency_proof(old.size, size, ledger::subtrees_of(whole));
    if (!log::verify_consistency(old.size, size, old.root, hashes, head.checkpoint.root)) {
      fail_unprovable();
    }
    std::string proof = fmt::format("{}{}\n", kOldWord, old.size);
    for (const Digest& hash : hashes) proof += to_base64(hash.view()) + '\n';
    return json::Object{{"proof", proof + '\n' + head.note}, {"size", size}};
  });
}

json::Value verify_proof(std::string_view proof, const log::VerifierKey& key,
                         const std::optional<std::string>& record,
                         const std::optional<std::string>& old_note) {
  const bool consistency = trim_saved_text(proof).starts_with(kOldWord);
  if (consistency != old_note.has_value() || (consistency && record)) {
    fail(Fault::invalid, "{}",
         consistency ? "a consistency proof is checked against the earlier checkpoint alone"
                     : "an earlier checkpoint goes with a consistency proof, and this is none");
  }
  try {
    return consistency ? check_consistency(proof, key, *old_note)
                       : check_inclusion(proof, key, record);
  } catch (const Error& error) {
    if (error.fault() != Fault::invalid) throw;
    return json::Object{{"ok", false}, {"problem", error.what()}};
  }
}

}  // namespace wg::audit
