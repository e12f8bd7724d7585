// Draws all the rates at once, close to their posterior given the other unknowns.
//
// The readings, the bounds and the non-detects are each replaced by a normal factor; the rates are
// then drawn one after another from that normal, cut to their bounds (Geweke, Hajivassiliou and
// Keane). A draw's weight, the true posterior over the density it was drawn from, corrects the
// approximation exactly, and its mean is the evidence with the rates integrated out.
#pragma once

#include <map>
#include <mutex>

#include "core/random.hpp"
#include "inverse/problem.hpp"

namespace gcsi {

// exp(shift * s - precision * s^2 / 2), for a prediction or a rate s.
struct NormalFactor {
  double precision = 0, shift = 0;
};

struct Approximation {
  Pattern active;
  std::vector<std::size_t> rates;  // The active suspects' solved rates.
  std::vector<NormalFactor> readings, bounds;
  std::vector<double> mode;  // The best fit with these suspects.
  double log_evidence = 0;   // Roughly, and at the mode only.
};

// The normal distribution of the rates at one value of the searched unknowns.
class Conditional {
 public:
  // The responses must outlive this.
  Conditional(const Problem& problem, const Approximation& approximation, const double* responses,
              const std::vector<double>& x);

  const Approximation& approximation() const { return *approximation_; }

  // Sets `x` to the inputs that `uniforms` (one for each input) stand for; returns the log weight.
  double draw(const std::vector<double>& uniforms, std::vector<double>& x) const;

  // The mean and covariance of the normal, for fitting the factors; false if it has none.
  bool moments(std::vector<double>& mean, std::vector<double>& covariance) const;
  // The predictions with the solved rates at zero.
  const std::vector<double>& baseline() const { return baseline_; }

 private:
  const Problem* problem_;
  const Approximation* approximation_;
  const double* responses_;
  std::vector<double> x_, baseline_;
  std::vector<double> factor_;  // Cholesky's rows of [hessian, gradient]; empty if infeasible.
  double prior_cost_;
};

// Fits the factors once for each pattern of suspects that is asked for, at its best fit near
// `reference`, the best fit with all of them, whose whitened predictions are `predicted`.
class RateProposal {
 public:
  RateProposal(std::shared_ptr<const Problem> problem, std::vector<double> reference,
               std::vector<double> predicted);

  const Problem& problem() const { return *problem_; }
  const Approximation& approximation(const Pattern& active) const;

  // Moves x as far as the best fit moves between two patterns. False if that leaves the bounds.
  bool shift(std::vector<double>& x, const Pattern& from, const Pattern& to) const;

  // The log evidence for a pattern at x's searched unknowns, from a number of draws.
  double log_evidence(const std::vector<double>& x, const Pattern& active, std::size_t draws,
                      Random& random) const;

 private:
  double log_mean_weight(const Conditional& conditional, std::size_t draws, Random& random) const;
  Approximation fit(const Pattern& active) const;

  std::shared_ptr<const Problem> problem_;
  std::vector<double> reference_, predicted_;
  mutable std::mutex mutex_;
  mutable std::map<Pattern, Approximation> fitted_;
};

}  // namespace gcsi
