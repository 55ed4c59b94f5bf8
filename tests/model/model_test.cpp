// Random interleavings of everything that can happen to a request, on two hosts. Each answer of the
// gate must be the one that the books foretell, so nothing runs that should not, and nothing is
// denied that should run. WRITGATE_MODEL_RUNS asks for more runs, and WRITGATE_SEED for others.
#include <fmt/ranges.h>

#include "admin/keys.hpp"
#include "admin/repairs.hpp"
#include "audit/backup.hpp"
#include "audit/erase.hpp"
#include "audit/restore.hpp"
#include "audit/verify.hpp"
#include "envelope/writ.hpp"
#include "model/books.hpp"
#include "requests/closures.hpp"
#include "support/gate/business.hpp"
#include "support/postgres.hpp"

namespace wg::model {
namespace {

using records::Kind;
using requests::Ending;
using testing::error_of;
using State = Entry::State;
using Tally = std::map<std::string, int>;

constexpr int kSteps = 600;
constexpr int kQuietSteps = 25;  // under a wrong clock, or after a backup
constexpr std::string_view kAccepted = "no error";

// The outcome in the words of Books. `foretold` says how much of it the books know.
std::string summary_of(const requests::Outcome& outcome, std::string_view foretold) {
  const std::string_view kind = name_of(outcome.kind);
  if (outcome.attempt) return "execute again";
  if (foretold == "anything but execute" && kind != "execute") return std::string(foretold);
  if (foretold == "denied as before" && kind == "denied") return std::string(foretold);
  std::set<std::string> reasons;
  for (const policy::Reason& reason : outcome.reasons) {
    if (kind != "denied" && kind != "needs_approval") break;
    reasons.insert(reason.rule.empty() ? reason.code : reason.rule);
  }
  return Books::summary(kind, reasons);
}

struct Held {
  std::shared_ptr<const envelope::Writ> writ;
  std::unique_ptr<crypto::Signer> helper;  // null if the agent holds it
};

class Run {
 public:
  Run(std::uint64_t seed, Tally& seen)
      : dice_(seed),
        seen_(seen),
        books_(Terms::first(dice_)),
        versions_{books_.terms},
        rig_(books_.terms.text()) {
    for (const char* tenant : {"north", "south"}) {
      hire({"mia", {"manager"}, tenant});
      hire({"lea", {"lead", "finance"}, tenant});
      hire({"u-1", {"manager", "finance"}, tenant});
      hire({"u-2", {"lead"}, tenant});
      hire({"fin", {"finance"}, tenant});
      if (!books_.terms.tenants) break;
    }
    // A restore reads the machine's clock, which must not seem to have jumped.
    rig_.clock->set(
        std::chrono::ceil<std::chrono::days>(std::max(Clock().now(), rig_.clock->now())) + 24h);
    pass(5s);
    issue_writ();
  }

  void step(bool may_erase) {
    const int roll = dice_.below(400);
    if (roll < 14) return activate();
    if (roll < 34) return pass(dice_.of<Duration>({6min, 6min, 6min, 25min, 25min, 2h, 14h}));
    if (roll < 36) return replace_approver();
    if (roll < 38) return send_junk();
    if (roll == 38 && !has_erased_) return jump_and_mend();
    if (roll == 39) return lose_writes();
    if (roll == 40) return restore_whole();
    if (roll < 43 && may_erase) return erase();
    if (roll >= 395) return issue_writ();
    if (roll >= 393) return revoke_writ();
    use();
  }

  void verify_log() {
    rig_.ledger().catch_up();
    const json::Value report = audit::verify_gate(rig_.ledger(), std::nullopt, {});
    REQUIRE_MESSAGE(report.at("problems") == json::Value(json::Array()), report);
  }

 private:
  // ---- What agents, workers and approvers do

