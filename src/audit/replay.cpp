#include "audit/replay.hpp"

#include <bit>

#include "audit/archive_files.hpp"
#include "json/canonical.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kPageRecords = 2048;
constexpr std::size_t kPageBytes = std::size_t{8} << 20;
// Until a flush ends, the scratch store keeps in memory a copy of each page that it has changed.
constexpr std::size_t kFlushBytes = std::size_t{512} << 10;

// Then the index of a record whose evidence is gone, until an erasure accounts for it.
constexpr std::string_view kUnaccounted = "~e";

std::string unaccounted_key(std::uint64_t index) {
  return std::string(kUnaccounted) + big_endian(index);
}

bool is_of_a_request(const records::Event& event) {
  using namespace records;  // NOLINT(google-build-using-namespace)
  return event.is<Result>() || event.is<Approval>() || event.is<Closure>() || event.is<Doubt>() ||
         event.is<Attempt>() || event.is<Fence>() || event.is<Carry>() || event.is<Receipt>() ||
         event.is<Resolution>() || event.is<Entered>();
}

void check_log_format(std::int64_t format, std::int64_t before) {
  if (format > records::kLogFormat) {
    fail(Fault::invalid, "the log goes on in format {}, which needs a later version of Writgate",
         format);
  }
  insist(format > before, "its format is not a later one than the log's");
}

json::Value others_to_json(const OtherEvaluators& others) {
  return json::Object{{"decisions", others.count},
                      {"differ", others.differing_count},
                      {"records", records::to_members(others.differing)}};
}

}  // namespace

bool Page::add(const store::EntryView& entry) {
  entries.push_back({entry.index, std::string(entry.line), std::string(entry.labels),
                     std::string(entry.evidence)});
  bytes_ += entry.line.size() + entry.evidence.size();
  return entries.size() < kPageRecords && bytes_ < kPageBytes;
}

Replay::Replay(Chain& chain, ledger::Ledger* ledger, std::uint64_t unseen)
    : chain_(chain),
      ledger_(ledger),
      context_{.rows = scratch_.rows(),
               .registry = registry_,
               .ledger = unseen == 0 ? ledger : nullptr,
               .unseen = unseen} {}

void Replay::add(const Page& page, Cores cores, const HasEvidence& has_evidence) {
  const std::vector<store::Entry>& entries = page.entries;
  for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
    // A record that changes the registry ends its run, so that no other is read meanwhile.
    while (end < entries.size() && !Registry::may_change(entries[end++].line)) {
    }
    std::vector<Deferred<Examined>> examined(end - first);
    in_order(
        examined.size(), cores,
        [&](std::size_t i) { examined[i].compute([&] { return read(entries[first + i]); }); },
        [&](std::size_t i) {
          take(entries[first + i], std::exchange(examined[i], {}), has_evidence);
        });
  }
}

Examined Replay::read(const store::Entry& entry) const {
  Examined examined{ledger_ != nullptr
                        ? records::parse_record(ledger_->secret(), {entry.index, entry.line,
                                                                    entry.labels, entry.evidence})
                        : records::parse_record(entry.index, entry.line, entry.evidence)};
  const records::Record& record = examined.record;
  insist(json::canonical(record.members) == entry.line, "it is not in canonical form");
  if (!record.sealed.empty()) {
    examined.sealed = context_.ledger != nullptr ? records::open_sealed(ledger_->secret(), record)
                                                 : records::Sealed();
  }
  examine_alone(registry_, examined);
  return examined;
}

void Replay::take(const store::Entry& entry, const Deferred<Examined>& examined,
                  const HasEvidence& has_evidence) {
  const std::uint64_t index = entry.index;
  if (index >= context_.unseen) {
    if (index != chain_.size()) {
      throw Flaw(chain_.size(), fmt::format("record {} is missing", chain_.size()));
    }
    chain_.add(entry.line);
  }
  try {
    const records::Record& record = examined.get().record;
    if (record.evidence_hash && !record.evidence) {
      scratch_.rows().put(unaccounted_key(index), pack(index));
    }
    if (record.is<records::Decision>() || is_of_a_request(record)) {
      insist(record.request || record.is<records::Decision>(), "it names no request");
      if (!Examiner(context_, examined.get()).run()) return;
    } else {
      check_gate_record(examined.get(), entry.line, has_evidence);
    }
    apply(examined.get(), entry.line);
  } catch (const Error& error) {
    if (error.fault() == Fault::memory || error.fault() == Fault::internal) throw;
    const bool named = error.fault() == Fault::store;
    throw Flaw(index, named ? error.what() : fmt::format("record {}: {}", index, error.what()));
  } catch (const std::out_of_range&) {
    throw Flaw(index, fmt::format("record {}: a list in it is too short", index));
  } catch (const std::bad_optional_access&) {
    throw Flaw(index, fmt::format("record {}: it lacks a member that it needs", index));
  }
  if ((unflushed_ += entry.line.size()) >= kFlushBytes) {
    scratch_.flush();
    unflushed_ = 0;
  }
}

