#include "import.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "../serve/bytes.hpp"
#include "../serve/mcp_upstream.hpp"
#include "../serve/text.hpp"
#include "draft.hpp"

namespace writgate::importer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDocumentSize = std::size_t{64} << 20;

template <typename... Args>
[[noreturn]] void stop(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(WRITGATE_INVALID, fmt::format(format, std::forward<Args>(args)...));
}

// Keeps which operations there are, and which of --only's patterns matched one.
class Chooser {
 public:
  explicit Chooser(const std::vector<std::string>& patterns)
      : patterns_(patterns), unmatched_(patterns.begin(), patterns.end()) {}

  bool operator()(const std::string& name) {
    offered_.push_back(name);
    bool chosen = patterns_.empty();
    for (const std::string& pattern : patterns_) {
      if (::fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      unmatched_.erase(pattern);
      chosen = true;
    }
    return chosen;
  }

  void check() const {
    if (unmatched_.empty()) return;
    const std::string& first = *unmatched_.begin();
    stop("there is no operation {}{}", serve::inert_text(first),
         serve::suggestion(first, {offered_.begin(), offered_.end()}));
  }

 private:
  const std::vector<std::string>& patterns_;
  std::set<std::string> unmatched_;
  std::vector<std::string> offered_;
};

// An MCP client starts `serve` with a PATH of its own.
std::string whole_path_of(const std::string& program) {
  if (program.find('/') != program.npos) return fs::absolute(program).lexically_normal();
  const char* variable = std::getenv("PATH");
  std::string_view folders = variable != nullptr ? variable : "";
  for (std::size_t end = 0; end != folders.npos; folders.remove_prefix(end + 1)) {
    end = folders.find(':');
    const fs::path path = fs::absolute(fs::path(folders.substr(0, end)) / program);
    if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return path;
  }
  stop("there is no program {}; an OpenAPI file's name ends in .yaml, .yml or .json",
       serve::inert_text(program));
}

Tree endpoint_for(const char* key, const std::string& url, const Options& options) {
  Tree upstream;
  upstream.set(key, Tree::of(url));
  if (options.token_variable.empty()) return upstream;
  Tree token;
  token.set("env", Tree::of(options.token_variable)).set("prefix", Tree::of("Bearer "));
  return upstream.set("headers", Tree().set("Authorization", token));
}

Tree command_for(const Options& options) {
  Tree words;
  for (const std::string& word : options.source) {
    words.add(Tree::of(words.items.empty() ? whole_path_of(word) : word));
  }
  Tree upstream;
  upstream.set("command", words).set("folder", Tree::of(fs::current_path().string()));
  Tree variables;
  for (const std::string& name : options.variables) {
    variables.set(name, Tree().set("env", Tree::of(name)));
  }
  return options.variables.empty() ? upstream : upstream.set("env", variables);
}

serve::Settings settings_with(const std::string& name, const Tree& upstream) {
  try {
    return serve::Settings::read(Tree().set("upstreams", Tree().set(name, upstream)), "");
  } catch (const serve::Mistake& mistake) {
    stop("the upstream cannot be used: {}", mistake.what());
  }
}

std::vector<Tree> tools_of(const std::string& name, const Tree& upstream) {
  const serve::Settings settings = settings_with(name, upstream);
  try {
    return serve::mcp::ServerUpstream(name, settings.upstreams.at(name), settings.secrets).tools();
  } catch (const std::exception& problem) {
    stop("the MCP server did not list its tools: {}", settings.secrets.hidden_in(problem.what()));
  }
}

Source read_file(const std::string& file, const std::string& name, const Choice& is_chosen) {
  const std::string text = serve::read_file(file, kMaxDocumentSize);
  try {
    // The YAML library refuses JSON's escapes for characters such as emoji.
    const auto json = text.find("\\ud") != text.npos || text.find("\\uD") != text.npos
                          ? serve::parse_foreign_json(text)
                          : std::nullopt;
    return read_openapi(json ? Tree::from_json(*json) : Tree::from_yaml(text), name, is_chosen);
  } catch (const serve::Mistake& mistake) {
    throw mistake.in(file);
  }
}

void write_file(const fs::path& path, const std::string& text) {
  std::ofstream file(path);
  if (!(file << text << std::flush)) throw Error(WRITGATE_STORE, "cannot write " + path.string());
}

void add_key(Gate& gate, const fs::path& file, Doc options) {
  options.set_json("/key", Key::generate(file.string()).public_jwk().json());
  gate.call(writgate_gate_key_add, options);
}

void write_folder(const fs::path& folder, const std::string& name, const Draft& draft,
                  const Tree& upstream, const Options& options) {
  Tree settings;
  settings.set("gate", Tree::of("gate")).set("listen", Tree::of("127.0.0.1:8080"));
  settings.set("agents", Tree().set(options.agent, Tree().set("key", Tree::of("agent.pem"))));
  settings.set("upstreams", Tree().set(name, upstream)).set("routes", draft.routes);
  write_file(folder / "serve.yaml",
             "# For `writgate serve`. Paths are from this file.\n" + settings.yaml());

  std::string policy = "# To decide next:\n";
  for (const std::string& point : draft.summary.to_decide) {
    std::string_view rest = point;
    for (const char* start = "# - "; !rest.empty(); start = "#   ") {
      const std::size_t end = rest.size() <= 96 ? rest.size() : rest.rfind(' ', 96);
      policy += fmt::format("{}{}\n", start, rest.substr(0, end));
      rest = end < rest.size() ? rest.substr(end + 1) : "";
    }
  }
  policy +=
      "# Then raise the version, and run `writgate policy activate policy.yaml --gate gate`.\n";
  policy += draft.policy.yaml();
  write_file(folder / "policy.yaml", policy);

  Gate gate = Gate::create((folder / "gate").string(), Doc().set("/audience", name).json());
  add_key(gate, folder / "agent.pem",
          std::move(Doc().set("/role", "agent").set("/name", options.agent)));
  Doc approver;
  approver.set("/role", "approver").set("/name", kApproverRole);
  approver.set_json("/roles", serve::json_list({std::string(kApproverRole)}));
  add_key(gate, folder / "approver.pem", std::move(approver));
  gate.activate_policy(policy, R"({"file": "policy.yaml"})");
}

}  // namespace