  void use() {
    pass(kTick);
    if (dice_.one_in(3)) std::swap(rig_.gate, other_host_);
    if (books_.entries.empty() || dice_.one_in(4)) return decide(add_entry(), false);
    Entry& entry = choose_entry();
    if (dice_.one_in(12)) return decide(add_entry(&entry), false);
    if (entry.order.job == Job::inspect) return;
    if (dice_.one_in(6)) change_facts(entry.facts);
    const int roll = dice_.below(100);
    if (roll < 15 || entry.state == State::unknown) return decide(entry, false);
    if (roll < 18) return cancel(entry);
    if (roll < 50 && entry.state == State::running && entry.marker &&
        books_.now >= entry.deadline) {
      return fence(entry);
    }
    if (roll < 30) return resolve(entry, dice_.one_in(3));
    if (entry.state == State::running && roll < 85) return complete(entry, dice_.one_in(5));
    if (entry.state == State::waiting && roll < 65) return canvass(entry);
    if (roll > 96) return vote(entry, dice_.below(people_.size()), false);
    decide(entry, true);
  }

  Entry& choose_entry() {
    std::vector<Entry*> open;
    for (Entry& entry : books_.entries) {
      if (entry.is_pending() || entry.state == State::running) open.push_back(&entry);
    }
    if (!open.empty() && !dice_.one_in(5)) return *open[dice_.below(open.size())];
    const std::size_t count = books_.entries.size();
    return books_.entries[count - 1 - dice_.below(std::min<std::size_t>(count, 12))];
  }

  Order new_order() {
    Order order{dice_.of({Job::book, Job::book, Job::book, Job::boost, Job::boost, Job::bid,
                          Job::bid, Job::inspect}),
                {dice_.of({"u-1", "u-2"}), {"staff"}, dice_.of({"north", "north", "south"})},
                dice_.below(4)};
    if (order.job == Job::book || order.job == Job::boost)
      order.amount = dice_.of({20, 50, 60, 90});
    if (order.job == Job::book) {
      order.hour = dice_.below(2);
      order.rush = dice_.one_in(6);
    }
    if (order.job == Job::bid) order.bids = {{dice_.below(2), dice_.below(2)}};
    if (order.job == Job::bid && dice_.one_in(2)) order.bids.emplace_back(2, 1);
    return order;
  }

  // A new request, or a retry of `earlier` in another spelling. Another tenant may take its id.
  Entry& add_entry(const Entry* earlier = nullptr) {
    Entry entry{.id = std::to_string(++ids_),
                .order = earlier != nullptr ? earlier->order : new_order(),
                .facts = {.client = dice_.below(2)}};
    if (earlier != nullptr ? dice_.one_in(2) : dice_.one_in(3)) {
      entry.writ = earlier != nullptr ? earlier->writ : recent_link();
      if (earlier == nullptr && !dice_.one_in(10))
        entry.order.user = books_.links[*entry.writ].user;
    }
    if (earlier != nullptr && books_.terms.tenants && earlier->order.user.tenant == "north" &&
        dice_.one_in(3) && shared_ids_.insert(earlier->id).second) {
      entry.id = earlier->id;
      entry.order.user.tenant = "south";
    }
    entry.capability = books_.terms.name_of(entry.order.job);
    if (entry.capability.empty()) entry.capability = "book";
    entry.claim = books_.terms.claim(entry.order);
    entry.args = entry.order.spell(dice_);
    return books_.entries.emplace_back(std::move(entry));
  }

  std::size_t recent_link() {
    return books_.links.size() - 1 - dice_.below(dice_.one_in(8) ? books_.links.size() : 3);
  }

  void change_facts(Facts& facts) {
    const int roll = dice_.below(4);
    if (roll == 0) facts.client = 1 - facts.client;
    if (roll == 1) facts.risk = dice_.of({0, 1, 2, 9});
    if (roll > 1) ++facts.views;
  }

  [[nodiscard]] testing::Ask ask_of(const Entry& entry) const {
    return {entry.id,
            entry.capability,
            entry.args,
            entry.order.job == Job::inspect ? "{}" : entry.facts.text(),
            entry.order.user,
            entry.claim,
            entry.order.job == Job::book ? requests::Marker::none : requests::Marker::written,
            entry.writ ? writs_[*entry.writ].writ->text : "",
            entry.writ ? writs_[*entry.writ].helper.get() : nullptr};
  }

