#include "serve.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "../http/server.hpp"
#include "../http/stop.hpp"
#include "notices.hpp"
#include "periodic.hpp"
#include "stdio.hpp"
#include "web.hpp"
#include "worker.hpp"

namespace writgate::serve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWritFileSize = std::size_t{1} << 20;

template <typename Map>
std::vector<std::string_view> keys_of(const Map& map) {
  std::vector<std::string_view> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

void check_options(const Options& options, const Settings& settings) {
  const auto wrong = [&](const std::string& cause) {
    throw Error(WRITGATE_INVALID, fmt::format("{}: {}", settings.file, cause));
  };
  if (settings.gate.empty() && options.gate.empty()) {
    wrong("name the gate's folder with \"gate\", with --gate DIR, or in WRITGATE_DIR");
  }
  if (options.stdio && !settings.agents.contains(options.stdio->agent)) {
    wrong(fmt::format("\"agents\" has no {}{}", inert_text(options.stdio->agent),
                      suggestion(options.stdio->agent, keys_of(settings.agents))));
  }
  if (!options.stdio && !options.only_check && !settings.listen && settings.notify.empty()) {
    wrong("there is nothing to do; add \"listen\" or \"notify\", or use --stdio");
  }
}

// Finds the routes that could never work, among the capabilities of the agents that have keys.
// Throws Mistake.
void check_routes(Gate& gate, const Settings& settings) {
  if (settings.routes.empty() || !gate.call(writgate_gate_info).find("policy")) return;
  std::map<std::string, Tree> schemas;
  std::set<std::string> agents;
  const Doc listed = gate.call(writgate_gate_key_list);
  for (const Node& key : listed["keys"]) {
    if (key["role"].text() != "agent" || !agents.insert(text_of(key["owner"])).second) continue;
    const Doc catalog =
        gate.call(writgate_gate_policy_catalog, Doc().set("/agent", key["owner"].text()));
    for (const Node& tool : catalog["tools"]) {
      const auto [place, fresh] = schemas.try_emplace(text_of(tool["name"]));
      if (fresh) place->second = Tree::from_json(tool["input_schema"]);
    }
  }
  for (const auto& [capability, route] : settings.routes) {
    if (!schemas.contains(capability)) {
      // Only a warning, since a route may go out ahead of its policy or its agent's key.
      const Mistake idle(route.call.place,
                         fmt::format("no agent has the capability {} yet{}", inert_text(capability),
                                     suggestion(capability, keys_of(schemas))));
      report(idle.in(settings.file).what());
      continue;
    }
    const Tree& declared = schemas[capability]["properties"];
    std::vector<std::string_view> args;
    for (const Tree& arg : declared.items) args.push_back(arg.name);
    const auto check = [&, &name = capability](const Target& target) {
      for (const std::string& arg : target.names()) {
        if (declared.kind != Tree::map || declared.has(arg)) continue;
        throw Mistake(target.place, fmt::format("{} has no argument {}{}", inert_text(name),
                                                inert_text(arg), suggestion(arg, args)));
      }
    };
    check(route.call);
    for (const auto& fact : route.facts) check(fact.second);
  }
}

// All the parts of one run. They stop in the opposite order, so each outlives those that use it.
class Process {
 public:
  Process(const Options& options, const Settings& settings)
      : options_(options),
        settings_(settings),
        gate_(Gate::open(settings.gate.empty() ? options.gate : settings.gate)),
        host_(gate_, settings),
        worker_(
            host_, [this](const Node& card) { return takes(card); },
            [this](const User& named) { return current(named); }) {
    check_routes(gate_, settings);
    for (const auto& [name, agent] : settings.agents) {
      if (options.stdio && name != options.stdio->agent) continue;
      try {
        agents_.try_emplace(name, host_, name, agent.key);
      } catch (const Error& error) {
        throw Mistake(agent.place, error.what());
      }
    }
    if (options.stdio && options.stdio->writ) {
      const std::string& file = *options.stdio->writ;
      writ_.emplace(read_file(file, kMaxWritFileSize), inert_text(file));
    }
    if (!options.stdio && settings.users) issuer_.emplace(*settings.users);
  }

  void run(const std::function<void(const std::string&, const std::string&)>& ready) {
    http::catch_stop_signals();
    if (options_.stdio || !settings_.listen) {
      start_jobs();
      ready("", "");
      if (options_.stdio) {
        serve_stdio(host_, agents_.begin()->second, options_.stdio->user,
                    writ_ ? &*writ_ : nullptr);
      } else {
        http::wait_for_input(-1);
      }
      return http::ask_to_stop();
    }
    http::Address address = *settings_.listen;
    std::optional<http::Server> server;
    try {
      address.port = server.emplace(address).port();
    } catch (const http::NetworkError& error) {
      throw Error(WRITGATE_INVALID, fmt::format("cannot listen on {}:{}: {}", address.host,
                                                address.port, error.what()));
    }
    const http::Url url = settings_.url.value_or(http::Url{.address = address, .target = "/"});
    std::map<std::string, Agent*> by_client;
    for (const auto& [name, agent] : settings_.agents) {
      if (!agent.client.empty()) by_client[agent.client] = &agents_.at(name);
    }
    const Web web(host_, issuer_ ? &*issuer_ : nullptr, by_client, url,
                  [this] { return notice_metrics(); });
    start_jobs();
    ready(fmt::format("{}:{}", address.host, address.port), url.origin());
    server->run({.answer = [&](const http::Request& request) { return web.answer(request); },
                 .headers = {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}},
                 .idle_time = 75s,  // longer than proxies keep a connection
                 .keeps_alive = true});
  }

 private:
  void start_jobs() {
    for (const NoticeSettings& receiver : settings_.notify) {
      Notifier& notifier = notifiers_.emplace_back(gate_, settings_, receiver);
      jobs_.push_back(periodically(500ms, "a notice to " + receiver.endpoint.url.address.host,
                                   [&notifier] { notifier.send_news(); }));
    }
    if (issuer_) jobs_.push_back(periodically(1s, "keys", [this] { issuer_->keep_fresh(); }));
    if (settings_.routes.empty()) return;
    jobs_.push_back(periodically(500ms, "the worker", [this] { worker_.start_due(); }));
    for (const auto& entry : host_.upstreams()) {
      jobs_.emplace_back([&entry] {
        try {
          entry.second->warm_up();
        } catch (const std::exception& problem) {
          report(fmt::format("{} is not ready: {}", entry.first, problem.what()));
        }
      });
    }
  }

  [[nodiscard]] bool has_lookup() const {
    return !options_.stdio && settings_.users && settings_.users->lookup;
  }

  bool takes(const Node& card) {
    if (options_.stdio && card["agent"].text() != options_.stdio->agent) return false;
    const Node user = card["user"];
    return !user.exists() || has_lookup() || current(named_in(user));
  }

  // The roles that a request was made with are never used again.
  std::optional<User> current(const User& named) {
    if (settings_.users && has_lookup()) return look_up_user(host_, *settings_.users, named);
    if (issuer_) return issuer_->recent_user(named);
    if (!options_.stdio) return std::nullopt;
    const User& local = options_.stdio->user;
    return named.id == local.id && named.tenant == local.tenant ? std::optional(local)
                                                                : std::nullopt;
  }

  [[nodiscard]] std::string notice_metrics() const {
    std::uint64_t delivered = 0;
    std::uint64_t failed = 0;
    for (const Notifier& notifier : notifiers_) {
      delivered += notifier.delivered();
      failed += notifier.failed();
    }
    return fmt::format(
        "# HELP writgate_notices_total Attempts to deliver a notice.\n"
        "# TYPE writgate_notices_total counter\n"
        "writgate_notices_total{{end=\"delivered\"}} {}\n"
        "writgate_notices_total{{end=\"failed\"}} {}\n",
        delivered, failed);
  }

  const Options& options_;
  const Settings& settings_;
  Gate gate_;
  Host host_;

  std::optional<Writ> writ_;
  std::optional<Issuer> issuer_;
  std::map<std::string, Agent> agents_;
  std::list<Notifier> notifiers_;
  Worker worker_;
  std::vector<std::jthread> jobs_;
};

}  // namespace

void run(const Options& options,
         const std::function<void(const std::string&, const std::string&)>& ready) {
  const Settings settings = Settings::load(options.settings);
  check_options(options, settings);
  try {
    Process process(options, settings);
    if (!options.only_check) process.run(ready);
  } catch (const Mistake& mistake) {
    throw mistake.in(settings.file);
  } catch (const http::NetworkError& error) {
    throw Error(WRITGATE_INVALID, fmt::format("{}: {}", settings.file, error.what()));
  }
}

}  // namespace writgate::serve
