#include "records/record.hpp"

#include "base/pack.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "store/compact.hpp"

namespace wg::records {
namespace {

void event_members(auto& event, auto&& f) {
  f("state", event.state);
  f("agent", event.agent);
  f("capability", event.capability);
  f("time", event.time);
}

void place_members(auto& place, auto&& f) {
  f("index", place.index);
  f("prev", place.prev);
  f("after", place.after);
  f("evidence", place.evidence_hash);
  f("sealed", place.sealed);
}

template <typename... Kinds>
std::vector<std::string_view> types_of(const std::variant<Kinds...>* /*body*/) {
  return {Kinds::kType...};
}

template <typename... Kinds>
void read_body(const json::Value& members, std::variant<Kinds...>& body) {
  const std::string& type = members.at("type").string();
  const bool known =
      ((type == Kinds::kType &&
        (Kinds::members(body.template emplace<Kinds>(), MemberReader(members)), true)) ||
       ...);
  if (!known) fail(Fault::invalid, "its type {} is not one that this version knows", quote(type));
}

// Ties sealed bytes to their place, so that none can be moved to another record.
std::string evidence_context(std::uint64_t index, std::string_view labels) {
  return ("evidence" + big_endian(index)).append(labels);
}

}  // namespace

std::string_view Event::type() const {
  return std::visit([](const auto& kind) { return kind.kType; }, body);
}

std::vector<std::string_view> record_types() { return types_of(static_cast<Body*>(nullptr)); }

json::Value to_json(const Event& event, const Place& place) {
  MemberWriter writer;
  std::visit([&](const auto& kind) { kind.members(kind, writer); }, event.body);
  event_members(event, writer);
  place_members(place, writer);
  writer.always("type", event.type());
  if (event.request) writer.always("request", request_name(*event.request));
  return writer.take();
}

Event event_in(const json::Value& members) {
  Event event;
  read_body(members, event.body);
  event_members(event, MemberReader(members));
  if (const json::Value* request = members.find("request")) {
    event.request = parse_request_name(request->string());
  }
  return event;
}

Record parse_record(std::uint64_t index, std::string_view line, std::string_view evidence) {
  Record record;
  try {
    record.members = json::parse(line, "its line");
    static_cast<Event&>(record) = event_in(record.members);
    place_members(record, MemberReader(record.members));
    record.index = index;
    if (evidence.empty()) return record;
    if (crypto::sha256(evidence) != record.evidence_hash) {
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

std::string salted_text(json::Value& evidence) {
  evidence.object().set("salt", to_base64url(random_bytes(16)));
  return json::canonical(evidence);
}

std::string seal_evidence(const crypto::Secret& secret, std::uint64_t index,
                          std::string_view labels, std::string_view text) {
  return secret.seal(store::compact(text), evidence_context(index, labels));
}

std::string open_evidence(const crypto::Secret& secret, const store::EntryView& entry) {
  auto text = secret.open(entry.evidence, evidence_context(entry.index, entry.labels));
  if (!text) fail(Fault::store, "the evidence of record {} was altered", entry.index);
  // Store format 1 encrypted the text itself.
  return text->starts_with('{') ? std::move(*text) : store::expand(*text);
}

Tag resource_label(const crypto::Secret& secret, std::string_view tenant,
                   std::string_view resource) {
  // The same as the scope of a limit `per: [resource]`, which keeps their rows together.
  std::string scope = "[";
  if (!tenant.empty()) {
    json::append_quoted(scope, tenant);
    scope += ',';
  }
  json::append_quoted(scope, resource);
  return secret.tag({"scope", scope + "]"});
}

Tag user_label(const crypto::Secret& secret, std::string_view tenant, std::string_view user) {
  return tenant.empty() ? secret.tag({"user", user}) : secret.tag({"user", user, tenant});
}

Tag subject_label(const crypto::Secret& secret, std::string_view tenant, std::string_view subject) {
  return tenant.empty() ? secret.tag({"subject", subject})
                        : secret.tag({"subject", subject, tenant});
}

Tag tenant_label(const crypto::Secret& secret, std::string_view tenant) {
  return secret.tag({"tenant", tenant});
}

}  // namespace wg::records
