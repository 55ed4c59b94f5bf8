#include "admin/owners.hpp"

#include "analysis/diff.hpp"
#include "capi/boundary.hpp"
#include "capi/diff.hpp"
#include "gate/gate.hpp"
#include "policy/changes.hpp"

using namespace wg;
using namespace wg::capi;

namespace {

// A change as `admin::show_change` gives it. It may have come through anyone's hands, so all that
// says what it does is worked out again from the terms, which are what is signed.
class ShownChange {
 public:
  explicit ShownChange(const json::Value& shown)
      : change_(records::Change::parse(shown.at("terms"))) {
    if (const json::Value* terms = shown.find("previous_terms")) {
      replaced_.emplace(records::Change::parse(*terms));
      if (replaced_->digest() != change_.from.owners) {
        fail(Fault::invalid, R"(the change's "previous_terms" are not the owners that it names)");
      }
    }
    if (!change_.policy) return;
    after_ = text_of(shown, "text", change_.policy->digest);
    if (change_.from.policy != Digest()) {
      before_ = text_of(shown, "previous_text", change_.from.policy);
    }
    if (after_->label() != change_.policy->policy) {
      fail(Fault::invalid, "the change calls its policy by another name than its text does");
    }
  }

  [[nodiscard]] const records::Change& change() const { return change_; }

  void describe(json::Object& into) const {
    into.set("change", change_.id());
    into.set("kind", change_.kind());
    into.set("terms", records::to_members(change_));
    if (change_.owners) into.set("owners", records::Owners(change_).to_json());
    if (change_.owners && replaced_) {
      into.set("previous_terms", records::to_members(replaced_->change()));
      into.set("changes", json::array_of(replaced_->changes_to(records::Owners(change_))));
    }
    if (!after_) return;
    into.set("text", after_->text);
    into.set("changes", json::array_of(policy::compare(before_.get(), *after_).lines));
    if (!before_) return;
    into.set("previous", before_->label());
    into.set("previous_text", before_->text);
    add_verdict(
        into, [&](std::chrono::seconds limit) { return analysis::diff(*before_, *after_, limit); });
  }

 private:
  static std::shared_ptr<const policy::Policy> text_of(const json::Value& shown, const char* member,
                                                       const Digest& digest) {
    auto loaded = policy::load(shown.at(member).string(), member, Origin::stored);
    if (loaded->digest != digest) {
      fail(Fault::invalid, "the change's \"{}\" is not the policy that its terms name", member);
    }
    return loaded;
  }

  records::Change change_;
  std::optional<records::Owners> replaced_;
  std::shared_ptr<const policy::Policy> before_, after_;
};

}  // namespace

WG_DEFINE_GATE_CALL(writgate_gate_owners_set, "quorum", "owners", "by") {
  std::vector<records::OwnerKey> owners;
  for (const json::Value& owner : options.require("owners", json::Kind::array).array()) {
    const json::Fields fields(owner, "an owner", {"name", "key"});
    owners.push_back({fields.string("name"), public_key_in(fields, "key").jwk()});
  }
  return admin::set_owners(gate.ledger(), options.integer("quorum"), std::move(owners),
                           operator_in(options));
}

WG_DEFINE_GATE_CALL(writgate_gate_owners_list, ) { return admin::list_owners(gate.ledger()); }

WG_DEFINE_GATE_CALL(writgate_gate_change_list, ) { return admin::list_changes(gate.ledger()); }

WG_DEFINE_GATE_CALL(writgate_gate_change_show, "change") {
  json::Value shown = admin::show_change(gate.ledger(), options.string("change"));
  ShownChange(shown).describe(shown.object());
  if (shown.at("change").string() != options.string("change")) {
    fail(Fault::store, "the store holds another change under that id");
  }
  return shown;
}

WG_DEFINE_GATE_CALL(writgate_gate_change_sign, "change", "signature") {
  return admin::add_signature(gate.ledger(), options.string("change"),
                              trim_saved_text(options.string("signature")));
}

WG_DEFINE_GATE_CALL(writgate_gate_change_drop, "change") {
  return admin::drop_change(gate.ledger(), options.string("change"));
}

writgate_status writgate_change_read(const char* shown, size_t shown_size, writgate_doc** change,
                                     writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(change);
    json::Object described;
    ShownChange(json_in(shown, shown_size, "the change")).describe(described);
    return give(slot, std::move(described));
  });
}

writgate_status writgate_key_sign_change(const writgate_key* key, const char* shown,
                                         size_t shown_size, writgate_doc** signature,
                                         writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(signature);
    const ShownChange read(json_in(shown, shown_size, "the change"));
    return give(slot,
                json::Object{{"change", read.change().id()},
                             {"signature", records::sign_change(*required(key, "the key").signer,
                                                                read.change())}});
  });
}
