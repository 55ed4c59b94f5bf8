// A host that writes exactly once: `credits_host GATE DATABASE <ENVELOPE` prints the agent's reply.
// It serves the capability `credit` of policy.yaml. The credit and its marker share a transaction.
// To see a crash settled, set CRASH to before-commit or after-commit, and then send it again.
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <iterator>

#include "markers.hpp"

namespace {

using writgate::Answer;
using writgate::Outcome;

void crash_if_asked(std::string_view place) {
  const char* asked = std::getenv("CRASH");
  if (asked != nullptr && asked == place && std::raise(SIGKILL) != 0) std::abort();
}

class Host {
 public:
  Host(const char* gate, const char* database)
      : gate_(writgate::Gate::open(gate)), database_(database) {
    database_.query(R"(create table if not exists credits (
                         id integer primary key, account integer, amount integer, note text))");
  }

  // Goes through the steps, and once more if a marker has settled what was in the way.
  Outcome submit(const std::string& envelope, const writgate::User& user) {
    std::optional<Outcome> outcome = try_once(envelope, user);
    if (!outcome || settle_doubt(*outcome)) outcome = try_once(envelope, user);
    if (!outcome) throw std::runtime_error("nothing was written; send the request again");
    return *outcome;
  }

 private:
  // The business write. It gives the result for the agent.
  writgate::Object credit(const writgate::Value& args) {
    const auto row =
        database_.query("insert into credits (account, amount, note) values (?, ?, ?) returning id",
                        {args["account"].json(), args["amount"].json(), args["note"].string()});
    return {{"credit", std::stoll(row.at(0).value())}};
  }

  // Gives nothing if the attempt was taken back, and the request can be decided again.
  std::optional<Outcome> try_once(const std::string& envelope, const writgate::User& user) {
    const auto [request, final] = gate_.verify(envelope, user);
    if (!request) return final;
    if (request->capability() != "credit") return gate_.refuse(*request, "That is not offered.");
    const std::string_view facts = "{}";
    const Answer decision = Answer::from(writgate_gate_decide_marked, gate_.get(), request->get(),
                                         facts.data(), facts.size());
    if (!decision.ok()) return Outcome(decision);

    const std::string name = request->name();
    const std::int64_t marker = decision["marker"].integer();
    bool fails_for_good = false;
    try {
      database_.query("begin immediate");
      const writgate::Object result = credit(decision["args"]);
      if (database_.mark(name, marker, result.json())) {
        crash_if_asked("before-commit");
        database_.query("commit");
        crash_if_asked("after-commit");
        return gate_.complete(name, writgate::State::done, result);
      }
    } catch (const SqlError& error) {
      std::cerr << "credits: " << error.what() << '\n';
      fails_for_good = error.broke_constraint;  // a lock or a full disk may be gone next time
    }
    database_.roll_back();
    writgate::Object report = database_.fence(name, marker);
    if (fails_for_good) report.set("failure", writgate::Object{{"error", "It broke a rule."}});
    const Outcome settled = settle(report);
    return settled.state() ? std::optional(settled) : std::nullopt;
  }

  // Whether the outcome named a write in doubt, which has now been settled.
  bool settle_doubt(const Outcome& outcome) {
    std::string doubt;
    if (outcome.kind() == Outcome::Kind::in_doubt) doubt = outcome.request();
    for (const Outcome::Reason& reason : outcome.reasons()) {
      if (reason.code == "held_by_doubt") doubt = outcome.held().value().by;
    }
    if (doubt.empty()) return false;
    const Answer attempt = gate_.call(writgate_gate_to_fence, writgate::Object{{"request", doubt}});
    // Only the database that a write went to can say whether it happened.
    if (!attempt.find("marker") || attempt["capability"].string() != "credit") return false;
    settle(database_.fence(doubt, attempt["marker"].integer()));
    return true;
  }

  Outcome settle(const writgate::Input& report) {
    return Outcome(
        Answer::from(writgate_gate_settle, gate_.get(), report.data(), report.size(), nullptr));
  }

  writgate::Gate gate_;
  Database database_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: credits_host GATE DATABASE <ENVELOPE");
  const std::string envelope(std::istreambuf_iterator<char>(std::cin), {});
  const writgate::User user("u-1842", {"support"});  // a real host has this from its own sign-in
  std::cout << Host(argv[1], argv[2]).submit(envelope, user).json() << '\n';
  return 0;
} catch (const std::exception& error) {
  // The gate has been told nothing that is not certain, so the same envelope is safe to send again.
  std::cerr << "credits: " << error.what() << '\n';
  return 2;
}
