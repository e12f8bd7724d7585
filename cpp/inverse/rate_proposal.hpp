// The approximation that each pattern of suspects draws its rates from.
#pragma once

#include <mutex>
#include <unordered_map>

#include "core/random.hpp"
#include "inverse/conditional.hpp"

namespace gcsi {

// Fits the factors for each pattern that is asked for, at its best fit near `reference`, the best
// fit with all suspects, whose whitened predictions are `predicted`. They depend on the pattern
// alone, so forgetting them changes no result.
class RateProposal {
 public:
  RateProposal(std::shared_ptr<const Problem> problem, std::vector<double> reference,
               std::vector<double> predicted);

  const Problem& problem() const { return *problem_; }
  SharedApproximation approximation(const Pattern& active) const;

  // Moves x as far as the best fit moves between two patterns. False if that leaves the bounds.
  bool shift(std::vector<double>& x, const Approximation& from, const Approximation& to) const;

  // The log evidence for a pattern at x's searched unknowns, from a number of draws.
  double log_evidence(const std::vector<double>& x, const Pattern& active, std::size_t draws,
                      Random& random) const;

 private:
  SharedApproximation fit(const Pattern& active) const;
  double log_mean_weight(const Conditional& conditional, std::size_t draws, Random& random) const;

  std::shared_ptr<const Problem> problem_;
  std::vector<double> reference_, predicted_;
  std::vector<NormalFactor> readings_;  // Those of non-detects are flat.

  mutable std::mutex mutex_;
  mutable std::unordered_map<Pattern, SharedApproximation> known_;
};

}  // namespace gcsi
