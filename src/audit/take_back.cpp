#include "audit/take_back.hpp"

#include <fstream>

#include "audit/leftovers.hpp"
#include "audit/search.hpp"
#include "audit/skim.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "ledger/move.hpp"
#include "records/trace.hpp"
#include "requests/decision.hpp"
#include "requests/writs.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kTakenAtOnce = 512;
// Unlogged rows that count refusals until they are summarised, in store formats 2 and 1.
constexpr std::array<std::string_view, 2> kRefusalCounts{"~n", "~a"};

// Whether an unlogged row is about the store that holds it, and so is not for the next.
bool stays_behind(std::string_view key) {
  return key.starts_with(store::kQueuePrefix) || key.starts_with(ledger::kQueuedCounts) ||
         key == ledger::kChainedCount || key == ledger::row_key::kBackupMark ||
         key == ledger::kMoveKey;
}

void remove_rows(store::Draft& draft, std::string_view prefix,
                 const std::function<bool(std::string_view)>& chosen) {
  draft.each(prefix, [&](const store::Row& row) {
    if (chosen(row.key)) draft.remove(row.key);
    return true;
  });
}

void remove_refusal_counts(store::Draft& draft) {
  for (const std::string_view prefix : kRefusalCounts) {
    remove_rows(draft, prefix, [](std::string_view /*key*/) { return true; });
  }
}

std::string members_of(const records::Event& event) {
  return json::canonical(records::to_json(event, {}));
}

// The labels that the gate gave a decision, from its evidence.
std::string relabel_request(const ledger::View& view, const records::Record& record,
                            records::LoggedRequest logged) {
  const crypto::Secret& secret = view.secret();
  const std::string label = records::policy_of(record);
  const auto policy = label.empty() ? nullptr : view.policy(label);
  const std::string tenant = policy && policy->tenants ? logged.evidence.tenant : "";
  const std::string claim = logged.resource;
  std::vector<std::string> resources;
  const policy::Capability* capability = policy ? policy->find(logged.capability) : nullptr;
  if (capability != nullptr && policy::check_args(*capability, logged.args).empty()) {
    logged.fill_defaults(*capability);
    const auto target = policy::target_of(*capability, logged.args, logged.user);
    if (target && (logged.evidence.facts || !policy::check_target(*capability, target, claim))) {
      resources = target->resources;
    }
  }
  if (resources.empty()) resources = {claim};

  std::string labels;
  for (const std::string& name : resources) {
    labels += records::resource_label(secret, tenant, name).view();
  }
  const auto named = user_named_in(logged);
  if (named) labels += records::user_label(secret, tenant, *named).view();
  if (logged.user && logged.user->id != named) {
    labels += records::user_label(secret, tenant, logged.user->id).view();
  }
  if (const auto& subject = logged.evidence.subject) {
    labels += records::subject_label(secret, tenant, *subject).view();
  }
  if (!tenant.empty()) labels += records::tenant_label(secret, tenant).view();
  if (const std::string& trace = logged.evidence.traceparent; !trace.empty()) {
    labels += records::trace_label(secret, trace).view();
  }
  if (logged.writ) labels += requests::writ_labels(secret, *logged.writ, tenant, named);
  return labels;
}

// An export has no labels, and without them no search or erasure would find the record.
std::string relabel(const ledger::View& view, const records::Record& record) {
  if (auto logged = request_in(record)) return relabel_request(view, record, std::move(*logged));
  if (!record.request) return "";
  const auto known = ledger::get_row<ledger::RequestRecords>(
      view.rows, ledger::row_key::request_records(*record.request));
  const bool is_vote = record.is<records::Approval>();
  const auto decision = ledger::find_record(
      view.secret(), view.rows, is_vote && known.asked != 0 ? known.asked : known.decided);
  std::string labels = decision ? decision->labels : "";
  const std::string approver = records::approver_of(record);
  if (approver.empty()) return labels;
  const auto asked = decision ? request_in(*decision) : std::nullopt;
  const bool has_tenant = ledger::require_request(view.rows, *record.request).tenant.has_value();
  return labels.append(records::user_label(view.secret(),
                                           asked && has_tenant ? asked->evidence.tenant : "",
                                           approver)
                           .view());
}

