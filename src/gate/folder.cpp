#include "gate/folder.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "json/canonical.hpp"
#include "json/fields.hpp"
#include "json/parse.hpp"
#include "pkcs11/key_location.hpp"

namespace wg::gate {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxAudience = 256;

std::string settings_path(const std::string& folder) { return folder + "/gate.json"; }
std::string secret_path(const std::string& folder) { return folder + "/gate.key"; }

// A later change of the working directory must not move the gate.
std::string absolute_folder(const std::string& folder) {
  if (folder.empty()) fail(Fault::invalid, "the gate's folder has an empty name");
  return fs::absolute(folder);
}

Gate::Parts parts_of(const std::string& folder, const Settings& settings, store::Opening opening,
                     std::shared_ptr<const Clock> clock) {
  const ForkGuard guard;
  auto secret = crypto::Secret::open_file(secret_path(folder));
  return {folder,
          {store::open(locate(folder, settings.store), opening), std::move(secret),
           std::make_unique<ledger::LazyKey>(locate(folder, settings.log_key)),
           fs::path(folder) / settings.checkpoint, std::move(clock), folder + "/owners.json"},
          std::make_unique<ledger::LazyKey>(locate(folder, settings.receipt_key))};
}

void prepare_key(const std::string& folder, const std::string& setting, bool generate,
                 crypto::Algorithm algorithm) {
  const ForkGuard guard;
  if (pkcs11::holds_pin(setting)) {
    fail(Fault::invalid, "gate.json would keep this key's pin-value; use pin-source instead");
  }
  if (generate) {
    crypto::generate_pem_key(locate(folder, setting), algorithm);
  } else {
    pkcs11::open_key(locate(folder, setting));
  }
}

// Claims the folder for a new gate, and takes back the gate's files unless it is kept.
class NewFolder {
 public:
  explicit NewFolder(std::string folder) : folder_(std::move(folder)), inside_(folder_ + "/") {
    for (const char* name : kFiles) {
      if (file_exists(inside_ + name)) {
        fail(Fault::refused, "{} already holds a gate's {}; choose another folder", inert(folder_),
             name);
      }
    }
    std::error_code ignored;
    fs::create_directories(fs::path(inside_).parent_path().parent_path(), ignored);
    made_ = mkdir(folder_.c_str(), 0700) == 0;
    if (!made_ && errno != EEXIST) fail_file("create", folder_);
    sync_parent(fs::canonical(folder_));
    crypto::Secret::create_file(secret_path(folder_));  // of two at once, one fails here
  }
  ~NewFolder() {
    if (kept_) return;
    for (const char* name : kFiles) discard_file(inside_, name);
    if (made_) rmdir(folder_.c_str());
  }
  void keep() { kept_ = true; }

 private:
  static constexpr std::array kFiles{
      "gate.json",   "gate.key", "gate.db",    "gate.db-wal",     "gate.db-shm",    "gate.db-lock",
      "receipt.pem", "log.pem",  "checkpoint", "checkpoint.time", "checkpoint.seen"};
  std::string folder_;
  std::string inside_;
  bool made_ = false;
  bool kept_ = false;
};

}  // namespace

std::string locate(const std::string& folder, const std::string& setting) {
  if (pkcs11::is_uri(setting) || setting.find("://") != std::string::npos) return setting;
  return fs::path(folder) / setting;
}

Settings read_settings(const std::string& folder) {
  const std::string path = settings_path(folder);
  if (!file_exists(path)) {
    fail(Fault::not_found, "{} holds no gate; `writgate init` makes one", inert(folder));
  }
  const std::string what = inert(path);
  const json::Value file = json::parse(trim_saved_text(read_file(path, 65536)), what);
  const json::Fields fields(file, what, {"store", "receipt_key", "log_key", "checkpoint"});
  return {fields.string("store"), fields.string("receipt_key"), fields.string("log_key"),
          fields.string_or("checkpoint", Settings().checkpoint)};
}

void write_settings(const std::string& folder, const Settings& settings) {
  const std::string place = settings.checkpoint == Settings().checkpoint
                                ? ""
                                : ",\n  \"checkpoint\": " + json::canonical(settings.checkpoint);
  replace_file(
      settings_path(folder),
      fmt::format("{{\n  \"store\": {},\n  \"receipt_key\": {},\n  \"log_key\": {}{}\n}}\n",
                  json::canonical(settings.store), json::canonical(settings.receipt_key),
                  json::canonical(settings.log_key), place));
}

std::unique_ptr<Gate> create_gate(const std::string& folder, std::string_view audience,
                                  const Settings& settings, std::string_view by,
                                  std::shared_ptr<const Clock> clock, bool trusts_storage) {
  if (audience.empty() || audience.size() > kMaxAudience || inert(audience) != audience) {
    fail(Fault::invalid, "the audience must be 1 to {} bytes of visible text", kMaxAudience);
  }
  const std::string home = absolute_folder(folder);
  const Settings defaults;
  NewFolder claim(home);
  prepare_key(home, settings.receipt_key, settings.receipt_key == defaults.receipt_key,
              crypto::Algorithm::es256);
  prepare_key(home, settings.log_key, settings.log_key == defaults.log_key,
              crypto::Algorithm::ed25519);
  write_settings(home, settings);
  auto gate = Gate::found(parts_of(home, settings, store::Opening::create, std::move(clock)),
                          audience, by, trusts_storage);
  claim.keep();
  return gate;
}

std::unique_ptr<Gate> open_gate(const std::string& folder, std::shared_ptr<const Clock> clock) {
  const std::string home = absolute_folder(folder);
  auto gate = std::make_unique<Gate>(
      parts_of(home, read_settings(home), store::Opening::existing, std::move(clock)));
  if (gate->ledger().identity().id.empty()) {
    fail(Fault::store,
         "the store of {} holds no gate: `writgate init` did not finish, or the "
         "store was emptied",
         inert(home));
  }
  return gate;
}

json::Value upgrade_gate(const std::string& folder, const std::string& url) {
  const std::string home = absolute_folder(folder);
  Settings settings = read_settings(home);
  if (!url.empty()) settings.store = url;
  Gate gate(parts_of(home, settings, store::Opening::upgrade, std::make_shared<Clock>()));
  return gate.ledger().inspect([](const ledger::View& view) -> json::Value {
    return json::Object{{"format", view.control().format}, {"size", view.head.size}};
  });
}

std::unique_ptr<Gate> open_copy(const std::string& folder, const std::string& store) {
  Settings settings = read_settings(folder);
  settings.store = store;
  Gate::Parts parts =
      parts_of(folder, settings, store::Opening::existing, std::make_shared<Clock>());
  parts.folder.clear();
  parts.ledger.checkpoint_path.clear();
  parts.ledger.owners_path.clear();
  return std::make_unique<Gate>(std::move(parts));
}

std::string current_operator() {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &account, buffer.data(), buffer.size(), &found);
  std::string name = found != nullptr ? account.pw_name : fmt::format("uid {}", geteuid());
  if (const char* caller = std::getenv("SUDO_USER")) name = fmt::format("{} as {}", caller, name);
  return inert(name);
}

}  // namespace wg::gate
