#include "audit/history.hpp"

#include <filesystem>

#include "admin/brake.hpp"
#include "admin/keys.hpp"
#include "admin/policies.hpp"
#include "audit/export.hpp"
#include "crypto/hash.hpp"
#include "json/canonical.hpp"
#include "ledger/checkpoints.hpp"
#include "requests/closures.hpp"

namespace wg::testing {

using namespace std::chrono_literals;

namespace {

void replace_store(Rig& rig, const std::function<void(store::Draft&)>& fill) {
  rig.gate.reset();
  for (const char* name : {"/gate.db", "/gate.db-wal", "/gate.db-shm"}) {
    std::filesystem::remove(rig.home + name);
  }
  {
    const ForkGuard guard;
    const auto store = store::open(rig.home + "/gate.db", store::Opening::create);
    const auto transaction = store->write();
    store::Draft draft(*transaction);
    fill(draft);
    transaction->commit(draft.batch());
  }
  rig.reopen();
}

}  // namespace

History::History(On store)
    : Rig(shop_policy(), store),
      supervisor(new_key(records::Role::approver, "boss", {"supervisor"})) {
  paid = pay({}).request;
  failed = submit({.id = "failed", .order = "ord_2"}).request;
  complete(failed, true);

  const Refund large{.id = "approved", .amount = "80", .order = "ord_3"};
  approved = submit(large).request;
  clock->advance(90s);
  vote(*supervisor, approved);
  resume(approved, large);
  complete(approved);
  declined = submit({.id = "declined", .amount = "70", .order = "ord_4"}).request;
  clock->advance(30s);
  vote(*supervisor, declined, false);
  denied = submit({.id = "denied", .amount = "201", .order = "ord_5", .paid = "300"}).request;

  send("not an envelope");
  send(envelope({.id = "borrowed"}), {.user = {"u-2", {"support"}}});
  admin::pause(ledger(), "", "tester");
  submit({.id = "paused", .order = "ord_6"});
  admin::unpause(ledger(), "", false, "tester");

  resolved = submit({.id = "resolved", .order = "ord_7"}).request;
  submit({.id = "lapsed", .amount = "60", .order = "ord_8"});
  clock->advance(25h);
  requests::record_lapses(ledger());
  requests::resolve(ledger(), resolved, requests::Ending::failed, "no such payment", "tester");
  complete(resolved);

  const auto executor = new_key(records::Role::executor, "payments");
  activate(shop_policy(
      {{"version: 1", "version: 2"}, {"    public:", "    executor: payments\n    public:"}}));
  const Refund handed_on{.id = "queued", .amount = "55", .order = "ord_9"};
  queued = submit(handed_on).request;
  vote(*supervisor, queued);
  resume(queued, handed_on);
  resume(queued, handed_on, executor.get());
  complete(queued, false, executor.get());
  admin::roll_back_policy(ledger(), 1, {"tester"});
  admin::retire_key(ledger(), executor->public_key().kid(), "tester");
  waiting = submit({.id = "waiting", .amount = "65", .order = "ord_10"}).request;
  reopen();  // which leaves a checkpoint, and no work for the gate's own thread
}

std::uint64_t History::find(const std::vector<std::string>& parts) const {
  return find_line(*this, parts);
}

std::uint64_t find_line(const Rig& rig, const std::vector<std::string>& parts) {
  std::optional<std::uint64_t> found;
  rig.ledger().inspect([&](ledger::View& view) {
    view.rows.scan({.containing = parts}, [&](const store::EntryView& entry) {
      found = entry.index;
      return false;
    });
  });
  return found.value();
}

requests::Outcome decide_marked(const Rig& rig, requests::Verification verification,
                                const Refund& refund) {
  if (auto* outcome = std::get_if<requests::Outcome>(&verification)) return std::move(*outcome);
  return rig.gate->decide(std::get<requests::Verified>(verification), refund.facts(), {},
                          requests::Marker::written);
}

void fence(const Rig& rig, const std::string& request) {
  const auto marked = rig.ledger().read([&](const ledger::View& view) {
    const auto row = ledger::require_request(view.rows, records::parse_request_name(request));
    return row.open ? row.open->marked : std::nullopt;
  });
  if (!marked) return;
  const std::int64_t attempt = requests::attempt_number(*marked);
  rig.gate->settle_by_marker({request, attempt, attempt});
}

std::string finding(const json::Value& report) {
  return report.at("ok").boolean() ? "ok"
                                   : report.at("problems").array().at(0).at("message").string();
}

json::Value verified(const Rig& rig, const std::vector<std::string>& notes) {
  return audit::verify_gate(rig.ledger(), std::nullopt, notes);
}

std::string exported(const Rig& rig, bool with_evidence) {
  std::string text;
  for (std::uint64_t next = 0;;) {
    const json::Value page = audit::export_page(rig.ledger(), next, with_evidence);
    text += page.at("text").string();
    if (!page.at("more").boolean()) return text;
    next = page.at("next").integer();
  }
}

json::Value verified_export(const Rig& rig, std::string_view text,
                            const std::vector<std::string>& notes) {
  replace_file(rig.folder / "export", text);
  return audit::verify_export(rig.folder / "export",
                              log::VerifierKey::parse(rig.ledger().identity().log_key), notes);
}

std::string checkpoint_of(const Rig& rig) {
  rig.ledger().catch_up();
  return rig.ledger().checkpoints().write();
}

std::string column(const json::Value& items, std::string_view name) {
  std::string text;
  for (const json::Value& item : items.array()) {
    const json::Value* value = item.find(name);
    if (!text.empty()) text += ' ';
    text += value == nullptr ? "-" : value->is_string() ? value->string() : json::canonical(*value);
  }
  return text;
}

Contents::Contents(const Rig& rig) {
  rig.ledger().inspect([&](ledger::View& view) {
    view.rows.scan({.with_evidence = true}, [&](const store::EntryView& entry) {
      entries.push_back({entry.index, std::string(entry.line), std::string(entry.labels),
                         std::string(entry.evidence)});
      return true;
    });
    view.rows.each("",
                   [&](const store::Row& row) { return rows.emplace(row.key, row.value).second; });
  });
}

void Contents::put_back(Rig& rig) const {
  replace_store(rig, [&](store::Draft& draft) {
    for (const store::Entry& entry : entries) draft.append(entry);
    for (const auto& [key, value] : rows) draft.put(key, value);
  });
}

void forge(Rig& rig, const std::function<void(records::Record&)>& edit,
           const std::function<void(std::uint64_t, records::Sealed&)>& edit_sealed) {
  rig.reopen();
  const crypto::Secret secret = rig.ledger().secret();
  std::vector<records::Record> log = rig.log();
  std::filesystem::remove(rig.home + "/checkpoint");
  replace_store(rig, [&](store::Draft& draft) {
    for (records::Record& record : log) {
      std::optional<records::Sealed> sealed;
      if (!record.sealed.empty()) sealed = records::open_sealed(secret, record);
      edit(record);
      json::Object& members = record.members.object();
      if (sealed && edit_sealed) {
        edit_sealed(record.index, *sealed);
        members.set("sealed", records::seal(secret, record.index, *sealed));
      }
      members.set("prev",
                  to_hex(ledger::get_row<ledger::Head>(draft, ledger::row_key::kHead).last.view()));
      store::Entry entry{record.index, "", record.labels};
      const std::string text = record.evidence ? json::canonical(*record.evidence) : "";
      if (record.evidence) {
        members.set("evidence", to_hex(crypto::sha256(text).view()));
        entry.evidence = records::seal_evidence(secret, record.index, record.labels, text);
      }
      entry.line = json::canonical(record.members);
      draft.keep();
      try {
        ledger::apply_record(draft, secret, records::parse_record(record.index, entry.line, text),
                             entry.line, sealed ? &*sealed : nullptr);
      } catch (const Error&) {
        // The state cannot follow some forgeries, and the chain still must.
        draft.undo();
        ledger::apply_record(draft, secret, {{records::SandboxRun()}}, entry.line, nullptr);
      }
      draft.append(std::move(entry));
    }
  });
}

}  // namespace wg::testing
