#include "gate/apply.hpp"

#include "base/error.hpp"
#include "gate/tree.hpp"

namespace wg::gate {
namespace {

std::vector<std::string> strings_at(const json::Value& object, std::string_view name) {
  std::vector<std::string> strings;
  if (const json::Value* list = object.find(name)) {
    for (const json::Value& item : list->array()) strings.push_back(item.string());
  }
  return strings;
}

void apply_init(store::Draft& rows, const json::Value& body) {
  const Identity identity{
      body.at("gate").string(), body.at("audience").string(), body.at("log_key").string(),
      Tag::from(from_hex(body.at("secret_check").string()).value_or("")).value_or(Tag())};
  rows.put(row_key::kIdentity, pack(identity));
}

void apply_key(store::Draft& rows, const Applied& record) {
  const std::string key = row_key::key(record.body.at("key").string());
  const std::string& action = record.body.at("action").string();
  auto row = get_row<KeyRow>(rows, key);
  if (action == "add") {
    if (record.evidence == nullptr) fail(Fault::invalid, "a key's record has lost its evidence");
    const auto public_key = crypto::PublicKey::from_jwk(record.body.at("jwk"));
    row = {.algorithm = public_key.algorithm(),
           .raw = public_key.raw(),
           .role = parse_role(record.body.at("role").string()),
           .owner = record.evidence->at("owner").string(),
           .roles = strings_at(record.body, "roles"),
           .added = record.time};
    if (const json::Value* member = record.body.find("passkey")) {
      const auto passkey = PasskeyRow::from_json(*member);
      rows.put(row_key::passkey(public_key.kid()), pack(passkey));
      rows.put(row_key::credential(passkey.credential), pack(public_key.kid()));
    }
  } else {
    row.state = action == "retire" ? KeyState::retired : KeyState::revoked;
  }
  rows.put(key, pack(row));
}

void apply_policy(store::Draft& rows, const Applied& record, Control& control) {
  const std::string key = row_key::policies(record.body.at("name").string()) +
                          big_endian(record.body.at("version").integer());
  // A rollback goes back to the record that first activated its version.
  const auto version = find_row<PolicyRow>(rows, key).value_or(
      PolicyRow{digest_at(record.body, "digest"), record.index});
  rows.put(key, pack(version));
  rows.put(std::string(row_key::kActivations) + big_endian(record.index), pack(record.index));
  control.policy = version;
}

void apply_brake(const json::Value& body, bool pausing, Control& control) {
  if (const json::Value* capability = body.find("capability")) {
    std::erase(control.paused_capabilities, capability->string());
    if (pausing) control.paused_capabilities.push_back(capability->string());
    return;
  }
  control.paused = pausing;
  if (body.find("reconciled") != nullptr) control.restored = false;
}

void apply_to_control(store::Draft& rows, const Applied& record, std::string_view type) {
  auto control = get_row<Control>(rows, row_key::kControl);
  if (type == "policy") {
    apply_policy(rows, record, control);
  } else if (type == "restore") {
    control.restored = true;
    control.not_before = unix_seconds(record.time);
  } else {
    apply_brake(record.body, type == "pause", control);
  }
  rows.put(row_key::kControl, pack(control));
}

}  // namespace

void apply(store::Draft& rows, const Applied& record) {
  const std::string& type = record.body.at("type").string();
  if (record.body.find("request") != nullptr) {
    apply_to_request(rows, record);
  } else if (type == "init") {
    apply_init(rows, record.body);
  } else if (type == "key") {
    apply_key(rows, record);
  } else if (type == "policy" || type == "pause" || type == "unpause" || type == "restore") {
    apply_to_control(rows, record, type);
  }
  grow_tree(rows, record.line, record.time);
}

}  // namespace wg::gate
