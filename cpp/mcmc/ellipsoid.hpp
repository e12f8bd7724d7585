// The mean and covariance of points, and the map that whitens them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace gcsi {

// Sums of points and of their products. They lose precision unless the points are centred.
struct Moments {
  explicit Moments(std::size_t dimensions) : sums(dimensions), products(dimensions * dimensions) {}
  Moments(std::size_t dimensions, std::span<const double* const> points);

  Moments operator+(const Moments& other) const { return combined(other, 1); }
  Moments operator-(const Moments& other) const { return combined(other, -1); }

  double count = 0;
  std::vector<double> sums, products;

 private:
  Moments combined(const Moments& other, double sign) const;
};

class Ellipsoid {
 public:
  Ellipsoid() = default;

  // `least_variance` is added to each unknown's own.
  Ellipsoid(const Moments& moments, std::span<const double> least_variance);

  void shift(std::span<const double> offset);

  // Half the logarithm of the covariance's determinant.
  double log_volume() const { return log_volume_; }

  // The Gaussian log likelihood of other points, up to a constant for each.
  double log_likelihood(const Moments& points, std::span<const double> least_variance) const;

  // Returns the squared length of `white`.
  double whiten(const double* x, double* white) const;
  void colour(const double* white, double* x) const;

  void visit(auto& fields) {
    fields.resizable(mean_);
    fields.resizable(factor_);
    fields.resizable(inverse_);
    fields(log_volume_);
  }

 private:
  // The covariance's lower Cholesky factor and its inverse are stored by column.
  std::vector<double> mean_, factor_, inverse_;
  double log_volume_ = 0;
};

}  // namespace gcsi
