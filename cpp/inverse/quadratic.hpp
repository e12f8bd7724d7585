// A cost as a quadratic in a step: gradient . step + step . hessian . step / 2.
#pragma once

#include <span>
#include <vector>

#include "algebra/dense.hpp"
#include "inverse/likelihood.hpp"

namespace gcsi {

class Quadratic {
 public:
  // From the readings' parabolas, and the predictions' change with each unknown.
  Quadratic(std::span<const double* const> columns, const Parabolas& parabolas);

  std::size_t size() const { return size_; }
  // Only the upper triangle is kept.
  Matrix hessian() { return {entries_.data(), size_ + 1}; }
  double& gradient(std::size_t index) { return hessian()[index][size_]; }

  // Adds curvature * (distance + step[index])^2 / 2.
  void pull(std::size_t index, double curvature, double distance);

  // The best step within the bounds, which hold zero, by an active set. Returns the cost's change.
  double minimize(std::span<const double> lower, std::span<const double> upper,
                  std::vector<double>& step);

 private:
  std::size_t size_;
  std::vector<double> entries_;  // The hessian, with the gradient as one more column.
};

}  // namespace gcsi
