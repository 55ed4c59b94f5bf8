#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "amounts.hpp"
#include "background.hpp"

namespace writgate::console {

using Names = std::set<std::string, std::less<>>;

struct Person {
  explicit Person(const Node& session);

  std::string name;
  Names roles;
  std::string tenant;  // a name, "*" for all, or empty
};

// Who must approve a request, and who has. It sorts an inbox and spares a wasted touch; the gate
// alone says who may see a request and whose vote counts.
class Approvals {
 public:
  explicit Approvals(const Node& request);

  [[nodiscard]] bool is_complete() const;
  // They hold a role that it asks for, or it asks them to confirm.
  [[nodiscard]] bool concerns(const Person& person) const;
  [[nodiscard]] bool may_vote(const Person& person) const;
  [[nodiscard]] bool has_approved(const Person& person) const {
    return given_.contains(person.name);
  }
  // Their approval would add to what it lacks.
  [[nodiscard]] bool waits_for(const Person& person) const;

 private:
  struct Requirement {
    Names roles;  // empty when the user must confirm
    bool is_met = false;
  };
  [[nodiscard]] bool names(const Requirement& requirement, const Person& person) const;
  [[nodiscard]] bool counts(const Requirement& requirement, const Person& person) const;

  std::string user_;
  Names given_;
  std::vector<Requirement> requirements_;
};

using Charges = std::map<std::string, Figure, std::less<>>;  // by the counter of a limit

// Enough of a request that waits to count, filter and sort it.
struct Waiting {
  explicit Waiting(const Node& request);

  std::string name;
  std::string tenant;
  std::string time;
  std::string deadline;
  std::string words;  // those that a filter looks in, in lower case
  Figure amount;
  Approvals approvals;
  Charges charges;
};

// Every request that waits for approval. Listing thousands takes seconds, so this lists them once
// and then follows the log. Safe in any thread.
class Queue {
 public:
  using Requests = std::vector<std::shared_ptr<const Waiting>>;

  explicit Queue(Gate& gate);
  // Those that have not lapsed by the time `now`, in no order.
  Requests waiting(std::string_view now);

 private:
  void catch_up();
  void list_all();
  void look_at(const std::string& name);

  Gate& gate_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Waiting>, std::less<>> requests_;
  std::uint64_t next_ = 0;  // the first record that is not taken in; 0 to list them all again
  Background background_;
};

// What the approved requests will add to each limit when they run.
Charges approved_charges(const Queue::Requests& requests);

}  // namespace writgate::console
