// Right arguments for every call of the ABI that returns a status.
#include <thread>

#include "base/time.hpp"
#include "capi/calls.hpp"
#include "support/postgres.hpp"
#include "webauthn/authenticator.hpp"

namespace wg::testing {
namespace {

using json::Array;
using json::Object;
using Form = Input::Form;

constexpr const char* kOrigin = "https://gate.example";
constexpr const char* kRehearsed = WRITGATE_SOURCE_DIR "/examples/policies/users.yaml";

Input options(const Object& members = {}) { return {Form::options, json::canonical(members)}; }
Input bytes(std::string value) { return {Form::bytes, std::move(value)}; }
Input path(std::string value) { return {Form::path, std::move(value)}; }
Input user() { return {Form::options, Shop::kUser}; }
Sample only(const Object& members = {}) { return {{options(members)}}; }

Object new_agent_key(Shop& shop) {
  const auto key = writgate::Key::generate(shop.new_path(), R"({"alg": "Ed25519"})");
  return {{"key", J(key.public_jwk().json())}, {"role", "agent"}, {"name", "another-agent"}};
}

Sample added_kid(Shop& shop) {
  return only({{"kid", shop.call(writgate_gate_key_add, new_agent_key(shop)).at("kid")}});
}

Object approval_of(Shop& shop, const std::string& request) {
  return {{"terms", shop.call(writgate_gate_review, Object{{"request", request}}).at("terms")},
          {"decision", "approve"}};
}

Object signed_approval_of(Shop& shop, const std::string& request) {
  return J(shop.approver.sign_vote(json::canonical(approval_of(shop, request))).json()).object();
}

Sample of_a_request(Shop& shop, Input input, writgate_status status, int number, int amount = 42) {
  return {.inputs = {std::move(input)},
          .status = status,
          .request = std::make_shared<writgate::Request>(shop.verified(number, amount))};
}

Sample deciding(Shop& shop, int amount, writgate_status status) {
  const int number = shop.next();
  return of_a_request(shop, {Form::facts, Shop::facts(number)}, status, number, amount);
}

json::Value marked_write(Shop& shop) {
  const int number = shop.next();
  const std::string facts = Shop::facts(number);
  return J(writgate::Doc::from(writgate_gate_decide_marked, shop.gate.get(),
                               shop.verified(number).get(), facts.data(), facts.size())
               .json());
}

// Its signatures are then soon checked with a table of its own.
void make_key_busy(Shop& shop) {
  if (shop.count > 1) return;
  const std::string envelope = shop.envelope(1);
  for (int i = 0; i < 1500; ++i) static_cast<void>(shop.gate.verify(envelope, Shop::kUser));
}

Sample in_doubt(Shop& shop) {
  std::string policy = Shop::policy(shop.next());
  shop.gate.activate_policy(policy.insert(policy.find("same_when"), "lease: 1s\n    "));
  const Object request{{"request", shop.submit()}};
  while (shop.call(writgate_gate_status, request).at("outcome") != "in_doubt") {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return only({{"request", *request.find("request")}, {"state", "done"}, {"note", "it was paid"}});
}

json::Value log_key_of(Shop& shop) { return shop.call(writgate_gate_info).at("log_key"); }

// The folder of a closed gate of its own, and a backup of it in FOLDER.backup.
std::string closed_gate(Shop& shop) {
  std::string folder = shop.new_path();
  writgate::Gate::create(folder, R"({"audience": "other"})")
      .call(writgate_gate_store_backup, json::canonical(Object{{"file", folder + ".backup"}}));
  return folder;
}

// The shop's store becomes its own backup, and so waits to be reconciled.
Sample lost_write(Shop& shop) {
  if (shop.call(writgate_gate_info).at("restored") != true) {
    const Object backup{{"file", shop.new_path()}};
    shop.call(writgate_gate_store_backup, backup);
    json::Value settings = J(slurp(shop.home + "/gate.json"));
    settings.object().set("store", *backup.find("file"));
    replace_file(shop.home + "/gate.json", json::canonical(settings));
    shop.gate = writgate::Gate::open(shop.home);
  }
  const int number = shop.next();
  const json::Value claims = Shop::claims(number);
  return only({{"agent", claims.at("iss")},
               {"id", claims.at("jti")},
               {"capability", claims.at("capability")},
               {"args", claims.at("args")},
               {"facts", J(Shop::facts(number))},
               {"user", J(Shop::kUser)},
               {"time", format_time(Clock().now() - std::chrono::minutes(1))}});
}

// One person's way from an invitation to a vote. Each step gives the options of the call that ends
// it.
class Passkey {
 public:
  explicit Passkey(Shop& shop) : shop_(shop) {}

  Object invitation() {
    return {{"origin", kOrigin},
            {"name", fmt::format("person-{}", shop_.next())},
            {"roles", Array{"supervisor"}}};
  }
  Object enrolment() {
    Object step{{"origin", kOrigin},
                {"token", shop_.call(writgate_gate_passkey_invite, invitation()).at("token")}};
    const json::Value begun = shop_.call(writgate_gate_passkey_enrol, step);
    device_.user_handle = decoded(begun.at("options").at("user").at("id"));
    step.set("response", device_.create(challenge(begun)));
    return step;
  }
  Object sign_in() {
    shop_.call(writgate_gate_passkey_enrol, enrolment());
    Object step{{"origin", kOrigin}};
    step.set("response", device_.get(challenge(shop_.call(writgate_gate_passkey_sign_in, step))));
    return step;
  }
  Object session() {
    return {{"origin", kOrigin},
            {"session", shop_.call(writgate_gate_passkey_sign_in, sign_in()).at("session")}};
  }
  Object ballot() {
    Object step = session();
    step.set("votes", Array{approval_of(shop_, shop_.submit(60))});
    return step;
  }
  Object vote() {
    Object step = ballot();
    const json::Value begun = shop_.call(writgate_gate_passkey_ballot, step);
    step.erase("votes");
    step.set("statements", begun.at("statements"));
    step.set("response", device_.get(challenge(begun)));
    return step;
  }

 private:
  static std::string decoded(const json::Value& text) {
    return from_base64url(text.string()).value_or("");
  }
  static std::string challenge(const json::Value& answer) {
    return decoded(answer.at("options").at("challenge"));
  }

  Shop& shop_;
  Authenticator device_;
};

// The arguments after the name are the statements that make the sample, with `shop` at hand.
#define WG_CASE(sort, function, which, ...)             \
  calls.emplace_back(                                   \
      "writgate_" #function which, writgate_##function, \
      +[]([[maybe_unused]] Shop& shop) -> Sample { __VA_ARGS__; }, Call::Sort::sort)
#define WG_CALL(function, ...) WG_CASE(usual, function, "", __VA_ARGS__)

void add_calls_without_a_gate(std::vector<Call>& calls) {
  WG_CALL(doc_parse, return {{{Form::json, Shop::facts(1)}}});
  WG_CALL(doc_set_text, return {{path("/a/-/a name that is long"), {Form::text, Shop::kUser}}});
  WG_CALL(doc_set_json, return {{path("/a/b"), {Form::json, Shop::kUser}}});
  WG_CALL(key_generate, return {{path(shop.new_path()), options()}});
  WG_CALL(key_open, return {{path(shop.folder / "agent.pem")}});
  WG_CALL(key_public, return {.key = shop.agent.get()});
  WG_CASE(of_a_request, key_sign_request, "",
          return {.inputs = {options(Shop::claims(1).object())}, .key = shop.agent.get()});
  WG_CALL(key_sign_vote, return {.inputs = {options(approval_of(shop, shop.submit(60)))},
                                 .key = shop.approver.get()});
  WG_CALL(key_sign_cancellation,
          return {.inputs = {options({{"request", shop.submit(60)}})}, .key = shop.agent.get()});
  WG_CALL(
      receipt_verify,
      return only({{"receipt", shop.pay().at("receipt")},
                   {"key", shop.call(writgate_gate_key_list).at("keys").array()[0].at("jwk")}}));
  WG_CALL(policy_check, return {{bytes(Shop::policy()), options()}});
  WG_CALL(policy_diff, return {{bytes(Shop::policy()), bytes(Shop::policy()), options()}});
  WG_CALL(policy_catalog, return {{bytes(Shop::policy()), options({{"agent", "support-agent"}})}});
  WG_CALL(tool_adapt, return only({{"name", "billing.pay"}}));
  WG_CASE(slow, policy_test, "", return only({{"file", kRehearsed}, {"junit", true}}));
  WG_CASE(slow, drill, "", return only({{"file", kRehearsed}}));
  WG_CASE(slow, sandbox_run, "",
          return {{options({{"command", Array{"cat"}},
                            {"timeout", "60s"},
                            {"schema", Object{{"type", "integer"}}}}),
                   bytes("7")}});
  WG_CALL(gate_create, return {{path(shop.new_path()), options({{"audience", "other"}})}});
  WG_CALL(gate_open, return {{path(shop.home)}});
  WG_CASE(slow, store_restore, "", const std::string folder = closed_gate(shop);
          return {{path(folder), options({{"file", folder + ".backup"}})}});
  WG_CASE(slow, store_upgrade, "", return {{path(closed_gate(shop)), options()}});
  WG_CASE(slow, store_migrate, "",
          return {{path(closed_gate(shop)), options({{"to", Postgres::shared().new_store()}})}});
}

void add_calls_of_requests(std::vector<Call>& calls) {
  WG_CASE(of_a_request, gate_verify, "", return {{bytes(shop.envelope(shop.next())), user()}});
  WG_CASE(of_a_request, gate_verify, " of a repeat", shop.pay();
          return {{bytes(shop.envelope(shop.count)), user()}, WRITGATE_NO});
  WG_CASE(of_a_request, gate_verify, " under a busy key", make_key_busy(shop);
          return {{bytes(shop.envelope(shop.next())), user()}});
  WG_CASE(usual, gate_verify, " of a wrong amount",
          return {{bytes(shop.envelope(shop.next(), -1)), user()}, WRITGATE_NO});
  WG_CASE(usual, gate_verify, " at a new handle", shop.gate = writgate::Gate::open(shop.home);
          return {{bytes(shop.envelope(shop.next())), user()}});
  WG_CASE(of_a_request, gate_decide, "", return deciding(shop, 42, WRITGATE_OK));
  WG_CASE(usual, gate_decide, " to ask", return deciding(shop, 60, WRITGATE_NO));
  WG_CASE(usual, gate_decide, " to deny", return deciding(shop, 300, WRITGATE_NO));
  WG_CASE(of_a_request, gate_complete, "",
          return {{bytes(shop.submit()), {Form::result, R"({"payment": "pay_7"})"}}});
  WG_CALL(gate_refuse,
          return of_a_request(shop, {Form::text, "No such order."}, WRITGATE_NO, shop.next()));
  WG_CALL(gate_resume, const std::string request = shop.submit(60);
          shop.call(writgate_gate_vote, signed_approval_of(shop, request));
          return {{bytes(request), user()}});
  WG_CALL(gate_status, return only({{"request", shop.pay().at("request")}}));
  WG_CALL(gate_requests, shop.submit(60); return only({{"limit", 2}}));
  WG_CALL(gate_decide_marked, return deciding(shop, 42, WRITGATE_OK));
  WG_CALL(gate_to_fence, return only({{"request", marked_write(shop).at("request")}}));
  WG_CALL(gate_settle, const json::Value started = marked_write(shop);
          return only({{"request", started.at("request")},
                       {"marker", started.at("marker")},
                       {"attempt", started.at("marker")},
                       {"result", "7"}}));
  WG_CALL(gate_request_counts, return only());
  WG_CALL(gate_bookmark_set,
          return only({{"call", "a"}, {"request", shop.submit(60)}, {"doubted", false}}));
  WG_CALL(gate_bookmark_find, return only({{"call", "a"}}));
  WG_CALL(gate_bookmark_end, return only({{"request", shop.submit(60)}, {"at_once", true}}));
  WG_CALL(gate_cancel, return only({{"request", shop.submit(60)}, {"note", "asked by mistake"}}));
  WG_CALL(gate_review, return only({{"request", shop.submit(60)}}));
  WG_CALL(gate_reviews, return only({{"requests", wg::json::Array{shop.submit(60)}}}));
  WG_CALL(gate_vote, return only(signed_approval_of(shop, shop.submit(60))));
  WG_CASE(slow, gate_resolve, "", return in_doubt(shop));
}

Object writ_terms() {
  return {{"audience", "shop-api"},
          {"agent", "support-agent"},
          {"user", "u-1"},
          {"words", "Refund ord_1"},
          {"grant", J(R"({"propose_refund": {"uses": 2, "total": {"amount": 50}}})")}};
}

Object a_writ(Shop& shop) {
  return {{"writ", shop.approver.issue_writ(json::canonical(writ_terms()))}};
}

Sample with_key(const Shop& shop, Sample sample) {
  sample.key = shop.approver.get();
  return sample;
}

Sample narrowing(Shop& shop) {
  Object terms = a_writ(shop);
  terms.set("to", J(shop.approver.public_jwk().json()));
  terms.set("grant", J(R"({"propose_refund": {"uses": 1}})"));
  return only(terms);
}

// The approver becomes the one owner.
Object the_owner(Shop& shop) {
  const Object owner{{"name", "ann"}, {"key", J(shop.approver.public_jwk().json())}};
  return {{"quorum", 1}, {"owners", json::Array{owner}}};
}

Object waiting_change(Shop& shop) {
  if (shop.call(writgate_gate_owners_list).find("quorum") == nullptr) {
    shop.call(writgate_gate_owners_set, the_owner(shop));
  }
  return {{"change", shop.call(writgate_gate_key_add, new_agent_key(shop)).at("change")}};
}

Sample shown_change(Shop& shop) {
  return {{bytes(json::canonical(shop.call(writgate_gate_change_show, waiting_change(shop))))}};
}

Sample signed_change(Shop& shop) {
  const std::string shown =
      json::canonical(shop.call(writgate_gate_change_show, waiting_change(shop)));
  return only(J(shop.approver.call(writgate_key_sign_change, shown).json()).object());
}

Sample new_owners(Shop& shop) {
  waiting_change(shop);
  Sample sample = only(the_owner(shop));
  sample.status = WRITGATE_NO;
  return sample;
}

void add_calls_of_operators(std::vector<Call>& calls) {
  WG_CALL(key_issue_writ, return with_key(shop, only(writ_terms())));
  WG_CALL(key_narrow_writ, return with_key(shop, narrowing(shop)));
  WG_CALL(writ_read, return only(a_writ(shop)));
  WG_CALL(gate_writ_status, return only(a_writ(shop)));
  WG_CALL(gate_writ_revoke, return only({{"id", fmt::format("task-{}", shop.next())}}));
  WG_CALL(gate_owners_set, return new_owners(shop));
  WG_CALL(gate_owners_list, waiting_change(shop); return only());
  WG_CALL(gate_change_list, waiting_change(shop); return only());
  WG_CALL(gate_change_show, return only(waiting_change(shop)));
  WG_CALL(change_read, return shown_change(shop));
  WG_CALL(key_sign_change, return with_key(shop, shown_change(shop)));
  WG_CALL(gate_change_sign, return signed_change(shop));
  WG_CALL(gate_change_drop, return only(waiting_change(shop)));
  WG_CALL(gate_key_add, return only(new_agent_key(shop)));
  WG_CALL(gate_key_list, return only());
  WG_CALL(gate_key_retire, return added_kid(shop));
  WG_CALL(gate_key_revoke, return added_kid(shop));
  WG_CALL(gate_policy_activate, return {{bytes(Shop::policy(shop.next())), options()}});
  WG_CALL(gate_policy_rollback, shop.gate.activate_policy(Shop::policy(shop.next()));
          return only({{"version", 1}}));
  WG_CALL(gate_policy_history, return only());
  WG_CALL(gate_policy_catalog, return only({{"agent", "support-agent"}}));
  WG_CALL(gate_pause, shop.call(writgate_gate_unpause); return only());
  WG_CALL(gate_unpause, shop.call(writgate_gate_pause); return only());
  WG_CALL(gate_policy_text, return only({{"policy", "shop@1"}}));
  WG_CALL(gate_clock_mend, return only());
  WG_CALL(gate_store_trust, return only({{"durable", shop.next() % 2 == 0}}));
  WG_CASE(slow, gate_store_enter, "", return lost_write(shop));
  WG_CALL(gate_info, return only());
  WG_CALL(gate_doctor, return only());
  WG_CALL(gate_metrics, shop.pay(); return only({{"format", "prometheus"}}));
  WG_CALL(gate_store_backup, return only({{"file", shop.new_path()}}));
  WG_CALL(gate_passkey_invite, return only(Passkey(shop).invitation()));
  WG_CALL(gate_passkey_enrol, return only(Passkey(shop).enrolment()));
  WG_CALL(gate_passkey_sign_in, return only(Passkey(shop).sign_in()));
  WG_CALL(gate_passkey_session, return only(Passkey(shop).session()));
  WG_CALL(gate_passkey_sign_out,
          return only({{"session", *Passkey(shop).session().find("session")}}));
  WG_CALL(gate_passkey_ballot, return only(Passkey(shop).ballot()));
  WG_CALL(gate_passkey_vote, return only(Passkey(shop).vote()));
}

// A call that reads the whole log must not make it longer each time.
void pay_once(Shop& shop) {
  if (shop.count == 1) shop.pay();
}

void add_calls_of_the_log(std::vector<Call>& calls) {
  WG_CALL(gate_log_state, return only());
  WG_CALL(gate_log_verify, pay_once(shop); return only());
  WG_CALL(gate_log_archive, return only({{"before", "1y"}, {"to", shop.new_path()}}));
  WG_CALL(gate_log_export, pay_once(shop); return only({{"evidence", true}}));
  WG_CALL(export_verify, pay_once(shop); const std::string file = shop.new_path();
          const Object evidence{{"evidence", true}};
          create_file(file, shop.call(writgate_gate_log_export, evidence).at("text").string());
          const Array notes{shop.call(writgate_gate_log_checkpoint).at("note")};
          return only({{"file", file}, {"log_key", log_key_of(shop)}, {"checkpoints", notes}}));
  WG_CALL(gate_log_search, pay_once(shop); return only({{"user", "u-1"}, {"details", true}}));
  WG_CALL(gate_log_explain, return only({{"request", shop.pay().at("request")}}));
  WG_CALL(gate_report, pay_once(shop); return only({{"step", "1h"}}));
  WG_CALL(gate_log_checkpoint, shop.pay(); return only());
  WG_CALL(gate_log_prove, return only({{"index", 1}}));
  WG_CALL(
      proof_verify,
      return only({{"proof", shop.call(writgate_gate_log_prove, J(R"({"index": 1})")).at("proof")},
                   {"log_key", log_key_of(shop)}}));
  WG_CALL(gate_log_erase, shop.pay();
          return only({{"subject", fmt::format("c-{}", shop.count.load())}}));
  WG_CALL(gate_policy_backtest, pay_once(shop); return {{bytes(Shop::policy(2)), options()}});
}

}  // namespace

const std::vector<Call>& every_call() {
  static const std::vector<Call> all = [] {
    std::vector<Call> calls;
    add_calls_without_a_gate(calls);
    add_calls_of_requests(calls);
    add_calls_of_operators(calls);
    add_calls_of_the_log(calls);
    return calls;
  }();
  return all;
}

}  // namespace wg::testing
