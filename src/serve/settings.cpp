#include "settings.hpp"

#include <filesystem>

#include "bytes.hpp"
#include "settings_values.hpp"
#include "text.hpp"

namespace writgate::serve {
namespace setting {
namespace {

constexpr std::size_t kMaxSettingsSize = std::size_t{8} << 20;
constexpr std::size_t kMaxSecretSize = std::size_t{16} << 10;

class Reader {
 public:
  explicit Reader(std::string folder) : folder_(std::move(folder)) {}

  Settings read(const Tree& tree) {
    if (tree.kind != Tree::map) refuse(tree.place, "the settings must be a mapping of keys");
    check_keys(tree, {"gate", "state", "listen", "url", "console", "users", "agents", "upstreams",
                      "routes", "notify"});
    if (tree.has("gate")) settings_.gate = path(tree["gate"]);
    settings_.state = path(tree.has("state") ? tree["state"] : Tree::of("serve-state"));
    if (tree.has("url")) settings_.url = origin(tree["url"]);
    if (tree.has("console")) settings_.console = origin(tree["console"]).origin();
    if (tree.has("listen")) read_listen(tree["listen"]);
    for (const Tree& one : members(tree["upstreams"])) read_upstream(one);
    for (const Tree& one : members(tree["routes"])) read_route(one);
    for (const Tree& one : members(tree["agents"])) read_agent(one);
    for (const Tree& one : items(tree["notify"])) read_notice(one);
    if (tree.has("users")) settings_.users = read_users(tree["users"]);
    return std::move(settings_);
  }

 private:
  [[nodiscard]] std::string path(const Tree& tree) const { return folder_ / word(tree); }

  std::string secret(const Tree& tree) {
    if (tree.kind != Tree::map || tree.has("file") == tree.has("env")) {
      if (tree.kind == Tree::map) check_keys(tree, {"file", "env", "prefix"});
      refuse(tree.place, "a secret is written as {{file: PATH}} or {{env: NAME}}");
    }
    check_keys(tree, {"file", "env", "prefix"});
    std::string value;
    if (tree.has("file")) {
      try {
        value = read_file(path(tree["file"]), kMaxSecretSize);
      } catch (const Error& error) {
        refuse(tree["file"].place, "{}", error.what());
      }
    } else if (const char* found = std::getenv(word(tree["env"]).c_str())) {
      value = found;
    } else {
      refuse(tree["env"].place, "the variable {} is not set", inert_text(tree["env"].scalar));
    }
    value = trimmed(value);
    if (value.empty()) refuse(tree.place, "this secret is empty");
    settings_.secrets.add(value);
    return tree.has("prefix") ? word(tree["prefix"]) + value : value;
  }

  std::string text_or_secret(const Tree& tree) {
    return tree.kind == Tree::map ? secret(tree) : word(tree);
  }

  http::Url url(const Tree& tree, bool may_be_plain = false) {
    const auto parsed = http::Url::parse(text_or_secret(tree));
    if (!parsed) {
      refuse(tree.place, "this must be a URL such as https://api.example.com, with no password");
    }
    if (!parsed->is_private() && !may_be_plain) {
      refuse(tree.place, "beyond this machine, use https{}",
             tree.name == "url" || tree.name == "mcp"
                 ? ", or for an upstream on a network that you trust say \"plain_http: true\""
                 : "");
    }
    return *parsed;
  }

  http::Url origin(const Tree& tree) {
    http::Url parsed = url(tree);
    if (parsed.target != "/") {
      refuse(tree.place, "this takes no path; did you mean {}?", parsed.origin());
    }
    return parsed;
  }

  [[nodiscard]] std::string authorities(const Tree& parent) const {
    if (!parent.has("ca")) return "";
    std::error_code unreadable;
    if (!std::filesystem::is_regular_file(path(parent["ca"]), unreadable)) {
      refuse(parent["ca"].place, "there is no file {}", inert_text(path(parent["ca"])));
    }
    return path(parent["ca"]);
  }

