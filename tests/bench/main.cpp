// Google Benchmark's command line, or `--workload COUNT` to print the peers' requests.
#include "json/canonical.hpp"
#include "policy/program.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

// One JSON object a line: "claims", "facts", "user", and the "answer" of the rules alone.
void print_workload(std::uint64_t count) {
  const auto policy = policy::load(refund_rules(), "rules");
  for (std::uint64_t n = 0; n < count; ++n) {
    const Refund refund(n, Mix::varied);
    const policy::Assessment rules =
        policy::assess(*policy->find("propose_refund"), {refund.claims.at("args"),
                                                         refund.facts,
                                                         refund.user,
                                                         "support-agent",
                                                         refund.claims.at("resource").string(),
                                                         {}});
    const auto any = [&](policy::Answer wanted) {
      return std::any_of(rules.matches.begin(), rules.matches.end(),
                         [&](const policy::Rule* rule) { return rule->answer == wanted; });
    };
    require(rules.errors.empty(), "a rule failed");
    const char* answer = any(policy::Answer::deny)       ? "deny"
                         : any(policy::Answer::approval) ? "approval"
                         : any(policy::Answer::allow)    ? "allow"
                                                         : "deny";
    std::puts(json::canonical(json::Object{{"answer", answer},
                                           {"claims", refund.claims},
                                           {"facts", refund.facts},
                                           {"user", refund.user_json()}})
                  .c_str());
  }
}

}  // namespace
}  // namespace wg::bench

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "--workload") {
    wg::bench::print_workload(std::stoull(argv[2]));
    return 0;
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
