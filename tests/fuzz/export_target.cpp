#include <sys/mman.h>
#include <unistd.h>

#include "audit/skim.hpp"
#include "audit/verify.hpp"
#include "base/file.hpp"
#include "crypto/hash.hpp"
#include "fuzz/targets.hpp"
#include "log/merkle.hpp"

namespace wg::fuzz {
namespace {

// The key that the first record names, so that an export from any gate gets past it.
log::VerifierKey key_named_in(std::string_view text) {
  static const auto stranger = crypto::generate_memory_key(crypto::Algorithm::ed25519);
  constexpr std::string_view kName = R"("log_key":")";
  log::VerifierKey key{"log", stranger->public_key()};
  if (const std::size_t at = text.find(kName); at != std::string_view::npos) {
    text.remove_prefix(at + kName.size());
    accepts([&] { key = log::VerifierKey::parse(text.substr(0, text.find('"'))); });
  }
  return key;
}

// The log's root, if the export verifies.
std::optional<std::string> check_export(std::string_view text, const log::VerifierKey& key) {
  const Descriptor file(memfd_create("export", MFD_CLOEXEC));
  promise(write(file.get(), text.data(), text.size()) == std::ssize(text), "there is memory");
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  json::Value report;
  if (!accepts([&] { report = audit::verify_export(path, key, {}); })) return std::nullopt;
  const json::Array& problems = report.at("problems").array();
  promise(report.at("ok").boolean() == problems.empty(), "it verifies or says why");
  for (const json::Value& problem : problems) {
    promise(is_inert(problem.at("message").string()), "a problem is inert text");
  }
  return problems.empty() ? std::optional(report.at("root").string()) : std::nullopt;
}

void put_digest(std::string& record, std::string_view member, const Digest& digest) {
  const std::size_t at = record.find(member);
  if (at != std::string::npos) record.replace(at + member.size(), 64, to_hex(digest.view()));
}

// What a forger would make of the input: each line with the hashes that it ought to have.
struct Rechained {
  explicit Rechained(std::string_view rest) {
    Digest last;
    audit::Skim pair;
    while (!rest.empty()) {
      std::string_view line;
      std::tie(line, rest) = split_line(rest);
      const bool paired = pair.read(line) && pair.has("record");
      std::string record(paired ? pair.raw("record") : line);
      const std::string_view evidence = paired ? pair.raw("evidence") : "";
      if (!evidence.empty()) put_digest(record, R"("evidence":")", crypto::sha256(evidence));
      put_digest(record, R"("prev":")", last);
      last = log::leaf_hash(record);
      plain += record + "\r\n";
      with_evidence += fmt::format(R"({{"record":{}{}{}}})"
                                   "\n",
                                   record, evidence.empty() ? "" : R"(,"evidence":)", evidence);
    }
  }

  std::string plain;
  std::string with_evidence;
};

}  // namespace

// The input is an export, with or without evidence. It is tried as it is, and then in both forms
// with its hashes put right, since no mutation would get past those.
void export_target(std::string_view input) {
  const log::VerifierKey key = key_named_in(input);
  const Rechained forged(input);
  if (input != forged.with_evidence) check_export(input, key);
  const auto plain_root = check_export(forged.plain, key);
  const auto root = check_export(forged.with_evidence, key);
  promise(!root || root == plain_root, "what verifies with its evidence does so without");
}

}  // namespace wg::fuzz