  void read_listen(const Tree& tree) {
    settings_.listen = http::Address::parse(tree.scalar);
    if (!settings_.listen) refuse(tree.place, "\"listen\" takes HOST:PORT, such as 127.0.0.1:8080");
    if (settings_.listen->host == "localhost") settings_.listen->host = "127.0.0.1";
    if (!settings_.listen->is_loopback() && !(settings_.url && settings_.url->tls)) {
      refuse(tree.place,
             "serve has no TLS of its own; to listen beyond 127.0.0.1, put it behind a TLS proxy "
             "and name that with \"url: https://HOST\"");
    }
  }

  void read_command(const Tree& tree, UpstreamSettings& upstream) {
    check_keys(tree, {"command", "env", "folder", "timeout", "max_calls"});
    upstream.kind = UpstreamSettings::mcp_command;
    upstream.command = words(tree["command"]);
    if (upstream.command.empty()) refuse(tree["command"].place, "the command is empty");
    upstream.folder = tree.has("folder") ? path(tree["folder"]) : folder_.string();
    for (const Tree& variable : members(tree["env"])) {
      if (variable.name.empty() || variable.name.find('=') != std::string::npos) {
        refuse(variable.name_place, "this is not a variable's name");
      }
      upstream.environment[variable.name] = text_or_secret(variable);
    }
  }

  void read_endpoint(const Tree& tree, UpstreamSettings& upstream) {
    const bool is_mcp = tree.has("mcp");
    const Tree& address = tree[is_mcp ? "mcp" : "url"];
    check_keys(tree, {address.name, "headers", "ca", "plain_http", "timeout", "max_calls"});
    upstream.kind = is_mcp ? UpstreamSettings::mcp_http : UpstreamSettings::rest;
    upstream.endpoint = {url(address, flag(tree["plain_http"])), authorities(tree)};
    if (!is_mcp && upstream.endpoint.url.target.find('?') != std::string::npos) {
      refuse(address.place, "a REST API's URL takes no query; put that in each route");
    }
    for (const Tree& header : members(tree["headers"])) {
      const std::string name = header_name(header);
      const std::string value = name == "Authorization" ? secret(header) : text_or_secret(header);
      if (!http::is_header_value(value)) {
        refuse(header.place, "the value of {} must be one line of printable ASCII", name);
      }
      if (!upstream.headers.emplace(name, value).second) {
        refuse(header.name_place, "the header {} is set already", name);
      }
    }
  }

  void read_upstream(const Tree& tree) {
    check_keys(tree, {"url", "mcp", "command", "headers", "ca", "plain_http", "env", "folder",
                      "timeout", "max_calls"});
    if (!http::is_header_name(tree.name)) {
      refuse(tree.name_place, "an upstream's name has letters, digits, - and _");
    }
    if (tree.has("url") + tree.has("mcp") + tree.has("command") != 1) {
      refuse(tree.name_place, R"(an upstream has one of "url", "mcp" and "command")");
    }
    UpstreamSettings& upstream = settings_.upstreams[tree.name];
    tree.has("command") ? read_command(tree, upstream) : read_endpoint(tree, upstream);
    if (tree.has("timeout")) upstream.timeout = duration(tree["timeout"]);
    if (tree.has("max_calls")) upstream.max_calls = count(tree["max_calls"], 512);
  }

  void read_route(const Tree& tree) {
    check_keys(tree, {"call", "facts"}, {"call"});
    Route& route = settings_.routes[tree.name];
    route.call = target(tree["call"], settings_.upstreams, true);
    for (const Tree& fact : members(tree["facts"])) {
      route.facts[fact.name] = target(fact, settings_.upstreams, false);
    }
  }

  void read_agent(const Tree& tree) {
    check_keys(tree, {"client", "key"}, {"key"});
    const Tree& key = tree["key"];
    AgentSettings agent{.key = key.scalar.starts_with("pkcs11:") ? key.scalar : path(key),
                        .place = key.place};
    if (tree.has("client")) agent.client = word(tree["client"]);
    for (const auto& [name, other] : settings_.agents) {
      if (agent.client.empty() || other.client != agent.client) continue;
      refuse(tree["client"].place, "this client is already the agent {}", inert_text(name));
    }
    settings_.agents[tree.name] = std::move(agent);
  }

