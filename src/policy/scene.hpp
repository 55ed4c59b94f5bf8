#pragma once

#include <array>
#include <memory>
#include <span>

#include "policy/program.hpp"

namespace wg::policy {

// After a history's name in Inputs::history, for its count of the requests that are done.
inline constexpr const char* kDoneSuffix = ".done";

// One request as a capability's expressions, limits and histories see it.
class Scene {
 public:
  // With `rename`, the resource comes from the capability's template, whatever `inputs` say.
  Scene(const Capability& capability, const Inputs& inputs, bool rename = false);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  [[nodiscard]] cel::Inputs slots() const { return slots_; }

  // The resources of a list each have their own history, and one with writes that have not ended is
  // seen both with and without them. These are the distinct views, and there is at least one.
  [[nodiscard]] std::size_t views() const {
    return rare_ ? std::max<std::size_t>(rare_->views.size(), 1) : 1;
  }
  void show_view(std::size_t view);

  // Adds a demand for each distinct key, with no limit or name, or else returns why it cannot.
  std::optional<std::string> measure(const Meter& meter, bool with_max,
                                     std::vector<Demand>& demands);
  // Adds the whole demand of a limit that makes just one, after those of all the limits before it.
  // False, with nothing added, where `measure` is needed.
  bool measure_quickly(const Limit& limit, const Meter& meter, std::vector<Demand>& demands) const;
  // The request's keys in a history, one for each resource if that matters. None if it cannot tell.
  [[nodiscard]] std::vector<std::string> keys(Same same) const;
  // Its member of Inputs::history, for the resource at `index`.
  [[nodiscard]] std::string name_of(const History& history, std::size_t index) const;

 private:
  // What most requests do without.
  struct Rare {
    json::Value user;
    std::optional<ResourceTemplate::Names> names;
    std::vector<std::string_view> named;  // into `names`, sorted and distinct
    std::vector<json::Value> views;
  };

  Rare& rare();
  void name_resources();
  void split_history();
  [[nodiscard]] std::vector<json::Value> views_of(std::size_t resource) const;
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
  std::span<const std::string_view> resources_;  // empty if the arguments name none
  std::unique_ptr<Rare> rare_;
};

// Makes one of the counts that have the same counter and scope, with their total.
void add_up(std::vector<Count>& counts);

}  // namespace wg::policy