  [[nodiscard]] const crypto::Signer* executor_of(const Entry& entry) const {
    return entry.order.job == Job::boost ? buyer_.get() : nullptr;
  }

  void decide(Entry& entry, bool by_worker) {
    if (!by_worker) {
      // A denied id may be decided again only on a later envelope than one from a clock that
      // jumped.
      if (entry.state == State::denied && entry.last_signed > books_.now) return;
      entry.last_signed = std::max(entry.last_signed, books_.now);
    }
    const requests::Outcome outcome =
        by_worker ? rig_.take_up(entry.request, ask_of(entry), executor_of(entry))
                  : rig_.ask(ask_of(entry));
    const bool was_pending = entry.is_pending();
    const std::string foretold = books_.decide(entry, by_worker, outcome.earlier.has_value());
    expect(fmt::format("{} {} {} {} {}{}", by_worker ? "resume" : "send", entry.capability,
                       entry.order.user.id, entry.args, entry.facts.text(),
                       entry.writ ? fmt::format(" under the writ {}", *entry.writ) : ""),
           entry, summary_of(outcome, foretold), foretold);
    if (outcome.kind != Kind::rejected) entry.request = outcome.request;
    ++seen_[foretold];
    if (foretold == "execute" && was_pending && entry.asking) ++seen_["execute after asking"];
    if (foretold == "execute" && entry.writ) {
      ++seen_[books_.links[*entry.writ].parent ? "execute for a helper" : "execute under a writ"];
    }
    if (foretold == "denied writ" && testing::contains(outcome.reasons.at(0).message, " left")) {
      ++seen_["spent writ"];
    }
    if (!outcome.changed.empty()) ++seen_["asked again"];

    if (outcome.kind == Kind::execute && !outcome.attempt) {
      entry.marker = outcome.marker;
      expect("run", entry, ran_.insert(key_of(entry)).second ? "once" : "twice", "once");
    }
    if (!outcome.earlier || !books_.terms.tenants) return;
    const bool own = std::any_of(books_.entries.begin(), books_.entries.end(), [&](auto& other) {
      return other.request == outcome.earlier->request &&
             other.order.user.tenant == entry.order.user.tenant;
    });
    expect("name the tenant's own request", entry, own, true);
  }

  void complete(Entry& entry, bool failed) {
    const auto outcome =
        rig_.end(entry.request, failed ? Ending::failed : Ending::done, executor_of(entry));
    expect(failed ? "fail" : "complete", entry, name_of(outcome.kind),
           books_.complete(entry, failed));
  }

  void resolve(Entry& entry, bool failed) {
    const std::string error = error_of([&] {
      requests::resolve(rig_.ledger(), entry.request, failed ? Ending::failed : Ending::done,
                        "Looked.", "op");
    });
    expect_accepted(failed ? "resolve as failed" : "resolve", entry, error,
                    books_.resolve(entry, failed));
  }

  void fence(Entry& entry) {
    note(key_of(entry) + " fence");
    rig_.gate->settle_by_marker({entry.request, entry.marker.value(), entry.marker.value()});
    books_.fence(entry);
    forget(entry);
    ++seen_["fence"];
  }

  void cancel(Entry& entry) {
    if (entry.state == State::closed) return;
    const std::string error = error_of([&] {
      dice_.one_in(2)
          ? requests::cancel(rig_.ledger(), entry.request, "", "op")
          : requests::cancel_signed(
                rig_.ledger(), requests::sign_cancellation(*rig_.agent, entry.request, books_.now));
    });
    expect_accepted("cancel", entry, error, books_.cancel(entry));
  }

  void canvass(Entry& entry) {
    for (std::size_t i = 0; i < people_.size(); ++i) {
      if (dice_.one_in(3)) vote(entry, i, true);
    }
  }

