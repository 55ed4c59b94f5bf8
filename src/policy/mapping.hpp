#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "policy/yaml.hpp"

namespace wg::policy {

using Words = std::vector<std::string_view>;

inline bool is_among(std::string_view word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// "; did you mean ...?", or else all the choices.
std::string hint(std::string_view word, const Words& known);

// Whether `node` is of that kind. If not, reports that `what` must be.
bool expect(Source& source, const Node& node, json::Kind kind, std::string_view what);

// Whether `node` names a policy, capability, agent, role, rule or limit. If not, reports why.
bool expect_name(Source& source, const Node& node, std::string_view what);

// Reads a mapping whose keys are known in advance. Each fault is reported to the source, and the
// reading goes on as if the key were absent, so that one run finds them all.
class Mapping {
 public:
  // `what` is for messages, such as "a rule". Missing keys are reported at `label`, if given.
  Mapping(Source& source, const Node& node, std::string_view what, const Words& keys,
          const Node* label = nullptr);

  [[nodiscard]] bool has(std::string_view key) const { return node_.find(key) != nullptr; }
  // Whether the key is there, or an unknown one that was taken for a misspelling of it.
  [[nodiscard]] bool meant(std::string_view key) const;
  void require(const Words& keys) const;
  // Reports at the key or, without it, at the mapping.
  void error(std::string_view key, std::string message) const;

  // Each is null or empty when the key is absent or its value is wrong.
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] const Node* find(std::string_view key, json::Kind kind) const;
  [[nodiscard]] std::string text(std::string_view key, std::size_t max_bytes) const;
  [[nodiscard]] std::string name(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key, std::int64_t least,
                                                    std::int64_t most) const;
  [[nodiscard]] std::optional<Duration> duration(std::string_view key, Duration least) const;
  // The index of the value among `words`.
  [[nodiscard]] std::optional<std::size_t> choice(std::string_view key, const Words& words) const;
  [[nodiscard]] std::vector<const Node*> list(std::string_view key, std::size_t most) const;
  // A list of texts, none of them twice.
  [[nodiscard]] std::vector<const Node*> texts(std::string_view key, std::size_t most) const;
  [[nodiscard]] std::vector<std::string> names(std::string_view key, std::size_t most) const;
  // Names in order, of which there must be at least one if the key is there.
  [[nodiscard]] std::vector<std::string> sorted_names(std::string_view key, std::size_t most) const;

 private:
  Source& source_;
  const Node& node_;
  std::string_view what_;
  std::size_t offset_;
  Words unknown_;
};

}  // namespace wg::policy
