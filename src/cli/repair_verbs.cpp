#include <sstream>

#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int run_clock_mend(Call& call) {
  const Doc answer =
      call.gate().call(writgate_gate_clock_mend,
                       call.options({"--dry-run", "--reset-counts", "--rename-resources"}));
  return call.print(answer, [&] {
    const std::string from = shown_time(answer["from"]);
    const std::string to = shown_time(answer["to"]);
    if (answer["mended"].is_true())
      return fmt::print("The gate's time was {}, and is {}\n", from, to);
    fmt::print("Nothing was changed. The gate's time is {}, and its clock's {}\n", from, to);
  });
}

int run_store_enter(Call& call) {
  const std::string file = call.text("FILE");
  std::istringstream lines(read_text(file));
  Doc report;
  report.set_json("/writes", "[]");
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find_first_not_of(" \t\r\xef\xbb\xbf") == std::string::npos) continue;
    try {
      report.set_json("/writes/-",
                      call.gate().call(writgate_gate_store_enter, Doc::parse(line)).json());
    } catch (const Error& error) {
      throw Error(error.status(),
                  fmt::format("{}, line {}: {}. The lines before it are entered, and entering them "
                              "again is harmless",
                              file, number, error.what()));
    }
  }
  return call.print(report, [&] {
    for (const Node& write : report["writes"]) {
      fmt::print("{} {}\n", write["entered"].is_true() ? "Entered" : "Already known:",
                 shown(write["request"]));
    }
  });
}

int run_store_trust(Call& call) {
  Doc options;
  options.set_json("/durable", call.has("--withdraw") ? "false" : "true");
  const Doc answer = call.gate().call(writgate_gate_store_trust, options);
  return call.print(answer, [&] {
    fmt::print("{}\n", answer["durable"].is_true()
                           ? "The gate now writes to this server even with fsync off."
                           : "Hosts that start from now on refuse a server with fsync off.");
  });
}

int run_store_upgrade(Call& call) {
  const Doc options = call.options({"--store"});
  const std::string folder = call.folder();
  const Doc answer = Doc::from(writgate_store_upgrade, folder.data(), folder.size(),
                               options.json().data(), options.json().size());
  return call.print(answer, [&] {
    fmt::print("The store has format {}, and {} records\n", shown(answer["format"]),
               shown(answer["size"]));
  });
}

}  // namespace

Verbs repair_verbs() {
  return {
      {"clock mend",
       "Set the gate's time back, after a clock had jumped ahead",
       {{"--dry-run", "", "Only show the two times"},
        {"--reset-counts", "", "Go on where the log cannot tell what a limit has counted"},
        {"--rename-resources", "", "Go on where a recent write's evidence is gone"}},
       "Set the clock right first. What happened at a later time counts as having happened now.",
       run_clock_mend},
      {"store enter",
       "After a restore, enter writes that ran and were lost",
       {{"FILE", "", "One JSON object a line, or - for standard input", Parameter::required}},
       "Each makes its id used, and counts against limits. A line is such as:\n"
       R"({"agent": "support-agent", "id": "call-7", "capability": "refund", "args": {...},)"
       "\n"
       R"( "facts": {...}, "user": {"id": "u-1", "roles": []}, "time": "2027-01-31T09:30:00Z"})",
       run_store_enter},
      {"store trust",
       "State that a server with fsync off is durable by other means",
       {{"--withdraw", "", "Take that back"}},
       "Only for a service whose makers say so. The statement is logged.",
       run_store_trust},
      {"store upgrade",
       "Bring a store of an earlier version to this version's format",
       {{"--store", "URL", "The same store, as the owner of its tables (default: gate.json's)"}},
       "Hosts of the earlier version fail from then on. If it is cut short, run it again.\n"
       "A SQLite store upgrades itself when it is opened.",
       run_store_upgrade},
  };
}

}  // namespace writgate::cli