void erase_again(ledger::Writer& writer, const records::Event& event) {
  const auto* erasure = event.as<records::Erasure>();
  if (erasure == nullptr) return;
  for (const std::uint64_t index : erasure->records) {
    const auto record = ledger::find_record(writer.secret(), writer.rows, index);
    if (!record || !record->evidence) continue;
    requests::forget_envelope(writer, *record);
    writer.draft.erase_evidence(index);
  }
}

}  // namespace

TakeBack::TakeBack(ledger::Ledger& copy) : copy_(copy) {
  change([&](ledger::Writer& writer) {
    ledger::each_queued(writer.rows, copy.secret(), [&](ledger::Unchained& record) {
      own_queue_.emplace_back(members_of(record.event), std::move(record));
      return true;
    });
    remove_rows(writer.draft, ledger::kUnloggedPrefix, stays_behind);
  });
  backup_size_ = head_.size;
}

void TakeBack::change(const std::function<void(ledger::Writer&)>& work) {
  ledger::commit_at_head(copy_.store(), [&](store::Draft& draft) {
    ledger::Writer writer(copy_, draft);
    work(writer);
    head_ = writer.head;
  });
}

std::optional<ledger::Effects> TakeBack::take_own(const records::Event& event) {
  if (own_queue_.empty()) return std::nullopt;
  const std::string members = members_of(event);
  const auto own =
      std::ranges::find_if(own_queue_, [&](auto& one) { return one.first == members; });
  if (own == own_queue_.end()) return std::nullopt;
  ledger::Effects effects = std::move(own->second.effects);
  own_queue_.erase(own);
  return effects;
}

void TakeBack::add(ledger::Writer& writer, Later later) {
  store::Entry& entry = later.entry;
  if (entry.index != writer.head.size) {
    fail(Fault::store, "it lacks the records from {} to {}", writer.head.size, entry.index - 1);
  }
  const crypto::Secret& secret = copy_.secret();
  const records::Record record =
      later.is_exported
          ? records::parse_record(entry.index, entry.line, entry.evidence)
          : records::parse_record(secret, {entry.index, entry.line, entry.labels, entry.evidence});
  if (record.prev != writer.head.last) {
    fail(Fault::store, "its record {} belongs to another history than the records before it",
         entry.index);
  }
  if (later.is_exported && record.evidence) {
    entry.labels = relabel(writer, record);
    entry.evidence = records::seal_evidence(secret, entry.index, entry.labels, entry.evidence);
  }
  std::optional<records::Sealed> sealed;
  if (!record.sealed.empty()) sealed = records::open_sealed(secret, record);
  erase_again(writer, record);
  auto effects = take_own(record);
  if (!effects) {
    effects = ledger::apply_event(writer.draft, &secret, record,
                                  record.evidence ? &*record.evidence : nullptr,
                                  sealed ? &*sealed : nullptr);
  }
  ledger::Head head = writer.head;
  ledger::apply_place(writer.draft, head, record, *effects, entry.line);
  writer.draft.append(std::move(entry));
  writer.head = std::move(head);
}

std::string TakeBack::add_page(std::vector<Later>& page) {
  std::string problem;
  change([&](ledger::Writer& writer) {
    for (Later& later : page) {
      try {
        add(writer, std::move(later));
        writer.draft.keep();
      } catch (const Error& error) {
        writer.draft.undo();
        problem = error.what();
        return;
      }
    }
  });
  page.clear();
  return problem;
}