  void read_notice(const Tree& tree) {
    const std::vector<std::string_view> events{"waiting", "decided", "in_doubt", "checkpoint"};
    check_keys(tree, {"url", "secret", "on", "ca"}, {"url", "secret"});
    NoticeSettings notice{.endpoint = {url(tree["url"]), authorities(tree)}};
    const std::string text = secret(tree["secret"]);
    std::string encoded = text.substr(text.starts_with("whsec_") ? 6 : 0);
    notice.key = from_base64(encoded.append((4 - encoded.size() % 4) % 4, '=')).value_or("");
    if (notice.key.size() < 16) {
      refuse(tree["secret"].place,
             "this secret must be at least 16 bytes in base64; make one with "
             "`echo whsec_$(openssl rand -base64 32)`");
    }
    for (const Tree& event : items(tree["on"])) notice.events.insert(one_of(event, events));
    if (!tree.has("on")) notice.events = {"waiting", "decided", "in_doubt"};
    for (const NoticeSettings& other : settings_.notify) {
      if (other.endpoint.url.origin() == notice.endpoint.url.origin() &&
          other.endpoint.url.target == notice.endpoint.url.target) {
        refuse(tree["url"].place, "this URL is given twice; list all its events under one \"on\"");
      }
    }
    settings_.notify.push_back(std::move(notice));
  }

  UserSettings read_users(const Tree& tree) {
    check_keys(tree,
               {"issuer", "audience", "keys", "ca", "id", "roles", "tenant", "scopes", "lookup"},
               {"issuer", "audience"});
    UserSettings users{.issuer = word(tree["issuer"]),
                       .audience = word(tree["audience"]),
                       .authorities = authorities(tree),
                       .scopes = words(tree["scopes"])};
    if (!tree.has("keys")) {
      url(tree["issuer"]);
    } else if (tree["keys"].scalar.find("://") != std::string::npos) {
      users.keys_url = url(tree["keys"]);
    } else {
      users.keys_file = path(tree["keys"]);
    }
    if (tree.has("id")) users.id = pointer(tree["id"]);
    if (tree.has("roles")) users.roles = pointer(tree["roles"]);
    if (tree.has("tenant")) users.tenant = pointer(tree["tenant"]);
    for (const Tree& scope : tree["scopes"].items) {
      if (!http::is_header_value(scope.scalar) ||
          scope.scalar.find_first_of(" \"\\") != std::string::npos) {
        refuse(scope.place, "a scope is one word of ASCII");
      }
    }
    if (const Tree& lookup = tree["lookup"]; tree.has("lookup")) {
      users.lookup = target(lookup, settings_.upstreams, false, "roles");
      if (!users.lookup->names().empty() || lookup.json().find("{user.id}") == std::string::npos) {
        refuse(lookup.place,
               "a lookup names {{user.id}}, perhaps {{user.tenant}}, and no argument");
      }
      if (lookup.has("roles")) users.lookup_roles = pointer(lookup["roles"]);
    }
    return users;
  }

  std::filesystem::path folder_;
  Settings settings_;
};

}  // namespace
}  // namespace setting

void Secrets::add(const std::string& secret) {
  // Shorter text would also match what is no secret.
  constexpr std::size_t kShortest = 8;
  // The second is the credential after a scheme such as "Bearer".
  for (const std::string& part : {secret, secret.substr(secret.rfind(' ') + 1)}) {
    if (part.size() < kShortest) continue;
    const std::string json = json_text(part);
    std::string escaped = json.substr(1, json.size() - 2);
    spellings_.insert({part, escaped, http::percent_encoded(part)});
    replace_all(escaped, "/", "\\/");
    spellings_.insert(escaped);
  }
}

std::string Secrets::hidden_in(std::string text) const {
  for (const std::string& spelling : spellings_) replace_all(text, spelling, "[secret]");
  return text;
}

Settings Settings::read(const Tree& tree, const std::string& folder) {
  return setting::Reader(folder).read(tree);
}

Settings Settings::load(const std::string& file) {
  try {
    Settings settings = read(Tree::from_yaml(read_file(file, setting::kMaxSettingsSize)),
                             std::filesystem::absolute(file).parent_path());
    settings.file = file;
    return settings;
  } catch (const Mistake& mistake) {
    throw mistake.in(file);
  }
}

}  // namespace writgate::serve
