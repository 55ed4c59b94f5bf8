#include "envelope/writ.hpp"

#include "admin/keys.hpp"
#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "gate/gate.hpp"
#include "requests/writs.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

std::shared_ptr<const envelope::Writ> writ_in(const json::Fields& options) {
  return envelope::Writ::parse(trim_saved_text(options.string("writ")));
}

envelope::LinkTerms terms_in(const json::Fields& options) {
  envelope::LinkTerms terms{.grant = options.require("grant", json::Kind::object),
                            .id = options.string_or("id", "")};
  if (options.find("expires") == nullptr) return terms;
  terms.life = parse_duration(options.string("expires"));
  if (!terms.life || *terms.life > std::chrono::seconds(envelope::kMaxWritLifeSeconds)) {
    options.refuse("expires", "must be a length of time such as 10m, of at most 7d");
  }
  return terms;
}

json::Value with_text(const envelope::Writ& writ) {
  json::Object answer = writ.to_json();
  answer.set("writ", writ.text);
  return answer;
}

}  // namespace

writgate_status writgate_key_issue_writ(const writgate_key* key, const char* options,
                                        size_t options_size, writgate_doc** writ,
                                        writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(writ);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(
        parsed, "the options",
        {"audience", "agent", "user", "tenant", "words", "grant", "expires", "id"});
    json::Object claims{{"aud", fields.string("audience")}, {"agent", fields.string("agent")}};
    for (const auto& [option, claim] :
         {std::pair("user", "sub"), {"tenant", "tenant"}, {"words", "words"}}) {
      if (fields.find(option) != nullptr) claims.set(claim, fields.string(option));
    }
    return give(slot, with_text(*envelope::issue_writ(*required(key, "the key").signer, claims,
                                                      terms_in(fields), Clock().now())));
  });
}

writgate_status writgate_key_narrow_writ(const writgate_key* key, const char* options,
                                         size_t options_size, writgate_doc** writ,
                                         writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(writ);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"writ", "to", "grant", "expires", "id"});
    return give(slot, with_text(*envelope::narrow_writ(
                          *required(key, "the key").signer, *writ_in(fields),
                          public_key_in(fields, "to"), terms_in(fields), Clock().now())));
  });
}

writgate_status writgate_writ_read(const char* options, size_t options_size, writgate_doc** writ,
                                   writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(writ);
    const json::Value parsed = json_in(options, options_size, "the options");
    return give(slot, with_text(*writ_in(json::Fields(parsed, "the options", {"writ"}))));
  });
}

WG_DEFINE_GATE_CALL(writgate_gate_writ_status, "writ") {
  const auto writ = writ_in(options);
  return gate.ledger().read(
      [&](const ledger::View& view) { return requests::describe_writ(view, *writ); });
}

WG_DEFINE_GATE_CALL(writgate_gate_writ_revoke, "id", "helper", "by") {
  if ((options.find("id") == nullptr) == (options.find("helper") == nullptr)) {
    fail(Fault::invalid, "name either a writ's id or a helper's key to revoke");
  }
  return options.find("id") != nullptr
             ? admin::revoke_writ(gate.ledger(), options.string("id"), operator_in(options))
             : admin::revoke_helper(gate.ledger(), options.string("helper"), operator_in(options));
}