std::string TakeBack::from_store(store::Reader& source, std::uint64_t end) {
  // It may have archived records since the backup. If it is too damaged to say, they are a gap.
  ArchiveFiles files;
  std::optional<ledger::View> view;
  try {
    if (view.emplace(copy_, source).head.archived > size()) files.look(*view);
  } catch (const Error&) {
    view.reset();
  }
  for (bool more = true; more && size() < end;) {
    std::vector<Later> page;
    std::string unreadable;
    const store::Scan scan{.first = size(), .end = end, .with_evidence = true};
    const auto keep = [&](const store::EntryView& entry) {
      page.push_back({{entry.index, std::string(entry.line), std::string(entry.labels),
                       std::string(entry.evidence)}});
      return page.size() < kTakenAtOnce;
    };
    try {
      view && view->head.archived > size() ? scan_with_archive(*view, files, scan, keep)
                                           : source.scan(scan, keep);
    } catch (const Error& error) {
      unreadable = error.what();
    }
    more = page.size() == kTakenAtOnce;
    if (std::string problem = add_page(page); !problem.empty()) return problem;
    if (!unreadable.empty()) return unreadable;
  }
  return "";
}

std::string TakeBack::from_export(const std::string& path, std::uint64_t end) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_file("read", path);
  const std::uint64_t first = size();
  std::vector<Later> page;
  store::Entry shared;  // the last of its records that the copy has
  std::string problem;
  std::size_t number = 0;
  for (std::string text; problem.empty() && std::getline(file, text);) {
    ++number;
    const std::string_view line = trim_saved_text(text);
    if (line.empty()) continue;
    Skim pair;
    Skim record;
    if (!pair.read(line) || !record.read(pair.raw("record")) || !record.number("index")) {
      // A shipper may have died in the middle of its last line.
      if (file.eof() && line.starts_with(R"({"record":)")) break;
      problem = fmt::format(
          "line {} is not a record with its evidence, as `writgate log export --evidence` writes "
          "them in UTF-8",
          number);
      break;
    }
    const std::uint64_t index = record.number("index").value_or(0);
    if (index >= end) break;
    if (index < first) shared = {index, std::string(pair.raw("record"))};
    if (index < size() + page.size()) continue;
    page.push_back(
        {{index, std::string(pair.raw("record")), "", std::string(pair.raw("evidence"))}, true});
    if (page.size() == kTakenAtOnce) problem = add_page(page);
  }
  if (file.bad()) fail_file("read", path);
  if (std::string last = add_page(page); !last.empty()) return last;
  const auto own = shared.line.empty() ? std::nullopt : copy_.store().read()->entry(shared.index);
  if (own && own->line != shared.line) {
    return fmt::format("its record {} is not this gate's", shared.index);
  }
  return problem;
}

bool TakeBack::finish_from(store::Reader& source) {
  std::vector<ledger::Unchained> queue;
  std::vector<store::Row> unlogged;
  try {
    const ledger::Head head = ledger::read_head(source);
    if (head.size != head_.size || head.last != head_.last) return false;
    ledger::each_queued(source, copy_.secret(), [&](ledger::Unchained& record) {
      queue.push_back(std::move(record));
      return true;
    });
    source.each(ledger::kUnloggedPrefix, [&](const store::Row& row) {
      if (!stays_behind(row.key)) unlogged.push_back(row);
      return true;
    });
  } catch (const Error&) {
    return false;  // it is damaged, so where it ends is not known
  }
  change([&](ledger::Writer& writer) {
    remove_refusal_counts(writer.draft);
    for (store::Row& row : unlogged) writer.draft.put(row.key, std::move(row.value));
    for (ledger::Unchained& record : queue) {
      erase_again(writer, record.event);
      const ledger::Attachment& with = record.attachment;
      if (!take_own(record.event)) {
        record.effects = ledger::apply_event(writer.draft, &copy_.secret(), record.event,
                                             with.evidence ? &*with.evidence : nullptr,
                                             with.sealed ? &*with.sealed : nullptr);
      }
      ledger::chain(writer.draft, writer.head, copy_.secret(), std::move(record));
    }
  });
  has_later_counts_ = true;
  return true;
}

void TakeBack::finish() {
  change([&](ledger::Writer& writer) {
    // Later records may have summarised them.
    if (size() > backup_size_ && !has_later_counts_) remove_refusal_counts(writer.draft);
    for (auto& [members, record] : own_queue_) {
      ledger::chain(writer.draft, writer.head, copy_.secret(), std::move(record));
    }
  });
  own_queue_.clear();
}

}  // namespace wg::audit
