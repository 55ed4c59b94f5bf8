#pragma once

#include "gate/gate.hpp"

// A gate's folder: gate.json, its secret, its two keys, its checkpoint and, by default, its store.
namespace wg::gate {

// gate.json. Each member is a URL, a PKCS#11 URI, or a path from the folder.
struct Settings {
  std::string store = "gate.db";
  std::string receipt_key = "receipt.pem";
  std::string log_key = "log.pem";
  std::string checkpoint = "checkpoint";  // always a path
};

Settings read_settings(const std::string& folder);
void write_settings(const std::string& folder, const Settings& settings);
// A setting as `store::open` or `pkcs11::open_key` takes it.
std::string locate(const std::string& folder, const std::string& setting);

// Makes the folder if need be. The default keys are generated, and any other must exist.
// Never overwrites a gate, and leaves nothing behind if it fails.
std::unique_ptr<Gate> create_gate(const std::string& folder, std::string_view audience,
                                  const Settings& settings, std::string_view by,
                                  std::shared_ptr<const Clock> clock = std::make_shared<Clock>(),
                                  bool trusts_storage = false);
// A gate of format 1 is upgraded as it is opened, except for the layout of a PostgreSQL store.
std::unique_ptr<Gate> open_gate(const std::string& folder,
                                std::shared_ptr<const Clock> clock = std::make_shared<Clock>());
// Upgrades that too. `url` reaches the same store as its tables' owner, or is empty for
// gate.json's. Returns {"format", "size"}.
json::Value upgrade_gate(const std::string& folder, const std::string& url);
// Another store under the folder's secret, such as a backup, to inspect. It has no folder of its
// own, so it neither reads nor writes the checkpoint.
std::unique_ptr<Gate> open_copy(const std::string& folder, const std::string& store);

// The account that this process runs for, as the default name of an operator.
std::string current_operator();

}  // namespace wg::gate
