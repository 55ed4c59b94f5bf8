#pragma once

#include <array>
#include <set>

#include "audit/walk.hpp"
#include "records/logged_request.hpp"

// What an erasure cannot tell to be the person's, or not to be.
namespace wg::audit {

// How a request that names no subject is tied to one, the closest tie first.
enum class Tie { own, resource, mention, user, no_tenant, none };

// What a subject's own requests say of them. A request that was refused before its facts were
// loaded names no subject, and neither does one of a capability that has none.
class SubjectTraces {
 public:
  SubjectTraces(ledger::Ledger& ledger, const std::string& tenant, const std::string& subject,
                std::uint64_t end, ArchiveFiles& files);

  // `own` is a refusal of one of the subject's requests, or on a resource that no other subject
  // has.
  [[nodiscard]] Tie tie_of(const ledger::View& view, const records::Record& decision,
                           const records::LoggedRequest& logged);

 private:
  void learn(const records::Record& decision, const records::LoggedRequest& logged);
  bool is_shared(const ledger::View& view, std::string_view resource);

  const crypto::Secret& secret_;
  const std::string& tenant_;
  const std::string& subject_;
  const Tag label_;
  std::set<Tag> requests_;
  std::set<std::string> users_;
  std::set<std::string> claims_;
  // By label: whether another subject has it too, once that was looked up.
  std::map<std::string, std::optional<bool>, std::less<>> resources_;
};

// The records that were left, with the commands that erase them.
class Leftovers {
 public:
  void add(Tie tie, std::uint64_t index);
  [[nodiscard]] std::uint64_t count() const;
  // [{"why", "count", "records", "command"}]
  [[nodiscard]] json::Array to_json(std::string_view tenant) const;

 private:
  struct Group {
    std::uint64_t count = 0;
    std::vector<std::uint64_t> first;
  };
  std::map<Tie, Group> groups_;
};

// The request of a Decision or an Entered that still has its evidence.
std::optional<records::LoggedRequest> request_in(const records::Record& record);

}  // namespace wg::audit
