#include <unistd.h>

#include <filesystem>

#include "fuzz/targets.hpp"
#include "serve/mcp.hpp"
#include "serve/mcp_server.hpp"

namespace wg::fuzz {
namespace {

namespace serve = writgate::serve;

// Its one write waits for an approval that never comes, so the upstream is never started.
constexpr std::string_view kWaitingPolicy = R"(
policy: p
version: 1
capabilities:
  pay:
    agents: [a]
    roles: [r]
    resource: things/{id}
    args: {properties: {id: {type: integer}, note: {}}, required: [id]}
    rules: [{id: any, allow: true}]
    approval: {roles: [boss]}
)";
constexpr const char* kWaitingSettings = R"(
console: https://console.example.com
upstreams: {none: {command: ["false"]}}
routes: {pay: {call: {upstream: none, tool: pay}}}
)";

struct ScratchFolder {
  ScratchFolder() { promise(::mkdtemp(path.data()) != nullptr, "there is a temporary folder"); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "writgate-fuzz-XXXXXX";
};

writgate::Gate waiting_gate(const std::string& folder) {
  auto gate = writgate::Gate::create(folder + "/gate", R"({"audience": "fuzz"})");
  const writgate::Object key{{"key", writgate::Key::generate(folder + "/a.pem").public_jwk()},
                             {"role", "agent"},
                             {"name", "a"}};
  gate.call(writgate_gate_key_add, key);
  gate.activate_policy(kWaitingPolicy);
  return gate;
}

struct ServedGate {
  ScratchFolder folder;
  writgate::Gate gate = waiting_gate(folder.path);
  serve::Settings settings =
      serve::Settings::read(serve::Tree::from_yaml(kWaitingSettings), folder.path);
  serve::Host host{gate, settings};
  serve::Agent agent{host, "a", folder.path + "/a.pem"};
};

std::vector<std::string> events_in(std::string_view body, std::size_t step) {
  std::vector<std::string> events;
  serve::mcp::EventReader reader;
  for (std::size_t size = 0; size < body.size();) {
    size += step;
    while (const auto data = reader.next(body.substr(0, size))) events.push_back(*data);
  }
  return events;
}

}  // namespace

void mcp_target(std::string_view input) {
  promise(events_in(input, 1) == events_in(input, input.size()), "a stream has one reading");
  promise(serve::mcp::from_header(serve::mcp::to_header(input)) == input, "a header reads back");
  (void)serve::parse_foreign_json(input);

  static auto served = std::make_unique<ServedGate>();
  static const bool closes_first = std::atexit([] { served.reset(); }) == 0;
  promise(closes_first, "the gate is closed before the library's own state ends");
  const writgate::User user("u", {"r"});
  const auto response = serve::mcp::answer(served->host, served->agent, {input, user});
  if (response.message.empty()) return;
  const auto message = serve::parse_json(response.message);
  promise(message && response.message.find('\n') == std::string::npos &&
              (*message)["result"].exists() != (*message)["error"].exists(),
          "an answer is one line of JSON-RPC");
  promise(response.message.find("its operator can see why") == std::string::npos ||
              input.find("its operator") != input.npos,
          "no message makes the gate malfunction");
}

}  // namespace wg::fuzz