  void vote(Entry& entry, std::size_t voter, bool approves) {
    const Person& person = people_[voter];
    const std::string error = rig_.cast(*keys_[voter], entry.request, approves);
    note(fmt::format("{} of {} votes", person.name, person.tenant));
    expect_accepted(approves ? "approve" : "decline", entry, error,
                    books_.vote(entry, person, approves));
  }

  // ---- What operators and their machines do

  void hire(const Person& person) {
    people_.push_back(person);
    keys_.push_back(rig_.new_approver(person.name, {person.roles.begin(), person.roles.end()},
                                      books_.terms.tenants ? person.tenant : ""));
  }

  void replace_approver() {
    const int leaving = dice_.below(people_.size());
    const Person person = people_[leaving];
    if (std::exchange(people_[leaving].revoked, true)) return;
    note(fmt::format("revoke {} of {}", person.name, person.tenant));
    admin::revoke_key(rig_.ledger(), keys_[leaving]->public_key().kid(), "op");
    hire(person);
  }

  // The agent keeps it, and hands a part to each of two helpers, more in all than it has.
  void issue_writ() {
    pass(kTick);
    const std::size_t root = writs_.size();
    Link link{.user = new_order().user, .grant = {150, 3, 4}, .expires = books_.now + kWritLife};
    json::Object claims{{"aud", "shop-api"}, {"agent", "support-agent"}, {"sub", link.user.id}};
    if (books_.terms.tenants) claims.set("tenant", link.user.tenant);
    note(fmt::format("issue the writ {} to {} of {}", root, link.user.id, link.user.tenant));
    writs_.push_back({envelope::issue_writ(
        *issuer_, claims, {testing::J(link.grant.text()), kWritLife}, books_.now)});
    books_.links.push_back(link);
    link.parent = root;
    for (const Grant& part : {Grant{110, 2, 4}, Grant{70, 2, 3}}) {
      auto helper = crypto::generate_memory_key(crypto::Algorithm::ed25519);
      writs_.push_back({envelope::narrow_writ(*rig_.agent, *writs_[root].writ, helper->public_key(),
                                              {testing::J(part.text())}, books_.now),
                        std::move(helper)});
      link.grant = part;
      books_.links.push_back(link);
    }
  }

  void revoke_writ() {
    pass(kTick);
    const std::size_t link = recent_link();
    note(fmt::format("revoke the writ {}", link));
    admin::revoke_writ(rig_.ledger(), writs_[link].writ->id(), "op");
    books_.revoke(link);
    ++seen_["revoke a writ"];
  }

  void pass(Duration time) {
    if (time > kTick) note("wait " + format_duration(time));
    rig_.clock->advance(time);
    if (books_.set_time(rig_.clock->now())) requests::record_lapses(rig_.ledger());
  }

  void activate() {
    pass(kTick);
    const bool rolls_back = dice_.one_in(4);
    Terms next = rolls_back ? versions_[dice_.below(versions_.size())] : books_.terms;
    if (!rolls_back) {
      next.vary(dice_);
      next.version = versions_.back().version + 1;
    }
    const std::string error = error_of([&] {
      rolls_back ? admin::roll_back_policy(rig_.ledger(), next.version, {"op"})
                 : rig_.activate(next.text());
    });
    note(fmt::format("activate {}: {}", next.version, error));
    // Only erased evidence can keep the log from telling.
    if (has_erased_ && testing::contains(error, "allow that with")) return;
    REQUIRE_MESSAGE(error == kAccepted, error, story());
    if (!rolls_back) versions_.push_back(next);
    books_.activate(next);
    ++seen_["activate"];

    // If it now shares a resource with a running write, that may count as one that started since.
    for (Entry& entry : books_.entries) {
      if (!entry.is_pending() || !entry.asking || entry.outdated) continue;
      entry.outdated =
          std::any_of(entry.held.begin(), entry.held.end(),
                      [&](auto& resource) {
                        return std::any_of(
                            books_.entries.begin(), books_.entries.end(), [&](auto& other) {
                              return other.state == State::running && other.held.contains(resource);
                            });
                      }) &&
          rig_.card(entry.request).at("outdated") == json::Value(true);
    }
  }

