#pragma once

#include "crypto/secret.hpp"
#include "gate/rows.hpp"
#include "json/value.hpp"

// The form of a log record and of its evidence. docs/log.md is the specification.
namespace wg::gate {

constexpr std::size_t kMaxRecordSize = 65535;
// Facts and results may be this deep, and their evidence one level more.
constexpr std::size_t kMaxInputDepth = 64;

// The keyed digests that evidence is found by. An entry's labels are a run of them, of which the
// first is its resource's, or zeros.
Tag resource_label(const crypto::Secret& secret, std::string_view resource);
Tag user_label(const crypto::Secret& secret, std::string_view user);
Tag subject_label(const crypto::Secret& secret, std::string_view subject);

// A record as the log holds it.
struct Record {
  std::uint64_t index = 0;
  json::Value body;
  std::string labels;
  std::optional<json::Value> evidence;  // none if it never had any, or it was erased

  [[nodiscard]] const std::string& type() const { return body.at("type").string(); }
  // A member of the evidence, or null.
  [[nodiscard]] const json::Value* shows(std::string_view name) const {
    return evidence ? evidence->find(name) : nullptr;
  }
};

// Salts `evidence`, binds it to `body` by its hash, and encrypts it.
std::string seal_evidence(const crypto::Secret& secret, std::uint64_t index,
                          std::string_view labels, json::Object& evidence, json::Object& body);
// The canonical text of an entry's evidence. Throws Fault::store if it was altered.
std::string open_evidence(const crypto::Secret& secret, const store::EntryView& entry);

// The "sealed" member of a decision.
std::string seal_binding(const crypto::Secret& secret, std::uint64_t index, const Binding& binding);
Binding open_binding(const crypto::Secret& secret, std::uint64_t index, std::string_view sealed);

// Each throws Fault::store for a record that is missing or damaged. The first takes the evidence
// as text, as an export has it, or none.
Record parse_record(std::uint64_t index, std::string_view line, std::string_view evidence);
Record parse_record(const crypto::Secret& secret, const store::EntryView& entry);
Record read_record(const crypto::Secret& secret, store::Reader& rows, std::uint64_t index);

// A member that holds an RFC 3339 time, or a SHA-256 digest in hex.
Time time_at(const json::Value& object, std::string_view name);
Digest digest_at(const json::Value& object, std::string_view name);

}  // namespace wg::gate
