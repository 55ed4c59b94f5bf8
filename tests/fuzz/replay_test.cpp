#include <filesystem>

#include "fuzz/targets.hpp"
#include "support/testing.hpp"

namespace wg::fuzz {

TEST_CASE("every kept input, and every beginning of one, keeps its parser's promises") {
  const std::pair<std::string, void (*)(std::string_view)> targets[] = {
      {"cel", cel_target},
      {"checkpoint", checkpoint_target},
      {"envelope", envelope_target},
      {"writ", writ_target},
      {"json", json_target},
      {"policy", policy_target},
      {"schema", schema_target},
      {"export", export_target},
      {"http", http_target},
      {"token", token_target},
      {"settings", settings_target},
      {"openapi", openapi_target},
      {"mcp", mcp_target}};
  for (const auto& target : targets) {
    const std::string folder = WRITGATE_SOURCE_DIR "/tests/fuzz/inputs/" + target.first;
    CHECK_FALSE(std::filesystem::is_empty(folder));
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const std::string input = testing::slurp(file.path());
      for (std::size_t cut = 0; cut <= input.size(); cut += 1 + input.size() / 48) {
        INFO(file.path().string(), " without its last ", cut, " bytes");
        CHECK_NOTHROW(target.second(input.substr(0, input.size() - cut)));
      }
    }
  }
}

}  // namespace wg::fuzz
