#include "audit/search.hpp"

#include "admin/keys.hpp"
#include "audit/erase.hpp"
#include "audit/export.hpp"
#include "audit/history.hpp"
#include "requests/flood.hpp"

using namespace wg;
using namespace wg::testing;
using namespace std::chrono_literals;

namespace {

std::string found(const Rig& rig, const audit::Query& query, std::string_view member = "type") {
  return column(audit::search(rig.ledger(), query).at("records"), member);
}

}  // namespace

TEST_CASE("each filter finds its records, and filters narrow each other") {
  const History rig;
  CHECK(found(rig, {.request = rig.approved}) == "decision approval decision result");
  CHECK(found(rig, {.members = {{"outcome", "queued"}}}, "request") == rig.queued);
  CHECK(found(rig, {.members = {{"outcome", "denied"}, {"capability", "propose_refund"}}}) ==
        "decision decision closure");
  CHECK(found(rig, {.members = {{"agent", "support-agent"}, {"type", "key"}}}, "index") == "2");
  CHECK(found(rig, {.members = {{"capability", "read_order"}}}).empty());
  CHECK(found(rig, {.key = rig.supervisor->public_key().kid()}) ==
        "key approval approval approval");
  CHECK(found(rig, {.reason = "above-ceiling"}, "request") == rig.denied);
  CHECK(found(rig, {.user = "u-2"}, "outcome") == "rejected");
  CHECK(found(rig, {.user = "boss"}, "decision") == "approve decline approve");
  CHECK(found(rig, {.subject = "of-ord_2"}, "state") == "running failed");
  CHECK(found(rig, {.resource = "orders/ord_7"}) == "decision resolution result");
  CHECK(found(rig, {.user = "boss", .resource = "orders/ord_4"}, "request") == rig.declined);
}

TEST_CASE("a period includes its start and not its end") {
  const History rig;
  const Time start = *parse_time("2027-01-04T10:00:00Z");
  CHECK(found(rig, {.period = {start + 90s, start + 120s}}) == "approval decision result decision");
  CHECK(found(rig, {.period = {.until = start}}).empty());
  CHECK(found(rig, {.period = {.since = start + 1000h}}).empty());
  CHECK_CONTAINS(error_of([&] { found(rig, {.period = {start + 1s, start}}); }), "ends before");
}

TEST_CASE("a stolen key's search shows what it did, and what it tried once it was revoked") {
  Rig rig;
  rig.pay({});
  rig.agent = rig.new_key(records::Role::agent, "support-agent");
  const std::string kid = rig.agent->public_key().kid();
  rig.pay({.id = "a", .order = "ord_2"});
  rig.submit({.id = "b", .order = "ord_3"});
  admin::revoke_key(rig.ledger(), kid, "tester");
  rig.submit({.id = "c", .order = "ord_4"});
  rig.clock->advance(1h);
  const json::Value records =
      audit::search(rig.ledger(), {.key = kid, .details = true}).at("records");
  CHECK(column(records, "outcome") == "- execute execute - rejected");
  CHECK(column(records, "status") == "- done in_doubt - -");
  CHECK(column(records, "resource") == "- orders/ord_2 orders/ord_3 - orders/ord_4");
}

