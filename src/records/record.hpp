#pragma once

#include "crypto/secret.hpp"
#include "records/bodies.hpp"
#include "store/store.hpp"

// The form of a log record and of its evidence. docs/log-format.md is the specification.
namespace wg::records {

constexpr std::size_t kMaxRecordSize = 65535;
// Facts and results may be this deep, and their evidence one level more.
constexpr std::size_t kMaxInputDepth = 64;

// What a record says, apart from its place in the chain.
struct Event {
  Body body;
  std::optional<Tag> request;
  std::optional<State> state;  // that it puts its request in
  std::string agent;
  std::string capability;
  Time time;

  [[nodiscard]] std::string_view type() const;
  // Whether later records are checked against its evidence, which is then never erased or archived.
  [[nodiscard]] bool keeps_evidence() const {
    return is<KeyChange>() || is<OwnersChange>() || sets_counters();
  }
  // Whether its evidence says which rows the active policy's counters have from here on.
  [[nodiscard]] bool sets_counters() const {
    return is<Activation>() || is<ClockMend>() || is<Upgrade>();
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  template <typename Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(body);
  }
};

// What chaining adds to an event.
struct Place {
  std::uint64_t index = 0;
  Digest prev;
  std::optional<std::uint64_t> after;  // its request's previous record
  std::optional<Digest> evidence_hash;
  std::string sealed;  // see sealed.hpp
};

json::Value to_json(const Event& event, const Place& place);
// Throws Fault::invalid.
Event event_in(const json::Value& members);
std::vector<std::string_view> record_types();

// A record as the log holds it.
struct Record : Event, Place {
  json::Value members;  // its line as JSON, to show or export
  std::string labels;
  std::optional<json::Value> evidence;  // none if it never had any, or it is gone

  // Its evidence, as that of a `Kind`. Throws Fault::invalid if it is not.
  template <typename Kind>
  [[nodiscard]] std::optional<typename Kind::Evidence> shows() const {
    if (!evidence) return std::nullopt;
    return from_members<typename Kind::Evidence>(*evidence);
  }
};

// Each throws Fault::store for a record that is damaged. The first takes the evidence as text, as
// an export has it, or none.
Record parse_record(std::uint64_t index, std::string_view line, std::string_view evidence);
Record parse_record(const crypto::Secret& secret, const store::EntryView& entry);

// The canonical text of `evidence`, with a random salt so that its hash gives nothing away.
std::string salted_text(json::Value& evidence);
// Encrypts that text for one entry, and opens it. Opening throws Fault::store if it was altered.
std::string seal_evidence(const crypto::Secret& secret, std::uint64_t index,
                          std::string_view labels, std::string_view text);
std::string open_evidence(const crypto::Secret& secret, const store::EntryView& entry);

// The keyed digests that evidence is found by. `tenant` is empty where the policy has none. An
// entry's labels are a run of them, of which the first is its resource's.
Tag resource_label(const crypto::Secret& secret, std::string_view tenant,
                   std::string_view resource);
Tag user_label(const crypto::Secret& secret, std::string_view tenant, std::string_view user);
Tag subject_label(const crypto::Secret& secret, std::string_view tenant, std::string_view subject);
Tag tenant_label(const crypto::Secret& secret, std::string_view tenant);
inline Tag writ_label(const crypto::Secret& secret, std::string_view id) {
  return secret.tag({"writ", id});
}

}  // namespace wg::records
