#pragma once

#include <array>
#include <span>

#include "policy/program.hpp"

namespace wg::policy {

// One request as a capability's expressions, limits and histories see it.
class Scene {
 public:
  // With `rename`, the resource comes from the capability's template, whatever `inputs` say.
  Scene(const Capability& capability, const Inputs& inputs, bool rename = false);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  [[nodiscard]] cel::Inputs slots() const { return slots_; }

  // The resources of a list each have their own history. These are the distinct ones, and there is
  // at least one.
  [[nodiscard]] std::size_t views() const { return std::max<std::size_t>(views_.size(), 1); }
  void show_view(std::size_t view);

  // Adds a demand for each distinct key, with no limit or name, or else returns why it cannot.
  std::optional<std::string> measure(const Meter& meter, bool with_max,
                                     std::vector<Demand>& demands);
  // The request's keys in a history, one for each resource if that matters. None if it cannot tell.
  [[nodiscard]] std::vector<std::string> keys(Same same) const;
  // Whether the history has a count for each resource of a list.
  [[nodiscard]] bool is_split(const History& history) const {
    return history.same.resource && program_.resource.list;
  }

 private:
  void name_resources();
  void split_history();
  std::optional<std::string> measure_each(const Meter& meter, bool with_max,
                                          std::vector<Demand>& demands);
  std::optional<std::string> measure_on(const Meter& meter, bool with_max,
                                        std::span<const std::string_view> resources,
                                        std::vector<Demand>& demands);
  std::optional<std::string> append_scope(const Meter& meter, std::string_view resource,
                                          std::string& scope) const;

  const Program& program_;
  const Inputs& inputs_;
  std::array<cel::Input, kSlotCount> slots_;
  json::Value user_;
  std::optional<ResourceTemplate::Names> names_;
  std::vector<std::string_view> named_;          // into `names_`, sorted and distinct
  std::span<const std::string_view> resources_;  // empty if the arguments name none
  std::vector<json::Value> views_;
};

// Makes one of the counts that have the same counter and scope, with their total.
void add_up(std::vector<Count>& counts);

}  // namespace wg::policy
