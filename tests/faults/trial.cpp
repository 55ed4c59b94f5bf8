#include "faults/trial.hpp"

#include <fcntl.h>

#include <array>
#include <set>
#include <sstream>

#include "audit/verify.hpp"
#include "requests/flood.hpp"

namespace wg::testing {
namespace {

constexpr int kBudget = 120;
constexpr std::array<int, Trial::kPerCustomer> kAmounts{10, 20, 60, 5, 15, 30, 45, 40};

int amount_of(int number) { return kAmounts.at(number % kAmounts.size()); }

// What a log says of each request: every outcome, "approved", and how it was completed.
struct Logged {
  explicit Logged(const std::vector<records::Record>& log) {
    for (const records::Record& record : log) {
      REQUIRE_FALSE(record.is<records::Restore>());
      if (const auto* summary = record.as<records::Summary>()) {
        for (const json::Member& count : summary->refusals) summarised += count.value.integer();
      }
      if (!record.request) continue;
      std::multiset<std::string>& said = words[records::request_name(*record.request)];
      if (record.is<records::Approval>()) said.emplace("approved");
      if (record.is<records::Result>()) said.emplace(name_of(record.state.value()));
      if (const auto* made = record.as<records::Decision>()) said.emplace(name_of(made->outcome));
      if (const auto* made = record.as<records::Closure>()) said.emplace(name_of(made->outcome));
    }
  }

  std::map<std::string, std::multiset<std::string>> words;
  std::int64_t summarised = 0;
};

}  // namespace

Trial::Trial(const std::string& store, const std::string& place)
    : store_name(contains(store, "://") ? "PostgreSQL" : "SQLite"),
      books_(open_file(folder / "books", O_WRONLY | O_CREAT | O_APPEND)) {
  gate.reset();
  clock->set(Clock().now());
  home = place.empty() ? folder / "tried" : place;
  gate = gate::create_gate(home, "shop-api", {.store = store}, "tester", clock);
  agent = new_key(records::Role::agent, "support-agent");
  approver_ = new_key(records::Role::approver, "sam", {"supervisor"});
  activate(policy());
}

std::string Trial::policy() {
  return shop_policy(
      {{"max: 100, window: 30d, over: approval", fmt::format("max: {}, window: forever", kBudget)},
       {"max: 5000,", "max: 100000000,"},
       {"max: 600,", "max: 100000000,"}});
}

Refund Trial::refund(int number) {
  return {.id = fmt::format("refund-{}", number),
          .amount = std::to_string(amount_of(number)),
          .order = fmt::format("ord_{}", 1 + number / 2),
          .customer = fmt::format("c-{}", number / kPerCustomer)};
}

// One write(2) to a file that is open for appending, so lines do not mix. At 128 bytes a line never
// spans two pages, so a kill does not tear one.
void Trial::note(int number, std::string_view word, std::string_view request) const {
  const std::string line = fmt::format("{:<10} {:<15} {:<100}\n", number, word, request);
  if (write(books_.get(), line.data(), line.size()) != std::ssize(line)) {
    fail(Fault::internal, "cannot write the books");
  }
  if (after_note) after_note(word);
}

void Trial::clear_books() const { REQUIRE(ftruncate(books_.get(), 0) == 0); }

void Trial::approve(int number, const std::string& request) const {
  try {
    vote(*approver_, request);
    note(number, "approved", request);
  } catch (const Error& error) {
    // Another host has got there first.
    if (error.fault() != Fault::refused && !contains(error.what(), "\"terms\"")) throw;
  }
}

std::string Trial::attempt(int number) const {
  const auto ask = [&] {
    requests::Outcome outcome = submit(refund(number));
    if (outcome.kind == records::Kind::rejected) fail(Fault::internal, "{}", told(outcome));
    const bool replayed = outcome.kind == records::Kind::replayed;
    note(number, replayed ? outcome.state : name_of(outcome.kind), outcome.request);
    return outcome;
  };
  requests::Outcome outcome = ask();
  if (outcome.kind == records::Kind::needs_approval) {
    approve(number, outcome.request);
    outcome = ask();
  }
  if (outcome.kind == records::Kind::execute) {
    const bool fails = number % 11 == 4;
    if (!fails) note(number, "paid", outcome.request);
    note(number, complete(outcome.request, fails).state, outcome.request);
  }
  return std::string(name_of(outcome.kind));
}

std::string Trial::try_attempt(int number) const {
  try {
    return attempt(number);
  } catch (const Error& error) {
    if (error.fault() != Fault::store) throw;
    return "error";
  }
}

void Trial::require_log_verifies() const {
  const json::Value report = audit::verify_gate(ledger(), std::nullopt, {});
  REQUIRE_MESSAGE(report.at("ok") == true, report);
}

Tally Trial::audit() const {
  requests::record_summaries(gate->ledger());
  gate->ledger().catch_up();
  const std::vector<records::Record> whole_log = log();
  Logged logged(whole_log);
  Tally tally{.records = whole_log.size()};
  std::set<int> executed;
  std::set<int> denied;
  std::set<int> denied_in_summary;
  std::map<int, int> spent;

  std::istringstream books(slurp(folder / "books"));
  int number = 0;
  for (std::string word, request; books >> number >> word >> request;) {
    INFO("refund ", number, ", ", word);
    if (word == "paid") {
      ++tally.paid;
      REQUIRE((spent[number / kPerCustomer] += amount_of(number)) <= kBudget);
      continue;
    }
    ++tally.answers;
    const bool is_logged = logged.words[request].contains(word);
    if (word == "execute") REQUIRE(executed.insert(number).second);
    if (word == "denied") {
      denied.insert(number);
      if (!is_logged) denied_in_summary.insert(number);
    } else if (word != "busy" && word != "in_doubt") {
      REQUIRE(is_logged);
    }
  }
  REQUIRE(books.eof());
  REQUIRE(std::ssize(denied_in_summary) <= logged.summarised);
  tally.over_budget = static_cast<int>(denied.size());
  for (const auto& [request, words] : logged.words) {
    REQUIRE(words.count("execute") <= 1);
    tally.unfinished +=
        int{words.contains("execute") && !words.contains("done") && !words.contains("failed")};
  }
  require_log_verifies();
  return tally;
}

std::string either_store() {
  std::string store;
  SUBCASE("on SQLite") { store = "gate.db"; }
  SUBCASE("on PostgreSQL") { store = Postgres::shared().new_store(); }
  return store;
}

// The server's own clock cannot be set, so the store's schema hides the function that reads it.
TimedTrial::TimedTrial() {
  std::string store = "gate.db";
  SUBCASE("on SQLite") {}
  SUBCASE("on PostgreSQL") {
    Postgres& server = Postgres::shared();
    schema_ = server.new_schema();
    server.sql(
        "CREATE TABLE moment AS SELECT now() AS t;"
        "CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql"
        " AS 'SELECT t FROM moment'",
        schema_, "keeper");
    store = server.url(schema_ + ",pg_catalog");
  }
  trial_.emplace(store);
  jump({});
}

void TimedTrial::jump(Duration step) {
  trial_->clock->advance(step);
  if (schema_.empty()) return;
  Postgres::shared().sql(
      fmt::format("UPDATE moment SET t = '{}'", format_time(trial_->clock->now())), schema_);
}

}  // namespace wg::testing