  void send_junk() {
    note("junk under a wrong clock");
    const testing::Ask ask{"junk", "inspect", R"({"site": 1})", "{}", {"u-1", {"staff"}, "north"}};
    const std::string envelope = rig_.signed_envelope(ask);
    rig_.clock->advance(365 * 24h);
    REQUIRE(rig_.deliver("junk", ask).kind == Kind::rejected);
    REQUIRE(rig_.deliver(envelope, ask).kind == Kind::rejected);
    rig_.clock->set(books_.now);
  }

  void jump_and_mend() {
    const Time real = books_.now + 10min;
    pass(40 * 24h);
    Entry& first = add_entry();
    first.order = {Job::inspect, first.order.user};
    first.capability = "inspect";
    first.claim = books_.terms.claim(first.order);
    first.args = first.order.spell(dice_);
    decide(first, false);
    for (int i = 0; i < kQuietSteps; ++i) use();
    note("mend the clock");
    rig_.clock->set(real);
    REQUIRE(admin::mend_clock(rig_.ledger(), {"op"}).at("mended") == json::Value(true));
    books_.mend_clock(real);
    ++seen_["mend"];
  }

  // The store goes back to a copy, and the operator reconciles it from what really ran.
  void lose_writes() {
    note("copy the store");
    const std::string copy = rig_.copy_store();
    Books kept = books_;
    for (int i = 0; i < kQuietSteps; ++i) use();
    pass(kTick);
    note("go back to the copy");
    other_host_.reset();
    rig_.go_back_to(copy);
    other_host_ = rig_.new_host();
    kept.now = books_.now;
    const Books truth = std::exchange(books_, std::move(kept));

    for (Link& link : books_.links) link.before_loss = true;

    const auto ran = [](const Entry& entry) {
      return entry.state == State::running || entry.state == State::done;
    };
    const std::size_t known = books_.entries.size();
    for (Entry& entry : books_.entries) {
      if (entry.is_pending() || entry.state == State::running) books_.doubt(entry);
    }
    pass(kTick);
    for (std::size_t i = 0; i < truth.entries.size(); ++i) {
      const Entry& real = truth.entries[i];
      const State state = i < known ? books_.entries[i].state : State::unknown;
      if (state == State::running) {
        pass(kTick);
        resolve(books_.entries[i], !ran(real));
      } else if (state == State::unknown || state == State::denied) {
        ran(real) && real.order.job != Job::inspect ? enter(real) : forget(real);
      }
    }
    rig_.reconcile();
    pass(kTick);
    ++seen_["lose writes"];
    issue_writ();
  }

  void enter(const Entry& real) {
    const testing::Ask ask = ask_of(real);
    const json::Value answer =
        admin::enter_write(rig_.ledger(),
                           {"support-agent", ask.id, ask.capability, testing::J(ask.args),
                            testing::J(real.judged.text()), ask.user, real.charged, "Found."},
                           "op");
    note("enter " + key_of(real));
    Entry found = real;
    found.request = answer.at("request").string();
    books_.enter(found);
  }

  void forget(const Entry& real) { ran_.erase(key_of(real)); }

  void restore_whole() {
    const std::string backup = rig_.folder / fmt::format("backup-{}", ++ids_);
    audit::back_up(rig_.ledger(), backup);
    for (int i = 0; i < kQuietSteps; ++i) i == kQuietSteps / 2 ? activate() : use();
    note("restore a backup, and take back all that came after it");
    rig_.ledger().checkpoints().write();
    rig_.gate.reset();
    other_host_.reset();
    const std::string to = testing::gates_use_postgres() ? rig_.clock->new_postgres_store() : "";
    const json::Value report = audit::restore(rig_.home, {.file = backup, .to = to, .by = "op"});
    REQUIRE_MESSAGE(report.at("whole") == json::Value(true), story(), report);
    rig_.gate = rig_.new_host();
    other_host_ = rig_.new_host();
    rig_.reconcile();
    pass(kTick);
    ++seen_["restore"];
  }