TEST_CASE("an agent's public arguments cannot pass for a record's members") {
  const Rig rig(shop_policy({{"public: [amount, currency]", "public: [reason]"}}));
  const auto other = rig.new_key(records::Role::agent, "other");
  rig.pay({.reason = other->public_key().kid()});
  rig.pay({.id = "2", .order = "ord_2", .reason = R"(\"},"agent":"other","x":{"a":"\\)"});
  rig.pay({.id = "3", .order = "ord_3", .reason = "above-ceiling"});
  CHECK(found(rig, {.key = other->public_key().kid()}) == "key");
  CHECK(found(rig, {.members = {{"agent", "other"}}}) == "key");
  CHECK(found(rig, {.reason = "above-ceiling"}).empty());
  CHECK(finding(verified_export(rig, exported(rig, true))) == "ok");
}

TEST_CASE("pages in either order join up, and later give only what is new") {
  const History rig;
  for (const bool newest_first : {true, false}) {
    audit::Query query{.members = {{"type", "decision"}}, .newest_first = newest_first};
    const std::string whole = found(rig, query, "index");
    std::string joined;
    query.limit = 3;
    for (bool more = true; more;) {
      const json::Value page = audit::search(rig.ledger(), query);
      joined += column(page.at("records"), "index") + " ";
      query.from = page.at("next").integer();
      more = page.at("more").boolean();
    }
    CHECK(joined == whole + " ");
    if (newest_first) continue;
    CHECK(found(rig, query).empty());
    const std::string request = rig.pay({.id = "new", .order = "ord_20"}).request;
    CHECK(found(rig, query, "request") == request);
  }
}

TEST_CASE("a typo, or a place that the log no longer has, is not an empty answer") {
  const Rig rig;
  const auto refusal = [&](const audit::Query& query) {
    return error_of([&] { found(rig, query); });
  };
  CHECK_CONTAINS(refusal({.members = {{"outcome", "denyed"}}}), R"(did you mean "denied")");
  CHECK_CONTAINS(refusal({.members = {{"type", "aproval"}}}), R"(did you mean "approval")");
  CHECK_CONTAINS(refusal({.members = {{"agent", "suport-agent"}}}), R"(mean "support-agent")");
  CHECK_CONTAINS(refusal({.key = rig.agent->public_key().kid().substr(1)}), "never had the key");
  CHECK_CONTAINS(refusal({.from = 5}), "the log has only 4");
  CHECK_CONTAINS(error_of([&] { audit::export_page(rig.ledger(), 5, false); }),
                 "the log has only 4");
}

TEST_CASE("the usual spellings of a moment are read, and an ambiguous one is refused") {
  const auto read = [](const char* text) {
    return format_time(audit::parse_moment(text, *parse_time("2027-02-06T00:00:00Z"), "--since"));
  };
  for (const char* text : {"2027-02-05", " 2027-2-5\r\n", "2027/02/05", "2027/2/5", "2027.02.05",
                           "5 Feb 2027", "05-Feb-2027", "February 5, 2027", "1d", "23h60m"}) {
    CHECK_MESSAGE(read(text) == "2027-02-05T00:00:00.000000Z", std::string(text));
  }
  for (const char* text :
       {"2027-02-05T09:30:00Z", "2027-02-05T09:30:00.000000Z", "2027-02-05 09:30",
        "2027-02-05T09:30Z", "2027-02-05 9:30:00", "2027-02-05 09:30:00 UTC",
        "2027-02-05T10:30+01:00", "2027-02-05 04:30:00 -0500", "2027-02-05 11:30:00+02"}) {
    CHECK_MESSAGE(read(text) == "2027-02-05T09:30:00.000000Z", std::string(text));
  }
  CHECK(read("2mo") == "2026-12-06T00:00:00.000000Z");
  CHECK(read("7y") == "2020-02-06T00:00:00.000000Z");
  for (const char* text :
       {"", "05/02/2027", "05.02.2027", "27-02-05", "2027-02-30", "2027", "2027-02", "1801785600",
        "2027-02-05 9:30 PM", "2027-02-05 09:30 CET", "yesterday"}) {
    CHECK_MESSAGE(error_of([&] { read(text); }).starts_with("--since must be a date"),
                  std::string(text));
  }
}

TEST_CASE("pages of any size join up, for a key that is in several members and for a request") {
  const History rig;
  for (audit::Query query : {audit::Query{.key = rig.agent->public_key().kid()},
                             audit::Query{.request = rig.approved}}) {
    for (const bool newest_first : {true, false}) {
      query.newest_first = newest_first;
      const std::string whole = found(rig, query, "index");
      for (const std::size_t limit : {1, 2, 3}) {
        audit::Query paged = query;
        paged.limit = limit;
        std::string joined;
        for (bool more = true; more;) {
          const json::Value page = audit::search(rig.ledger(), paged);
          joined += column(page.at("records"), "index") + " ";
          paged.from = page.at("next").integer();
          more = page.at("more").boolean();
        }
        CHECK(joined == whole + " ");
      }
    }
  }
}

TEST_CASE("a record that was logged under a wrong clock hides nothing from a period") {
  const Rig rig;
  const Time start = rig.clock->now();
  rig.clock->advance(8760h);
  rig.send("junk");
  rig.clock->set(start + 1min);
  rig.pay({});
  CHECK(found(rig, {.period = {start + 1s, start + 1h}}) == "decision result");
  CHECK(found(rig, {.period = {.since = start + 1h}}, "outcome") == "rejected");
}

TEST_CASE("a search by key, agent or reason shows the refusals that were only counted") {
  const Rig rig;
  rig.ledger().write([](ledger::Writer& writer) {
    requests::count_refusal(writer, "support-agent", {"rule", "above-ceiling"});
  });
  requests::record_summaries(rig.ledger());
  CHECK(found(rig, {.key = rig.agent->public_key().kid()}) == "key summary");
  CHECK(found(rig, {.members = {{"agent", "support-agent"}}}) == "key summary");
  CHECK(found(rig, {.reason = "above-ceiling"}, "refusals") == R"({"rule":1})");
}

TEST_CASE("with tenants, a name is searched for within one, and never without") {
  const Rig rig;
  const auto refusal = [&](const audit::Query& query) {
    return error_of([&] { found(rig, query); });
  };
  CHECK_CONTAINS(refusal({.tenant = "acme"}), "no policy of this gate has had tenants");
  const std::string early = rig.pay({.id = "early", .order = "ord_9"}).request;
  rig.activate(shop_policy({{"version: 1", "version: 2\ntenants: true"}}), true);
  const std::string acme = rig.pay({.user = {"u-1", {"support"}, "acme"}}).request;
  const std::string zeta = rig.pay({.user = {"u-1", {"support"}, "zeta"}}).request;

  CHECK(found(rig, {.tenant = "acme"}, "request") == acme + " " + acme);
  CHECK(found(rig, {.tenant = "zeta", .user = "u-1"}, "request") == zeta + " " + zeta);
  CHECK(found(rig, {.tenant = "zeta", .resource = "orders/ord_1"}, "request") == zeta + " " + zeta);
  CHECK(found(rig, {.tenant = "", .user = "u-1"}, "request") == early + " " + early);
  CHECK(found(rig, {.request = acme, .tenant = "acme"}) == "decision result");
  CHECK(found(rig, {.request = acme, .tenant = "zeta"}).empty());
  CHECK_CONTAINS(refusal({.subject = "of-ord_1"}), "add --tenant");
  rig.activate(shop_policy({{"version: 1", "version: 3"}}), true);
  CHECK_CONTAINS(refusal({.user = "u-1"}), "add --tenant");
}

TEST_CASE("evidence is erased only if an erasure lists it") {
  Rig rig;
  rig.pay({});
  rig.pay({.id = "2", .order = "ord_2"});
  audit::erase(rig.ledger(), {.name = "of-ord_1", .by = "tester"});
  Contents contents(rig);
  contents.entries[6].evidence.clear();
  contents.put_back(rig);
  const audit::Query query{.members = {{"type", "decision"}}, .details = true};
  CHECK(found(rig, query, "erased") == "true -");
  CHECK(found(rig, query, "tampered") == "- true");
}
