#pragma once

#include "admin/translation.hpp"

// Makes counts, holds and duplicates last through a change of policy.
//
// A counter that is new, returns or counts something else is made again from the log, under rows
// that nothing reads until the change is recorded. Open and recent writes take on the names that
// the new policy gives them, beside their old ones. All of that is logged, and does no harm if the
// change is then given up. Requests go on meanwhile, but for a short freeze at the end.
namespace wg::admin {

class CarryOver {
 public:
  // `after` is null for the active policy.
  CarryOver(Ledger& ledger, std::shared_ptr<const policy::Policy> after, Occasion occasion);

  // What could not be carried over. It changes nothing.
  [[nodiscard]] Gaps find_gaps();

  // Carries everything over, and then calls `record` in a commit that no request came before
  // uncarried. `record` appends the change, with these generations, or throws.
  using Recorder =
      std::function<void(Writer&, const std::vector<records::Generation>&, const Gaps&)>;
  void run(const Recorder& record);

 private:
  struct Pass;

  void scan_ended(Pass& pass, bool to_the_end);
  void scan_page(const View& view, Pass& pass, std::vector<records::EndedRequest>& ended) const;
  void carry_open(Pass& pass);
  void carry_one(Writer& writer, const Tag& name, Pass& pass) const;
  std::optional<records::EndedRequest> translate_ended(const View& view, const Tag& name,
                                                       const records::Record& ending,
                                                       Gaps& gaps) const;
  void write(const std::function<void(Writer&)>& work);

  Ledger& ledger_;
  const Occasion occasion_;
  ledger::Control control_;  // that the change starts from
  std::unique_ptr<Translation> translation_;
  std::string freeze_;  // its owner, once there is one
};

}  // namespace wg::admin
