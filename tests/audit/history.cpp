#include "audit/history.hpp"

#include <filesystem>

#include "audit/export.hpp"
#include "gate/checkpoints.hpp"
#include "gate/closures.hpp"
#include "gate/keys.hpp"
#include "gate/policies.hpp"
#include "json/canonical.hpp"
#include "support/gate/apply_record.hpp"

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

History::History() : supervisor(new_key(gate::Role::approver, "boss", {"supervisor"})) {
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
  gate::pause(*gate, "", "tester");
  submit({.id = "paused", .order = "ord_6"});
  gate::unpause(*gate, "", false, "tester");

  resolved = submit({.id = "resolved", .order = "ord_7"}).request;
  submit({.id = "lapsed", .amount = "60", .order = "ord_8"});
  clock->advance(25h);
  gate::record_lapses(*gate);
  gate::resolve(*gate, resolved, true, "no such payment", "tester");
  complete(resolved);

  const auto executor = new_key(gate::Role::executor, "payments");
  activate(shop_policy(
      {{"version: 1", "version: 2"}, {"    public:", "    executor: payments\n    public:"}}));
  const Refund handed_on{.id = "queued", .amount = "55", .order = "ord_9"};
  queued = submit(handed_on).request;
  vote(*supervisor, queued);
  resume(queued, handed_on);
  resume(queued, handed_on, executor.get());
  complete(queued, false, executor.get());
  gate::roll_back_policy(*gate, 1, {"tester"});
  gate::retire_key(*gate, executor->public_key().kid(), "tester");
  waiting = submit({.id = "waiting", .amount = "65", .order = "ord_10"}).request;
  reopen();  // which leaves a checkpoint, and no work for the gate's own thread
}

std::uint64_t History::find(const std::vector<std::string>& parts) const {
  std::optional<std::uint64_t> found;
  gate->inspect([&](gate::View& view) {
    view.rows.scan({.containing = parts}, [&](const store::EntryView& entry) {
      found = entry.index;
      return false;
    });
  });
  return found.value();
}

std::string finding(const json::Value& report) {
  return report.at("ok").boolean() ? "ok"
                                   : report.at("problems").array().at(0).at("message").string();
}

json::Value verified(const Rig& rig, const std::vector<std::string>& notes) {
  return audit::verify_gate(*rig.gate, std::nullopt, notes);
}

std::string exported(const Rig& rig, bool with_evidence) {
  std::string text;
  for (std::uint64_t next = 0;;) {
    const json::Value page = audit::export_page(*rig.gate, next, with_evidence);
    text += page.at("text").string();
    if (!page.at("more").boolean()) return text;
    next = page.at("next").integer();
  }
}

json::Value verified_export(const Rig& rig, std::string_view text,
                            const std::vector<std::string>& notes) {
  replace_file(rig.folder / "export", text);
  return audit::verify_export(rig.folder / "export",
                              log::VerifierKey::parse(rig.gate->identity().log_key), notes);
}

std::string checkpoint_of(const Rig& rig) { return gate::write_checkpoint(*rig.gate); }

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
  rig.gate->inspect([&](gate::View& view) {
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

void forge(Rig& rig, const std::function<void(gate::Record&)>& edit) {
  rig.reopen();
  const crypto::Secret secret = rig.gate->secret();
  std::vector<gate::Record> records = rig.log();
  std::filesystem::remove(rig.home + "/checkpoint");
  replace_store(rig, [&](store::Draft& draft) {
    for (gate::Record& record : records) {
      edit(record);
      json::Object& body = record.body.object();
      body.set("prev", to_hex(gate::get_row<gate::Head>(draft, gate::row_key::kHead).last.view()));
      store::Entry entry{record.index, "", record.labels};
      if (record.evidence) {
        entry.evidence = gate::seal_evidence(secret, record.index, record.labels,
                                             record.evidence->object(), body);
      }
      entry.line = json::canonical(record.body);
      testing::apply_record(draft, secret, record, entry.line);
      draft.append(std::move(entry));
    }
  });
}

}  // namespace wg::testing
