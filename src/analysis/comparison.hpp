#pragma once

#include "analysis/model.hpp"

namespace wg::analysis {

// Two versions of a capability, each deciding the same open request.
class Comparison {
 public:
  Comparison(Purpose purpose, Version before, Version after, Deadline deadline);

  Term looser;   // the new version treats the request more leniently
  Term tighter;  // the old one does

  Theory& theory() { return model_.theory; }
  // Checks each solution against the real functions, a few times over. Empty if it is too hard.
  std::optional<bool> can_hold(const Terms& assumed);
  // The simplest that it finds: one request alone, then one that ends a series, and then one on
  // top of given counts.
  std::optional<Confirmed> find_example();

 private:
  std::optional<Confirmed> try_for(Term size, const std::optional<Series>& series);
  [[nodiscard]] std::vector<Series> likely_series(const Confirmed& counted) const;
  [[nodiscard]] bool rests_on_a_rewrite(const Confirmed& counted) const;

  Version before_;
  Version after_;
  Model model_;
  std::chrono::milliseconds patience_;
};

}  // namespace wg::analysis