void Replay::check_gate_record(const Examined& examined, std::string_view line,
                               const HasEvidence& has_evidence) {
  const records::Record& record = examined.record;
  insist(!record.request && !record.state && !record.after &&
             (!examined.sealed || record.is<records::Recount>()),
         "it has members that only a request's records have");
  if (const auto* init = record.as<records::Init>()) {
    check_log_format(init->format, 0);
  } else if (const auto* upgrade = record.as<records::Upgrade>()) {
    check_log_format(upgrade->format, context_.control.format);
  } else if (const auto* mend = record.as<records::ClockMend>()) {
    insist(mend->from > record.time, "it mends a clock that was not ahead");
  } else if (record.is<records::Recount>()) {
    check_recount(context_, examined);
  } else if (const auto* erasure = record.as<records::Erasure>()) {
    check_erasure(*erasure, record.index, has_evidence);
  } else if (const auto* restore = record.as<records::Restore>()) {
    last_rollback_ = restore->backup ? std::nullopt : std::optional(record.index);
  } else if (const auto* archive = record.as<records::Archive>()) {
    insist(archive->first == head_.archived && archive->first < archive->end &&
               archive->end <= record.index && archive->end % kArchiveBlock == 0,
           "it does not archive the records that come next");
  }
  if (!record.keeps_evidence()) return;
  insist(Registry::may_change(line), "it has members that its type does not");
  if (!record.is<records::OwnersChange>()) registry_.add(record);
  ownership_.add(record, context_.identity.id, context_.control.mandate.basis);
}

void Replay::check_erasure(const records::Erasure& erasure, std::uint64_t index,
                           const HasEvidence& has_evidence) {
  for (const std::uint64_t erased : erasure.records) {
    insist(erased < index, "it erases a record that does not come before it");
    ++erased_;
    if (const std::string key = unaccounted_key(erased); scratch_.rows().get(key)) {
      scratch_.rows().remove(key);
    } else if (has_evidence && has_evidence(erased)) {
      // It was there on an earlier page, and has not gone since.
      fail(Fault::invalid, "it erased the evidence of record {}, which is still there", erased);
    }
  }
  unflushed_ += 64 * erasure.records.size();
}

void Replay::apply(const Examined& examined, std::string_view line) {
  const records::Record& record = examined.record;
  store::Draft& rows = scratch_.rows();
  if (head_.size != record.index) {
    // Past records that were left out, the state's own tree means nothing.
    head_.size = record.index;
    head_.peaks.resize(std::popcount(record.index));
  }
  const ledger::Effects effects =
      ledger::apply_event(rows, secret(), record, record.evidence ? &*record.evidence : nullptr,
                          examined.sealed ? &*examined.sealed : nullptr);
  ledger::apply_place(rows, head_, record, effects, line);
  if (record.request) return;
  context_.control = ledger::get_row<ledger::Control>(rows, ledger::row_key::kControl);
  if (record.is<records::Init>()) {
    context_.identity = ledger::get_row<ledger::Identity>(rows, ledger::row_key::kIdentity);
  }
}

void Replay::add_queued(const ledger::Unchained& record) {
  ++queued_;
  const auto& [event, attachment, effects] = record;
  if (const auto* erasure = event.as<records::Erasure>()) check_erasure(*erasure, head_.size, {});
  if (event.request && context_.ledger == nullptr) return;
  ledger::apply_event(scratch_.rows(), secret(), event,
                      attachment.evidence ? &*attachment.evidence : nullptr,
                      attachment.sealed ? &*attachment.sealed : nullptr);
}

void Replay::finish() {
  const ForkGuard guard;
  const auto and_more = [](std::uint64_t count) {
    return count > 1 ? fmt::format(" and {} more", count - 1) : "";
  };
  std::optional<std::uint64_t> first;
  std::uint64_t count = 0;
  scratch_.rows().each(kUnaccounted, [&](const store::Row& row) {
    if (count++ == 0) first = unpack<std::uint64_t>(row.value);
    return true;
  });
  if (first) {
    chain_.add_problem(fmt::format("the evidence of record {}{} is gone, and no erasure lists it",
                                   *first, and_more(count)),
                       first);
  }
  if (!ownership_.has_met_held()) {
    chain_.add_problem(
        "the log has never had the owners that were given. A file of `owners list` names one "
        "setting of them, so owners who were set again after a restore need a new file");
  }
  // Anyone could claim a later version, so this does not pass.
  if (const OtherEvaluators& newer = context_.newer; newer.differing_count > 0) {
    chain_.add_problem(
        fmt::format("record {}{}: a later version of Writgate decided it, and this one answers "
                    "otherwise; verify with that version",
                    newer.differing.at(0), and_more(newer.differing_count)),
        newer.differing.at(0));
  }
}

void Replay::add_counts(json::Object& report) const {
  report.set("erased", erased_);
  report.set("evidence", true);
  report.set("signatures", context_.signatures);
  if (auto owners = ownership_.to_json()) report.set("owners", std::move(*owners));
  if (queued_ > 0) report.set("queued", queued_);
  if (context_.older.count > 0) report.set("older_evaluator", others_to_json(context_.older));
  if (context_.newer.count > 0) report.set("newer_evaluator", others_to_json(context_.newer));
}

}  // namespace wg::audit
