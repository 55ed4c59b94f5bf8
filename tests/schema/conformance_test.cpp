// The JSON Schema Test Suite for 2020-12.
#include <filesystem>
#include <map>

#include <cstdlib>
#include <fstream>
#include "json/parse.hpp"
#include "schema/schema.hpp"
#include "support/testing.hpp"

namespace wg::schema {
namespace {

using json::Value;

// The keyword to blame, which must be one that docs/schemas.md leaves out.
std::string cause_of(const Problem& problem) {
  REQUIRE(!problem.path.empty());
  const std::string& keyword = problem.path.back();
  const bool unsupported = testing::contains(problem.message, "not a supported") ||
                           testing::contains(problem.message, "must point inside") ||
                           testing::contains(problem.message, "below an inner") ||
                           testing::contains(problem.message, "must name JSON Schema");
  CHECK_MESSAGE(unsupported, problem.pointer(), ": ", problem.message);
  return keyword;
}

bool is_iso_duration(const Value& text) {
  return text == "PT0.5S" || text == "-P1D" || text == "P1Y2D" || text == "PT1H2S";
}

}  // namespace

VECTOR_TEST("every published case with supported keywords passes, and again once written back") {
  const std::string folder = testing::vectors("json-schema-2020-12/tests");
  std::size_t passed = 0;
  std::map<std::string, std::size_t> skipped;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (!file.is_regular_file()) continue;
    const std::string name = file.path().string();
    const Value groups = json::parse(testing::slurp(name), name);
    for (const Value& group : groups.array()) {
      INFO(name, ": ", group.at("description").string());
      std::vector<Problem> problems;
      const auto schema = Schema::compile(group.at("schema"), Mode::standard, problems);
      if (!schema) {
        skipped[cause_of(problems.front())] += group.at("tests").array().size();
        continue;
      }
      const Schema again = Schema::compile(schema->to_json(), Mode::standard, "the copy");
      for (const Value& test : group.at("tests").array()) {
        const std::string& description = test.at("description").string();
        INFO(description);
        // RFC 3339 has a narrower duration than ISO 8601, which libraries write.
        if (name.ends_with("/duration.json") && !test.at("valid").boolean() &&
            is_iso_duration(test.at("data"))) {
          ++skipped["(ISO 8601 durations)"];
          continue;
        }
        const bool annotation = testing::contains(description, "only an annotation by default") &&
                                schema->root().format != nullptr;
        const bool valid = test.at("valid").boolean() && !annotation;
        CHECK(schema->validate(test.at("data")).empty() == valid);
        CHECK(again.validate(test.at("data")).empty() == valid);
        ++(annotation ? skipped["(formats are asserted)"] : passed);
      }
    }
  }
  std::string causes;
  for (const auto& [cause, count] : skipped) causes += fmt::format(" {} {},", cause, count);
  MESSAGE(passed, " cases pass; left out:", causes);
  CHECK(passed >= 1000);
}

// WRITGATE_SCHEMAS names a file that public_schemas.py has written.
TEST_CASE("public schemas load" * doctest::skip(std::getenv("WRITGATE_SCHEMAS") == nullptr)) {
  std::ifstream lines(std::getenv("WRITGATE_SCHEMAS"));
  std::map<std::string, std::pair<int, int>> scores;  // loaded, of so many
  for (std::string line; std::getline(lines, line);) {
    const Value entry = json::parse(line, "a line");
    const std::string& source = entry.at("source").string();
    std::vector<Problem> problems;
    ++scores[source].second;
    if (Schema::compile(entry.at("schema"), Mode::closed, problems)) {
      ++scores[source].first;
    } else {
      fmt::print("{}\t{}\t{}\n", source, problems.front().pointer(), problems.front().message);
    }
  }
  REQUIRE(!scores.empty());
  for (const auto& [source, score] : scores) {
    fmt::print("{}: {} of {} load\n", source, score.first, score.second);
    CHECK(score.first * 10 >= score.second * 9);
  }
}

}  // namespace wg::schema
