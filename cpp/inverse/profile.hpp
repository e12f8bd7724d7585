// The best rates for given values of the other unknowns.
#pragma once

#include "inverse/problem.hpp"

namespace gcsi {

// A first guess of the solved rates in x: bounded least squares, with weights from the readings.
void guess_rates(const Problem& problem, const double* responses, std::vector<double>& x);

// Improves the solved rates in x by up to `steps` bounded Newton steps, and returns the cost.
double improve_rates(const Problem& problem, const double* responses, std::vector<double>& x,
                     int steps);

// The cost as a function of the searched unknowns alone, which leaves a swarm a few dimensions.
class Profile final : public Model {
 public:
  explicit Profile(std::shared_ptr<const Problem> problem) : problem_(std::move(problem)) {}
  std::size_t inputs() const override { return problem_->searched().size(); }
  std::size_t outputs() const override { return 1; }
  void evaluate(const double* x, std::size_t rows, double* y, int threads) const override;

 private:
  std::shared_ptr<const Problem> problem_;
};

}  // namespace gcsi
