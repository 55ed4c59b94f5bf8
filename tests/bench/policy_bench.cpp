// A policy with 1,000 capabilities, beside one with two.
#include "workload.hpp"

namespace wg::bench {
namespace {

// `text` with copies of its last capability, the refund, until it has `count`. Each has its own
// name, schemas and thresholds, so that the loader can share nothing between them.
std::string with_capabilities(std::string text, int count) {
  const std::string refund = text.substr(text.find("  propose_refund:"));
  for (int i = 2; i < count; ++i) {
    std::string copy = refund;
    const auto change = [&](std::string_view from, const std::string& to) {
      require(copy.find(from) != std::string::npos, "the refund policy has changed");
      copy.replace(copy.find(from), from.size(), to);
    };
    change("propose_refund", fmt::format("{}_refund_{}", i % 2 == 0 ? "grant" : "propose", i));
    change("maxLength: 500", fmt::format("maxLength: {}", 500 + i));
    change("country: {type: string", fmt::format("country: {{maxLength: {}, type: string", i));
    change("> 200", fmt::format("> {}", 200 + i));
    text += copy;
  }
  return text;
}

void policy_load_1000(benchmark::State& state) {
  const std::string text = with_capabilities(refund_policy(), 1000);
  while (state.KeepRunning()) {
    require(policy::load(text, "policy")->capabilities.size() == 1000, "capabilities are missing");
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(policy_load_1000)->Unit(benchmark::kMillisecond);

// Finds the capability, admits the request, and runs all seven rules.
void rules_among(benchmark::State& state, int count) {
  constexpr std::size_t kRequests = 1024;
  const auto policy = policy::load(with_capabilities(refund_rules(), count), "rules");
  std::vector<Refund> refunds;
  std::vector<std::optional<policy::User>> users;
  std::vector<policy::Inputs> inputs;
  refunds.reserve(kRequests);
  users.reserve(kRequests);
  for (std::size_t n = 0; n < kRequests; ++n) {
    const Refund& refund = refunds.emplace_back(n, Mix::varied);
    inputs.push_back({refund.claims.at("args"),
                      refund.facts,
                      users.emplace_back(refund.user),
                      "support-agent",
                      refund.claims.at("resource").string(),
                      {}});
  }
  for (std::size_t n = 0; state.KeepRunning(); ++n) {
    const policy::Inputs& input = inputs[n % kRequests];
    require(!policy::admit(*policy, "propose_refund", input.agent, input.user), "not admitted");
    benchmark::DoNotOptimize(policy::assess(*policy->find("propose_refund"), input));
  }
  state.SetItemsProcessed(state.iterations());
}

void rules_among_2(benchmark::State& state) { rules_among(state, 2); }
BENCHMARK(rules_among_2);

void rules_among_1000(benchmark::State& state) { rules_among(state, 1000); }
BENCHMARK(rules_among_1000);

}  // namespace
}  // namespace wg::bench
