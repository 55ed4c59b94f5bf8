#include "gate/doctor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "envelope/request.hpp"
#include "gate/checkpoints.hpp"
#include "gate/keys.hpp"

namespace wg::gate {
namespace {

constexpr std::uintmax_t kLeastFreeBytes = std::uintmax_t{256} << 20;
constexpr Duration kLongestUncovered = std::chrono::minutes(5);

// Each check returns what it found, or throws the trouble.
template <typename... Args>
[[noreturn]] void trouble(fmt::format_string<Args...> format, Args&&... args) {
  fail(Fault::refused, format, std::forward<Args>(args)...);
}

std::string check_store(Gate& gate) {
  std::uint64_t size = 0;
  gate.write([&](Ledger& ledger) {
    size = ledger.head.size;
    ledger.draft.put(std::string(kUnloggedPrefix) + "probe", pack(ledger.now));
  });
  const std::uintmax_t free = std::filesystem::space(gate.folder()).available;
  if (free < kLeastFreeBytes) trouble("only {} MiB of the disk is free", free >> 20);
  return fmt::format("takes writes, and holds {} records", size);
}

std::string check_policy(Gate& gate) {
  return gate.read([](const View& view) {
    const auto control = get_row<Control>(view.rows, row_key::kControl);
    if (control.restored) trouble("the store went back in time, and waits to be reconciled");
    if (control.paused) trouble("the gate is paused");
    if (!control.paused_capabilities.empty()) {
      trouble("paused: {}", fmt::join(control.paused_capabilities, ", "));
    }
    return view.active_policy()->label() + " is active";
  });
}

void check_signs(const crypto::Signer& key, std::string_view what) {
  const std::string_view probe = "writgate doctor";
  if (!key.public_key().verify(probe, key.sign(probe))) trouble("the {} signs wrongly", what);
}

std::string check_own_keys(Gate& gate) {
  check_signs(gate.receipt_key(), "receipt key");
  check_signs(gate.log_key(), "log key");
  if (log::VerifierKey::parse(gate.identity().log_key).key.kid() !=
      gate.log_key().public_key().kid()) {
    trouble("the log key is not the one that this gate was made with");
  }
  const auto receipt_key = gate.read([&](View& view) {
    return find_row<KeyRow>(view.rows, row_key::key(gate.receipt_key().public_key().kid()));
  });
  if (!receipt_key || receipt_key->role != Role::host || receipt_key->state == KeyState::revoked) {
    trouble("the receipt key is revoked, or is not registered for the host");
  }
  return "the receipt key and the log key sign";
}

bool may_approve(const KeyRow& key, const policy::Capability& capability) {
  if (key.role == Role::approval_service && key.roles.empty()) return true;
  const std::vector<std::string>& wanted = capability.approvers.roles;
  return std::find_first_of(key.roles.begin(), key.roles.end(), wanted.begin(), wanted.end()) !=
         key.roles.end();
}

std::string check_registered_keys(Gate& gate) {
  return gate.read([](const View& view) {
    std::set<std::pair<Role, std::string>> live;
    std::vector<KeyRow> voting;
    each_key(view.rows, [&](std::string_view /*kid*/, const KeyRow& key) {
      if (key.state != KeyState::live) return;
      live.emplace(key.role, key.owner);
      if (key.role == Role::approver || key.role == Role::approval_service) voting.push_back(key);
    });
    const auto policy = view.active_policy();
    // No trouble, since such requests wait and then lapse. A misspelt role shows here.
    std::string unapprovable;
    for (const auto& [name, capability] : policy->capabilities) {
      if (!capability.executor.empty() && !live.contains({Role::executor, capability.executor})) {
        trouble("the executor {} of {} has no live key", capability.executor, name);
      }
      const policy::Capability& asked = capability;
      if (!asked.approvers.roles.empty() &&
          std::none_of(voting.begin(), voting.end(),
                       [&](const KeyRow& key) { return may_approve(key, asked); })) {
        unapprovable += fmt::format("; no live key can approve {} as {}", name,
                                    fmt::join(asked.approvers.roles, " or "));
      }
    }
    const auto agents = std::count_if(live.begin(), live.end(),
                                      [](const auto& owner) { return owner.first == Role::agent; });
    if (agents == 0) trouble("no agent has a live key");
    return fmt::format("agents with a live key: {}{}", agents, unapprovable);
  });
}

std::string check_clock(Gate& gate) {
  const Duration gap = gate.read([&](const View& view) { return view.now - gate.clock().now(); });
  if (std::chrono::abs(gap) > std::chrono::seconds(envelope::kClockSkewSeconds)) {
    trouble("the store's clock is {} {} this machine's", format_duration(std::chrono::abs(gap)),
            gap > Duration() ? "ahead of" : "behind");
  }
  return "this machine's clock agrees with the store's";
}

std::string check_permissions(Gate& gate) {
  using std::filesystem::perms;
  const auto check = [](const std::filesystem::path& path, perms forbidden) {
    std::error_code gone;  // a temporary file may vanish meanwhile
    const perms mode = std::filesystem::status(path, gone).permissions();
    if (!gone && (mode & forbidden) != perms::none) {
      trouble("{} has mode {:04o}, which lets any user in", inert(path.string()),
              static_cast<unsigned>(mode));
    }
  };
  check(gate.folder(), perms::others_write);
  const std::vector<std::string> names = names_in(gate.folder());
  if (names.empty()) trouble("the files in {} cannot be listed", inert(gate.folder()));
  for (const std::string& name : names) {
    const bool secret = name.starts_with("gate.") || name.ends_with(".pem");
    check(gate.folder() + "/" + name,
          secret ? perms::others_read | perms::others_write : perms::others_write);
  }
  return "other users can neither read the secrets nor change the files";
}

std::string check_doubt(Gate& gate) {
  std::size_t count = 0;
  gate.read([&](View& view) {
    each_open_request(view.rows, State::running, [&](const Tag& /*name*/, const RequestRow& row) {
      if (row.is_overdue(view.now)) ++count;
      return true;
    });
  });
  if (count > 0) trouble("requests in doubt: {}; see `writgate requests --state in_doubt`", count);
  return "no request is in doubt";
}

std::string check_checkpoint(Gate& gate) {
  const auto checkpoint = read_checkpoint(gate);
  if (!checkpoint) trouble("there is no checkpoint; `writgate log checkpoint` makes one");
  return gate.inspect([&](const View& view) {
    if (!extends(view, *checkpoint)) trouble("the store is behind its checkpoint");
    if (checkpoint->size == view.head.size) return std::string("covers every record");
    const Duration age = view.now - time_at(view.record(checkpoint->size).body, "time");
    std::string finding =
        fmt::format("the oldest record that no checkpoint covers is {} old", format_duration(age));
    if (age > kLongestUncovered) trouble("{}", finding);
    return finding;
  });
}

}  // namespace

json::Value diagnose(Gate& gate) {
  const ForkGuard guard;
  json::Array checks;
  bool healthy = true;
  const auto run = [&](const char* name, std::string (*check)(Gate&)) {
    json::Object result{{"name", name}, {"ok", true}};
    try {
      result.set("detail", check(gate));
    } catch (const std::runtime_error& error) {
      result.set("detail", inert(error.what()));
      result.set("ok", healthy = false);
    }
    checks.emplace_back(std::move(result));
  };
  run("store", check_store);
  run("policy", check_policy);
  run("own keys", check_own_keys);
  run("keys", check_registered_keys);
  run("clock", check_clock);
  run("permissions", check_permissions);
  run("doubt", check_doubt);
  run("checkpoint", check_checkpoint);
  return json::Object{{"checks", std::move(checks)}, {"ok", healthy}};
}

}  // namespace wg::gate