  void erase() {
    note("erase a client");
    audit::Erasure erasure{.name = "client-1", .by = "op"};
    if (books_.terms.tenants) erasure.tenant = "north";
    audit::erase(rig_.ledger(), erasure);
    has_erased_ = true;
    ++seen_["erase"];
  }

  // ---- Comparing

  static std::string key_of(const Entry& entry) { return entry.order.user.tenant + "/" + entry.id; }

  void note(const std::string& line) {
    story_.push_back(format_time(books_.now).substr(5, 15) + " " + line);
  }

  [[nodiscard]] std::string story() const {
    return fmt::format("\n{}\n{}", books_.terms.text(), fmt::join(story_, "\n"));
  }

  template <typename Got, typename Wanted>
  void expect(std::string_view action, const Entry& entry, const Got& got, const Wanted& wanted) {
    note(fmt::format("{} {}: {}", key_of(entry), action, got));
    if (got != wanted) FAIL(story() << fmt::format("\n{}\nshould be: {}", story_.back(), wanted));
  }

  void expect_accepted(std::string_view action, const Entry& entry, const std::string& error,
                       bool accepted) {
    const std::string refusal = error == kAccepted ? "refused" : error;
    expect(action, entry, error, accepted ? std::string(kAccepted) : refusal);
    if (accepted) ++seen_[std::string(action)];
  }

  Dice dice_;
  Tally& seen_;
  Books books_;
  std::vector<Terms> versions_;
  testing::Business rig_;
  std::unique_ptr<gate::Gate> other_host_ = rig_.new_host();
  std::unique_ptr<crypto::Signer> buyer_ = rig_.new_key(records::Role::executor, "buyer");
  std::unique_ptr<crypto::Signer> issuer_ = rig_.new_key(records::Role::issuer, "chat");
  std::vector<Held> writs_;  // one for each link in the books
  std::deque<Person> people_;
  std::vector<std::unique_ptr<crypto::Signer>> keys_;  // one for each of them
  int ids_ = 0;
  std::set<std::string> shared_ids_;
  std::set<std::string> ran_;  // whatever the gate remembers
  bool has_erased_ = false;
  std::vector<std::string> story_;
};

std::set<std::string> never_seen(const Tally& seen) {
  std::set<std::string> missing{"execute",
                                "execute after asking",
                                "execute again",
                                "asked again",
                                "queued",
                                "replayed",
                                "denied duplicate",
                                "approve",
                                "cancel",
                                "resolve",
                                "activate",
                                "mend",
                                "lose writes",
                                "restore",
                                "erase",
                                "fence",
                                "execute under a writ",
                                "execute for a helper",
                                "spent writ",
                                "revoke a writ"};
  std::erase_if(missing, [&](const std::string& event) { return seen.contains(event); });
  return missing;
}

TEST_CASE("every answer of the gate is the one that the business's own books foretell") {
  constexpr std::uint64_t kUsualRuns = 4;
  constexpr std::uint64_t kMostRuns = 20;
  const char* asked = std::getenv("WRITGATE_MODEL_RUNS");
  const std::uint64_t runs = asked != nullptr ? std::stoull(asked) : kUsualRuns;
  Tally seen;
  // A gate's random secret decides which of two equal requests yields, so one seed has several
  // stories. Runs are added until every kind of event has happened.
  const auto lacks_events = [&] { return runs >= kUsualRuns && !never_seen(seen).empty(); };
  for (std::uint64_t done = 0; done < runs || (done < kMostRuns && lacks_events()); ++done) {
    const std::uint64_t seed = testing::seed() + done;
    CAPTURE(seed);
    Run run(seed, seen);
    for (int step = 0; step < kSteps; ++step) run.step(step > kSteps * 2 / 3);
    run.verify_log();
  }
  CHECK_MESSAGE(!lacks_events(), fmt::format("never seen: {}", never_seen(seen)));
}

}  // namespace
}  // namespace wg::model
