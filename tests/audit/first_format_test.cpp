// first_format/export.jsonl was written by the released 0.1.0.
#include <sstream>

#include "audit/history.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"

using namespace wg;
using namespace wg::testing;

namespace {

// Verifies it after `edit` has changed the first record whose line holds `part`. The log then
// ends there.
json::Value verified_first_format(std::string_view part = "no such text",
                                  const std::function<void(json::Object&)>& edit = {}) {
  std::string text;
  std::optional<log::VerifierKey> key;
  std::istringstream lines(project_file("tests/audit/first_format/export.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    const json::Value pair = json::parse(line, "the export");
    if (!key) key = log::VerifierKey::parse(pair.at("record").at("log_key").string());
    if (line.find(part) == std::string::npos) {
      text += line + '\n';
      continue;
    }
    json::Value record = pair.at("record");
    edit(record.object());
    text += fmt::format(R"({{"record":{},"evidence":{}}})", json::canonical(record),
                        json::canonical(pair.at("evidence")));
    break;
  }
  const TemporaryFolder folder;
  create_file(folder / "export", text);
  return audit::verify_export(folder / "export", key.value(), {});
}

}  // namespace

TEST_CASE("an export of 0.1.0 verifies, and a decision that a fix would change is counted") {
  const json::Value report = verified_first_format();
  CHECK(finding(report) == "ok");
  // 0.1.0 could not take the timestamp of a date, and so denied one request.
  CHECK(report.at("older_evaluator").at("differ") == 1);
  CHECK(report.at("older_evaluator").at("decisions").integer() > 15);
}

TEST_CASE("an old decision that any evaluator must refuse is a flaw") {
  const auto let_run = [](json::Object& record) {
    record.set("outcome", "execute");
    record.set("state", "running");
    record.set("reasons", json::Array());
  };
  for (const char* part :
       {R"("rule":"above-ceiling")", R"("rule":"renewals")", R"("rule":"large")"}) {
    CHECK_CONTAINS(finding(verified_first_format(part, let_run)), "another answer");
  }
}

TEST_CASE("in a log of 0.1.0 time never goes back") {
  const auto backdate = [](json::Object& record) {
    record.set("time", "2020-01-01T00:00:00.000000Z");
  };
  CHECK_CONTAINS(finding(verified_first_format(R"("rule":"large")", backdate)),
                 "before the last record's");
}
