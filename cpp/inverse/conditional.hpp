// Draws all the rates at once, close to their posterior given the other unknowns.
//
// The readings, the bounds and the non-detects are each replaced by a normal factor; the rates are
// then drawn one after another from that normal, cut to their bounds (Geweke, Hajivassiliou and
// Keane). A draw's weight, the true posterior over the density it was drawn from, corrects the
// approximation exactly, and its mean is the evidence with the rates integrated out.
#pragma once

#include "inverse/problem.hpp"

namespace gcsi {

// exp(shift * s - precision * s^2 / 2), for a prediction or a rate s.
struct NormalFactor {
  double precision = 0, shift = 0;
};

struct Approximation {
  Pattern active;
  std::vector<std::size_t> rates;  // The active suspects' solved rates, drawn last first.
  std::vector<NormalFactor> readings, bounds;
  std::vector<double> mode;  // The best fit with these suspects.
  double log_evidence = 0;   // Roughly, and at the mode only.
};

using SharedApproximation = std::shared_ptr<const Approximation>;

// The normal distribution of the rates at one value of the searched unknowns.
class Conditional {
 public:
  // The responses must outlive this.
  Conditional(const Problem& problem, SharedApproximation approximation, const double* responses,
              const std::vector<double>& x);

  const SharedApproximation& approximation() const { return approximation_; }

  // Sets `x` to the inputs that `uniforms` (one for each input) stand for; returns the log weight.
  double draw(const std::vector<double>& uniforms, std::vector<double>& x) const;

  // The mean and covariance of the normal, for fitting the factors; false if it has none.
  bool moments(std::vector<double>& mean, std::vector<double>& covariance) const;
  // The predictions with the solved rates at zero.
  const std::vector<double>& baseline() const { return baseline_; }

 private:
  const Problem* problem_;
  SharedApproximation approximation_;
  const double* responses_;
  std::vector<double> x_, baseline_;
  std::vector<double> factor_;  // Cholesky's rows of [hessian, gradient]; empty if infeasible.
  double prior_cost_;
};

}  // namespace gcsi
