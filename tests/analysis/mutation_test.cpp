// No random request may contradict a proof. WRITGATE_MUTATIONS sets how many mutations are made of
// each policy, and tests/analysis/mutations makes thousands.
#include <fmt/format.h>

#include <cstdlib>

#include "analysis/diff.hpp"
#include "json/canonical.hpp"
#include "mutants.hpp"
#include "support/testing.hpp"

namespace wg::testing {
namespace {

constexpr int kRequestsPerProof = 300;

struct Score {
  std::map<std::string, int> verdicts;
  int mutations = 0;
  int settled = 0;  // with a verdict, in under 2 s
  int ran = 0;
  double slowest = 0;
};

std::optional<int> mutations_asked_for() {
  const char* asked = std::getenv("WRITGATE_MUTATIONS");
  return asked != nullptr ? std::optional(std::stoi(asked)) : std::nullopt;
}

void try_mutations(const std::string& file, Score& score) {
  const auto original = policy::load(project_file(file), file);
  Random random(seed());
  for (int left = mutations_asked_for().value_or(10); left > 0;) {
    json::Value content = original->content;
    std::string change = mutate(content, random);
    if (!change.empty() && random() % 4 == 0) change += " and " + mutate(content, random);
    std::shared_ptr<const policy::Policy> before = original;
    std::shared_ptr<const policy::Policy> after;
    if (change.empty() ||
        error_of([&] { after = policy::load(json::canonical(content), file); }) != "no error") {
      continue;
    }
    --left;
    if (random() % 3 == 0) {
      std::swap(before, after);
      change += ", undone";
    }
    const auto start = std::chrono::steady_clock::now();
    const json::Value report = analysis::diff(*before, *after, std::chrono::seconds(4));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const std::string verdict = report.at("verdict").string();
    const bool settled = verdict != "unknown" && taken.count() < 2;
    ++score.mutations;
    ++score.verdicts[verdict];
    score.settled += settled ? 1 : 0;
    score.slowest = std::max(score.slowest, taken.count());
    if (!settled && mutations_asked_for()) {
      fmt::print("{} in {:.1f} s: {} {}\n  {:.300}\n", verdict, taken.count(), file, change,
                 json::canonical(report.at("findings")));
    }
    INFO(file << " " << change << " is " << verdict);
    if (report.at("ok").boolean()) {
      CHECK(find_leniency(*before, *after, random, kRequestsPerProof, score.ran) == "");
    }
    if (verdict == "same") {
      CHECK(find_leniency(*after, *before, random, kRequestsPerProof, score.ran) == "");
    }
  }
}

void report_score(const Score& score) {
  CHECK(score.ran > score.mutations);  // or the requests would have tested nothing
  if (!mutations_asked_for()) return;
  fmt::print("{} mutations, {} with a verdict in under 2 s; the slowest took {:.2f} s\n",
             score.mutations, score.settled, score.slowest);
  for (const auto& [verdict, count] : score.verdicts) fmt::print("  {}: {}\n", verdict, count);
  fmt::print("  {} random requests ran under policies that were proved\n", score.ran);
}

}  // namespace

TEST_CASE("mutations of the examples get verdicts that no request contradicts") {
  Score score;
  for (const char* name : {"refund/policy", "policies/billing", "policies/configuration",
                           "policies/pricing", "policies/users"}) {
    try_mutations(fmt::format("examples/{}.yaml", name), score);
  }
  report_score(score);
  // A few dozen say little of a rate.
  CHECK(score.settled * 100 >= score.mutations * (score.mutations < 1000 ? 80 : 95));
}

TEST_CASE("mutations of awkward expressions get verdicts that no request contradicts") {
  Score score;
  try_mutations("tests/analysis/awkward.yaml", score);
  report_score(score);
}

TEST_CASE("random requests do find a policy that is looser") {
  const std::string text = project_file("examples/policies/billing.yaml");
  const auto before = policy::load(text, "old");
  for (const auto& [from, to] : {std::pair<std::string, std::string>{"max: 50,", "max: 51,"},
                                 {"age_hours > 8760", "age_hours > 8761"},
                                 {"count: 2", "count: 1"},
                                 {"within: 24h", "within: 1h"},
                                 {"max: 3, window: day", "max: 3, window: 1m"}}) {
    const auto after =
        policy::load(std::string(text).replace(text.find(from), from.size(), to), "new");
    Random random(1);
    int ran = 0;
    std::string found;
    for (int round = 0; round < 100 && found.empty(); ++round) {
      found = find_leniency(*before, *after, random, kRequestsPerProof, ran);
    }
    const std::string mutation(to);  // a lambda, as in the macro, cannot capture a binding
    CHECK_MESSAGE(!found.empty(), mutation);
  }
}

}  // namespace wg::testing