Summary import(const Options& options) {
  const fs::path folder = (fs::absolute(options.folder) / "").lexically_normal().parent_path();
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    stop("{} is there already; name a new folder with --out", serve::inert_text(options.folder));
  }
  std::set<std::string> none;
  const std::string name =
      fresh_name(options.name.empty() ? folder.filename().string() : options.name, none);
  const std::string& first = options.source.at(0);
  const std::string ending = http::lower_case(fs::path(first).extension().string());
  const bool is_url = first.find("://") != first.npos;
  const bool is_file = !is_url && (ending == ".yaml" || ending == ".yml" || ending == ".json");
  const bool is_command = !is_url && !is_file;
  if (!is_command && options.source.size() > 1) stop("give one file or one URL");
  if (!is_file && !options.url.empty()) stop("--url goes with an OpenAPI file");
  if (is_command ? !options.token_variable.empty() : !options.variables.empty()) {
    stop("a command takes --env, and a URL or an OpenAPI file --token-env");
  }

  Chooser chooser(options.only);
  Source source;
  Tree upstream;
  if (is_file) {
    source = read_file(first, name, std::ref(chooser));
    const std::string& url = options.url.empty() ? source.url : options.url;
    if (url.find("://") == url.npos) stop("{} does not say where the API is; give --url", first);
    upstream = endpoint_for("url", url, options);
    settings_with(name, upstream);
    source.notes.push_back(
        options.token_variable.empty()
            ? "If the API needs a credential, add it to the upstream's \"headers\"."
            : "Give the upstream's token no more rights than these operations need.");
  } else {
    upstream = is_url ? endpoint_for("mcp", first, options) : command_for(options);
    source = read_tools(tools_of(name, upstream), name, std::ref(chooser));
  }
  chooser.check();
  source.notes.emplace_back(
      "Whoever can read approver.pem can approve, and whoever can write this folder can change the "
      "policy. Keep both from an agent that can read files or run commands.");
  source.notes.emplace_back("For clients over HTTP, add \"users\" to serve.yaml.");

  const Draft draft = draft_policy(source, name, options);
  if (draft.routes.items.empty()) {
    const auto& skipped = draft.summary.skipped;
    stop("there is no operation to import{}",
         skipped.empty() ? "" : fmt::format("; {}: {}", skipped[0].first, skipped[0].second));
  }
  // Made apart and then moved, so that a failure leaves nothing.
  const fs::path scratch =
      (fs::exists(folder) ? folder : folder.parent_path()) / (".import-" + serve::random_id());
  try {
    fs::create_directories(scratch);
    write_folder(scratch, name, draft, upstream, options);
    if (!fs::exists(folder)) {
      fs::rename(scratch, folder);
    } else {  // it may be a shell's working folder, so it stays
      for (const char* made : {"gate", "agent.pem", "approver.pem", "policy.yaml", "serve.yaml"}) {
        fs::rename(scratch / made, folder / made);
      }
      fs::remove(scratch);
    }
  } catch (const std::exception&) {
    std::error_code unused;
    fs::remove_all(scratch, unused);
    throw;
  }
  return draft.summary;
}

}  // namespace writgate::importer
