#include "audit/replay.hpp"

#include <algorithm>
#include <array>

#include "audit/examiner.hpp"
#include "base/text.hpp"
#include "gate/apply.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

namespace wg::audit {
namespace {

constexpr std::array<std::string_view, 6> kSequelTypes{"approval", "closure",    "doubt",
                                                       "receipt",  "resolution", "result"};
// Until a flush ends, the scratch store keeps in memory a copy of each page that it has changed.
constexpr std::size_t kFlushBytes = std::size_t{512} << 10;

// Then the index of a record whose evidence is gone, until an erasure accounts for it.
const std::string kUnaccounted = std::string(gate::kUnloggedPrefix) + "e";

}  // namespace

void Replay::add(const store::EntryView& entry, store::Reader& snapshot) {
  examine(
      entry.index, entry.line, [&] { return gate::parse_record(gate_->secret(), entry); },
      &snapshot);
}

void Replay::add(std::uint64_t index, std::string_view line, std::string_view evidence) {
  const ForkGuard guard;
  examine(
      index, line, [&] { return gate::parse_record(index, line, evidence); }, nullptr);
}

void Replay::examine(std::uint64_t index, std::string_view line,
                     const std::function<gate::Record()>& read, store::Reader* snapshot) {
  std::optional<gate::Record> record;
  try {
    record = read();
    insist(json::canonical(record->body) == line, "it is not in canonical form");
    std::optional<gate::Binding> binding;
    if (const json::Value* sealed = record->body.find("sealed")) {
      binding = gate_ != nullptr ? gate::open_binding(gate_->secret(), index, sealed->string())
                                 : gate::Binding();
    }
    const gate::Binding* opened = binding ? &*binding : nullptr;
    check(*record, opened, snapshot);
    gate::apply(scratch_.rows(), {index, gate::time_at(record->body, "time"), line, record->body,
                                  record->evidence ? &*record->evidence : nullptr, opened});
  } catch (const Error& error) {
    if (error.fault() == Fault::memory || error.fault() == Fault::internal) throw;
    const bool named = !record || error.fault() == Fault::store;
    throw Flaw(index, named ? error.what() : fmt::format("record {}: {}", index, error.what()));
  } catch (const std::out_of_range&) {
    throw Flaw(index, fmt::format("record {}: a list in it is too short", index));
  }
  if ((unflushed_ += line.size()) >= kFlushBytes) {
    scratch_.flush();
    unflushed_ = 0;
  }
}

void Replay::check(const gate::Record& record, const gate::Binding* binding,
                   store::Reader* snapshot) {
  const json::Value& body = record.body;
  const std::string& type = record.type();
  if (body.find("evidence") != nullptr && !record.evidence) {
    scratch_.rows().put(kUnaccounted + big_endian(record.index), pack(record.index));
  }
  if (type == "decision" || body.find("request") != nullptr) {
    const Examiner::Context context{scratch_.rows(), registry_, gate_id_,
                                    audience_,       gate_,     signatures_};
    Examiner(context, record, binding).run();
    return;
  }
  insist(std::find(kSequelTypes.begin(), kSequelTypes.end(), type) == kSequelTypes.end(),
         "it names no request");
  if (type == "init") {
    gate_id_ = body.at("gate").string();
    audience_ = body.at("audience").string();
  } else if (type == "key") {
    registry_.check_key_record(record);
  } else if (type == "policy") {
    registry_.check_policy_record(record);
  } else if (type == "erasure") {
    check_erasure(record, snapshot);
  } else if (type == "restore") {
    last_rollback_ = body.find("backup") == nullptr ? std::optional(record.index) : std::nullopt;
  }
}

void Replay::check_erasure(const gate::Record& record, store::Reader* snapshot) {
  for (const json::Value& listed : record.body.at("records").array()) {
    const auto index = static_cast<std::uint64_t>(listed.integer());
    insist(index < record.index, "it erases a record that does not come before it");
    ++erased_;
    if (const std::string key = kUnaccounted + big_endian(index); scratch_.rows().get(key)) {
      scratch_.rows().remove(key);
    } else if (snapshot != nullptr) {
      // The evidence was there on an earlier page, and may have gone since.
      const auto entry = snapshot->entry(index);
      if (entry && !entry->evidence.empty()) {
        fail(Fault::invalid, "it erased the evidence of record {}, which is still there", index);
      }
    }
  }
  unflushed_ += 64 * record.body.at("records").array().size();
}

void Replay::check_erasures(Chain& chain) {
  const ForkGuard guard;
  std::optional<std::uint64_t> first;
  std::uint64_t count = 0;
  scratch_.rows().each(kUnaccounted, [&](const store::Row& row) {
    if (count++ == 0) first = unpack<std::uint64_t>(row.value);
    return true;
  });
  if (!first) return;
  chain.add_problem(fmt::format("the evidence of record {}{} is gone, and no erasure lists it",
                                *first, count > 1 ? fmt::format(" and {} more", count - 1) : ""),
                    first);
}

void Replay::add_counts(json::Object& report) const {
  report.set("erased", erased_);
  report.set("evidence", true);
  report.set("signatures", signatures_);
}

}  // namespace wg::audit
