#include "gate/doctor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "envelope/request.hpp"
#include "requests/naming.hpp"

namespace wg::gate {
namespace {

using ledger::Control;
using ledger::find_row;
using ledger::get_row;
using ledger::KeyRow;
using ledger::RequestRow;
using ledger::View;
using records::KeyState;
using records::Role;
using records::State;
namespace row_key = ledger::row_key;

constexpr std::uintmax_t kLeastFreeBytes = std::uintmax_t{256} << 20;
constexpr Duration kLongestUncovered = std::chrono::minutes(5);

// Each check returns what it found, or throws the trouble.
template <typename... Args>
[[noreturn]] void trouble(fmt::format_string<Args...> format, Args&&... args) {
  fail(Fault::refused, format, std::forward<Args>(args)...);
}

std::string check_store(Gate& gate) {
  std::uint64_t size = 0;
  gate.ledger().write([&](ledger::Writer& writer) {
    writer.draft.put(std::string(ledger::kUnloggedPrefix) + "probe", pack(writer.now));
  });
  gate.ledger().catch_up();
  gate.ledger().read([&](const View& view) {
    size = view.head.size;
    if (const Sum dropped = ledger::dropped_records(view.rows); dropped.sign() != 0) {
      trouble("{} records left the queue without reaching the log", dropped.to_string());
    }
  });
  const std::uintmax_t free = std::filesystem::space(gate.folder()).available;
  if (free < kLeastFreeBytes) trouble("only {} MiB of the disk is free", free >> 20);
  return fmt::format("takes writes, and holds {} records", size);
}

std::string check_policy(Gate& gate) {
  return gate.ledger().read([](const View& view) {
    const auto control = get_row<Control>(view.rows, row_key::kControl);
    std::vector<std::string> troubles;
    if (control.restored) {
      troubles.emplace_back("the store went back in time, and waits to be reconciled");
    } else if (control.paused) {
      troubles.emplace_back("the gate is paused");
    } else if (!control.paused_capabilities.empty()) {
      troubles.push_back(fmt::format("paused: {}", fmt::join(control.paused_capabilities, ", ")));
    }
    try {
      view.ledger.trust().require_policy(view, control, view.active(control).get());
    } catch (const Error& error) {
      troubles.emplace_back(error.what());
    }
    if (!troubles.empty()) trouble("{}", fmt::join(troubles, "; "));
    return view.active_policy()->label() + " is active";
  });
}

void check_signs(const crypto::Signer& key, std::string_view what) {
  const std::string_view probe = "writgate doctor";
  if (!key.public_key().verify(probe, key.sign(probe))) trouble("the {} signs wrongly", what);
}

std::string check_own_keys(Gate& gate) {
  check_signs(gate.receipt_key(), "receipt key");
  check_signs(gate.ledger().log_key(), "log key");
  if (log::VerifierKey::parse(gate.ledger().identity().log_key).key.kid() !=
      gate.ledger().log_key().public_key().kid()) {
    trouble("the log key is not the one that this gate was made with");
  }
  const auto receipt_key = gate.ledger().read([&](View& view) {
    return find_row<KeyRow>(view.rows, row_key::key(gate.receipt_key().public_key().kid()));
  });
  if (!receipt_key || receipt_key->role != Role::host || receipt_key->state == KeyState::revoked) {
    trouble("the receipt key is revoked, or is not registered for the host");
  }
  return "the receipt key and the log key sign";
}

bool may_approve(const KeyRow& key, const std::vector<std::string>& wanted, bool tenants) {
  if (tenants && key.tenant.empty()) return false;
  if (key.role == Role::approval_service && key.roles.empty()) return true;
  return std::find_first_of(key.roles.begin(), key.roles.end(), wanted.begin(), wanted.end()) !=
         key.roles.end();
}

std::string check_registered_keys(Gate& gate) {
  return gate.ledger().read([](const View& view) {
    std::set<std::pair<Role, std::string>> live;
    std::vector<KeyRow> voting;
    ledger::each_key(view.rows, [&](std::string_view kid, const KeyRow& key) {
      if (key.state != KeyState::live) return;
      const auto believed = view.ledger.trust().key(view, kid);
      if (!believed || believed->state != key.state) {
        trouble("the store has the key {} as live, and this host refuses it: {}", kid,
                believed ? "it has seen it end, so end it again"
                         : "the gate or its owners did not add it; run `writgate log verify`");
      }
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
      for (const policy::Requirement& wanted : policy::all_requirements(capability)) {
        const auto serves = [&](const KeyRow& key) {
          return may_approve(key, wanted.roles, policy->tenants);
        };
        if (wanted.by_user || std::any_of(voting.begin(), voting.end(), serves)) continue;
        unapprovable += fmt::format("; no live key can approve {} as {}", name,
                                    fmt::join(wanted.roles, " or "));
      }
    }
    const auto agents = std::count_if(live.begin(), live.end(),
                                      [](const auto& owner) { return owner.first == Role::agent; });
    if (agents == 0) trouble("no agent has a live key");
    return fmt::format("agents with a live key: {}{}", agents, unapprovable);
  });
}

std::string check_owners(Gate& gate) {
  ledger::Trust& trust = gate.ledger().trust();
  const auto owners = gate.ledger().read([&](const View& view) { return trust.owners(view); });
  if (!owners) {
    return "none, so any one operator can loosen this gate; `writgate owners set` changes that";
  }
  const auto count = std::ssize(owners->kids());
  return fmt::format(
      "a change takes {} of {}{}{}", owners->quorum(), count,
      owners->quorum() == count ? "; one lost key would end all changes, so add an owner" : "",
      file_exists(trust.owners_path())
          ? ""
          : "; put `writgate owners list --json` in this folder as owners.json, or a new host "
            "believes the store about who they are");
}

std::string check_clock(Gate& gate) {
  const auto [gap, ahead] = gate.ledger().read([&](const View& view) {
    return std::pair(view.clock - gate.ledger().clock().now(), view.now - view.clock);
  });
  if (ahead > std::chrono::seconds(envelope::kClockSkewSeconds)) {
    trouble(
        "the gate's time is {} ahead of the store's clock, so windows and leases stand still. If "
        "the clock is right now, run `writgate clock mend`",
        format_duration(ahead));
  }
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
  gate.ledger().read([&](View& view) {
    count = 0;
    view.each_open_request(State::running, [&](const Tag& /*name*/, const RequestRow& row) {
      if (row.is_overdue(view.now)) ++count;
      return true;
    });
  });
  if (count > 0) trouble("requests in doubt: {}; see `writgate requests --state in_doubt`", count);
  return "no request is in doubt";
}

// The cap that the request has filled, in words. Empty if it has filled none.
std::string full_cap(const View& view, const RequestRow& row,
                     const policy::Capability& capability) {
  const ledger::OpenRequest& open = *row.open;
  const auto count = [&](const std::string& key) { return store::number_in(view.rows.get(key)); };
  const auto told = [&](std::string_view rule) {
    return fmt::format("{} of {} for {}, in requests that are {}", rule, open.capability,
                       open.agent, name_of(row.state));
  };
  if (count(row_key::pending_count(row.state, open.agent, open.capability)) >=
      Sum(capability.approvers.max_waiting)) {
    return told("max_waiting");
  }
  // Only their limits are wanted here, and they come in the order that the request has them.
  const auto user = open.caps.size() > 1 ? std::optional(policy::User()) : std::nullopt;
  const auto caps = requests::caps_of(view.secret(), capability, row.state, "", "", user, "");
  for (std::size_t i = 0; i < std::min(caps.size(), open.caps.size()); ++i) {
    if (count(row_key::cap(open.caps[i])) >= Sum(caps[i].most)) return told(caps[i].rule);
  }
  return "";
}

std::string check_waiting(Gate& gate) {
  return gate.ledger().read([](const View& view) {
    std::map<std::string, Tag> full;
    const auto active = view.active(view.control());
    for (const State state : {State::waiting, State::queued}) {
      view.each_open_request(state, [&](const Tag& name, const RequestRow& row) {
        const policy::Capability* capability = active->policy->find(row.open->capability);
        if (capability != nullptr) full.emplace(full_cap(view, row, *capability), name);
        return true;
      });
    }
    full.erase("");
    if (!full.empty()) {
      trouble("full, so more are denied: {}, such as {}", full.begin()->first,
              records::request_name(full.begin()->second));
    }
    return std::string("no cap on waiting requests is full");
  });
}

std::string check_jobs(Gate& gate) {
  const std::vector<std::string> failures = gate.ledger().read(failed_jobs);
  if (!failures.empty()) trouble("{}", fmt::join(failures, "; "));
  return "no background job has failed since it last worked";
}

std::string check_checkpoint(Gate& gate) {
  gate.ledger().checkpoints().require_place();
  const auto checkpoint = gate.ledger().checkpoints().read();
  if (!checkpoint) trouble("there is no checkpoint; `writgate log checkpoint` makes one");
  return gate.ledger().inspect([&](const View& view) {
    if (!ledger::extends(view, *checkpoint)) trouble("the store is behind its checkpoint");
    if (checkpoint->size == view.head.size) return std::string("covers every record");
    const Duration age =
        view.now - view.record(std::max(checkpoint->size, view.head.archived)).time;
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
  run("owners", check_owners);
  run("clock", check_clock);
  run("permissions", check_permissions);
  run("doubt", check_doubt);
  run("waiting", check_waiting);
  run("jobs", check_jobs);
  run("checkpoint", check_checkpoint);
  return json::Object{{"checks", std::move(checks)}, {"ok", healthy}};
}

}  // namespace wg::gate
