#include "meter.hpp"
#include "show.hpp"
#include "verb.hpp"

namespace writgate::cli {
namespace {

int run_store_migrate(Call& call) {
  const Doc options = call.options({"--to"});
  const std::string folder = call.folder();
  if (!call.confirm("Move the gate, and close its SQLite store for good?")) return kNo;
  const Doc answer = [&] {
    Meter meter("Copying the log");
    return Doc::from(writgate_store_migrate, folder.data(), folder.size(), options.json().data(),
                     options.json().size(), Meter::show, &meter);
  }();
  return call.print(answer, [&] {
    fmt::print("Moved {} records to {}\n", shown(answer["size"]), shown(answer["store"]));
    print_field("root", shown(answer["root"]));
    print_field("old store", shown(answer["replaced"]));
    fmt::print(
        "Restart the gate's hosts: the old store refuses every call. Delete it once\n"
        "`writgate log verify` passes, since no later erasure reaches its evidence.\n");
  });
}

}  // namespace

Verbs migrate_verbs() {
  return {
      {"store migrate",
       "Move a live gate from SQLite to PostgreSQL",
       {{"--to", "URL", "An empty database or schema, as postgresql://...", Parameter::required},
        {"--yes", "", "Do not ask first, even at a terminal"}},
       "The log, every id and every limit stay as they are. Hosts go on during the copy, and must\n"
       "be restarted after it. If it is cut short, run it again with the same URL.",
       run_store_migrate},
  };
}

}  // namespace writgate::cli
