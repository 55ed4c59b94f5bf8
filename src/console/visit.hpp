#pragma once

#include "http.hpp"
#include "queue.hpp"
#include "reports.hpp"
#include "verifier.hpp"

namespace writgate::console {

// What the console keeps up to date between visits.
struct Services {
  explicit Services(Gate& gate) : verifier(gate), queue(gate), reports(gate) {}

  Verifier verifier;
  Queue queue;
  Reports reports;
};

// One signed-in person's request for a page, and what they may see.
class Visit {
 public:
  Visit(Gate& gate, Services& shared, const HttpRequest& http, const Node& signed_in, Doc info);

  [[nodiscard]] Doc call(Gate::Call function, const Input& options = {}) const {
    return gate_.call(function, options);
  }
  [[nodiscard]] std::string query(const std::string& name) const;  // without spaces around it

  [[nodiscard]] bool log_fails() const { return Verifier::is_failure(verdict); }

  // Whether any request may belong to a tenant.
  [[nodiscard]] bool has_tenants() const;
  // On a gate with tenants, someone who has none sees nothing.
  [[nodiscard]] bool lacks_tenant() const { return has_tenants() && person.tenant.empty(); }
  // The one tenant that they are kept to, if there is one.
  [[nodiscard]] std::string only_tenant() const;
  [[nodiscard]] bool is_auditor() const;
  [[nodiscard]] bool audits_whole_gate() const { return is_auditor() && only_tenant().empty(); }
  // Whether they may see a request of this tenant, or of none if it is empty.
  [[nodiscard]] bool is_of_tenant(std::string_view tenant) const;

  // What writgate_gate_review gives. One that they may not see is like one that does not exist.
  [[nodiscard]] std::optional<Doc> review(std::string_view name) const;
  // The same for many at once, by their names.
  using Reviews = std::map<std::string, Node, std::less<>>;
  [[nodiscard]] Reviews reviews(const Names& names) const;
  // Of the "request" of each item that has one.
  template <typename Items>
  [[nodiscard]] Reviews reviews_for(const Items& items) const {
    Names names;
    for (const Node& item : items) {
      if (item["request"].exists()) names.emplace(item["request"].text());
    }
    return reviews(names);
  }
  // The requests in doubt that they may see.
  [[nodiscard]] Doc doubts(std::size_t limit) const;

  Services& services;
  const HttpRequest& request;
  const Doc session;  // {"name", "roles", "tenant"?, "csrf"}
  const Person person;
  const Doc about;    // what writgate_gate_info gives
  const Doc verdict;  // the verifier's, as the visit began

 private:
  [[nodiscard]] Doc scope() const;

  Gate& gate_;
  const bool keeps_tenants_apart_ = about["tenants"].is_true();
};

}  // namespace writgate::console
