#include "gate/record.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::gate {
namespace {

// Ties sealed bytes to their place, so that none can be moved to another record.
std::string evidence_context(std::uint64_t index, std::string_view labels) {
  return ("evidence" + big_endian(index)).append(labels);
}
std::string binding_context(std::uint64_t index) { return "binding" + big_endian(index); }

}  // namespace

Tag resource_label(const crypto::Secret& secret, std::string_view resource) {
  // The same as the scope of a limit `per: [resource]`, which keeps their rows together.
  std::string scope = "[";
  json::append_quoted(scope, resource);
  return secret.tag({"scope", scope + "]"});
}

Tag user_label(const crypto::Secret& secret, std::string_view user) {
  return secret.tag({"user", user});
}

Tag subject_label(const crypto::Secret& secret, std::string_view subject) {
  return secret.tag({"subject", subject});
}

std::string seal_evidence(const crypto::Secret& secret, std::uint64_t index,
                          std::string_view labels, json::Object& evidence, json::Object& body) {
  evidence.set("salt", to_base64url(random_bytes(16)));
  json::Value whole = std::move(evidence);
  const std::string text = json::canonical(whole);
  evidence = std::move(whole.object());
  body.set("evidence", to_hex(crypto::sha256(text).view()));
  return secret.seal(text, evidence_context(index, labels));
}

std::string open_evidence(const crypto::Secret& secret, const store::EntryView& entry) {
  auto text = secret.open(entry.evidence, evidence_context(entry.index, entry.labels));
  if (!text) fail(Fault::store, "the evidence of record {} was altered", entry.index);
  return std::move(*text);
}

std::string seal_binding(const crypto::Secret& secret, std::uint64_t index,
                         const Binding& binding) {
  return to_base64url(secret.seal(pack(binding), binding_context(index)));
}

Binding open_binding(const crypto::Secret& secret, std::uint64_t index, std::string_view sealed) {
  const auto bytes = secret.open(from_base64url(sealed).value_or(""), binding_context(index));
  if (!bytes) fail(Fault::store, "the sealed part of record {} was altered", index);
  return unpack<Binding>(*bytes);
}

Record parse_record(std::uint64_t index, std::string_view line, std::string_view evidence) {
  Record record{.index = index};
  try {
    record.body = json::parse(line, "its line");
    if (evidence.empty()) return record;
    if (crypto::sha256(evidence) != digest_at(record.body, "evidence")) {
      fail(Fault::invalid, "its evidence is not the one that it names");
    }
    record.evidence = json::parse(evidence, "its evidence", {.max_depth = kMaxInputDepth + 1});
  } catch (const Error& error) {
    fail(Fault::store, "record {} is damaged: {}", index, error.what());
  }
  return record;
}

Record parse_record(const crypto::Secret& secret, const store::EntryView& entry) {
  Record record = parse_record(entry.index, entry.line,
                               entry.evidence.empty() ? "" : open_evidence(secret, entry));
  record.labels = entry.labels;
  return record;
}

Record read_record(const crypto::Secret& secret, store::Reader& rows, std::uint64_t index) {
  std::optional<Record> record;
  rows.scan({.first = index, .end = index + 1, .with_evidence = true},
            [&](const store::EntryView& entry) {
              record = parse_record(secret, entry);
              return false;
            });
  if (!record) fail(Fault::store, "record {} is missing from the log", index);
  return std::move(*record);
}

Time time_at(const json::Value& object, std::string_view name) {
  const auto time = parse_time(object.at(name).string());
  if (!time) fail(Fault::invalid, "{} is not an RFC 3339 time", quote(name));
  return *time;
}

Digest digest_at(const json::Value& object, std::string_view name) {
  const auto digest = Digest::from(from_hex(object.at(name).string()).value_or(""));
  if (!digest) fail(Fault::invalid, "{} is not a SHA-256 digest in hex", quote(name));
  return *digest;
}

}  // namespace wg::gate
