#include "mcmc/ellipsoid.hpp"

#include <algorithm>
#include <cmath>

#include "core/kernel.hpp"

namespace gcsi {
namespace {

// Four points at a time, to load and store each product a quarter as often.
GCSI_KERNEL void accumulate(const double* const* points, std::size_t count, std::size_t d,
                            double* __restrict sums, double* __restrict products) noexcept {
  std::size_t next = 0;
  for (; next + 4 <= count; next += 4) {
    const double *a = points[next], *b = points[next + 1];
    const double *c = points[next + 2], *e = points[next + 3];
    for (std::size_t i = 0; i < d; ++i) {
      sums[i] += a[i] + b[i] + c[i] + e[i];
      for (std::size_t j = 0; j < d; ++j) {
        products[i * d + j] += a[i] * a[j] + b[i] * b[j] + c[i] * c[j] + e[i] * e[j];
      }
    }
  }
  for (; next < count; ++next) {
    const double* const a = points[next];
    for (std::size_t i = 0; i < d; ++i) {
      sums[i] += a[i];
      for (std::size_t j = 0; j < d; ++j) products[i * d + j] += a[i] * a[j];
    }
  }
}

// result += columns × (vector - origin), where a null origin is zero.
GCSI_KERNEL void add_product(const double* columns, const double* vector, const double* origin,
                             std::size_t d, double* __restrict result) noexcept {
  const auto at = [&](std::size_t j) { return origin ? vector[j] - origin[j] : vector[j]; };
  std::size_t j = 0;
  for (; j + 4 <= d; j += 4, columns += 4 * d) {
    const double a = at(j), b = at(j + 1), c = at(j + 2), e = at(j + 3);
    for (std::size_t i = j; i < d; ++i) {
      result[i] +=
          a * columns[i] + b * columns[d + i] + c * columns[2 * d + i] + e * columns[3 * d + i];
    }
  }
  for (; j < d; ++j, columns += d) {
    for (std::size_t i = j; i < d; ++i) result[i] += at(j) * columns[i];
  }
}

}  // namespace

Moments::Moments(std::size_t dimensions, std::span<const double* const> points)
    : Moments(dimensions) {
  count = static_cast<double>(points.size());
  accumulate(points.data(), points.size(), dimensions, sums.data(), products.data());
}

Moments Moments::combined(const Moments& other, double sign) const {
  Moments result = *this;
  result.count += sign * other.count;
  for (std::size_t i = 0; i < sums.size(); ++i) result.sums[i] += sign * other.sums[i];
  for (std::size_t i = 0; i < products.size(); ++i) result.products[i] += sign * other.products[i];
  return result;
}

Ellipsoid::Ellipsoid(const Moments& moments, std::span<const double> least_variance)
    : mean_(moments.sums), factor_(moments.products.size()), inverse_(factor_.size()) {
  const std::size_t d = mean_.size();
  for (double& sum : mean_) sum /= moments.count;
  for (std::size_t j = 0; j < d; ++j) {
    double* const column = &factor_[j * d];
    for (std::size_t i = j; i < d; ++i) {
      column[i] = moments.products[j * d + i] / moments.count - mean_[i] * mean_[j];
    }
    for (std::size_t k = 0; k < j; ++k) {
      const double weight = factor_[k * d + j];
      for (std::size_t i = j; i < d; ++i) column[i] -= weight * factor_[k * d + i];
    }
    // Rounding must not decide the width of points that lie in a plane.
    const double rounding = 1e-13 * moments.products[j * d + j] / moments.count;
    column[j] = std::sqrt(std::max(column[j], 0.0) + rounding + least_variance[j]);
    for (std::size_t i = j + 1; i < d; ++i) column[i] /= column[j];
    log_volume_ += std::log(column[j]);
  }
  for (std::size_t j = 0; j < d; ++j) {
    double* const column = &inverse_[j * d];
    column[j] = 1;
    for (std::size_t k = j; k < d; ++k) {
      const double solved = column[k] /= factor_[k * d + k];
      for (std::size_t i = k + 1; i < d; ++i) column[i] -= solved * factor_[k * d + i];
    }
  }
}

void Ellipsoid::shift(std::span<const double> offset) {
  for (std::size_t i = 0; i < mean_.size(); ++i) mean_[i] += offset[i];
}

double Ellipsoid::log_likelihood(const Moments& points,
                                 std::span<const double> least_variance) const {
  const std::size_t d = mean_.size();
  std::vector<double> scatter(d), white(d);
  double squares = 0;  // The trace of L⁻ᵀ L⁻¹ S, for the scatter S about our mean.
  for (std::size_t j = 0; j < d; ++j) {
    for (std::size_t i = 0; i < d; ++i) {
      scatter[i] = points.products[j * d + i] - points.sums[i] * mean_[j] -
                   mean_[i] * (points.sums[j] - points.count * mean_[j]);
    }
    scatter[j] += points.count * least_variance[j];
    std::ranges::fill(white, 0);
    add_product(inverse_.data(), scatter.data(), nullptr, d, white.data());
    for (std::size_t i = j; i < d; ++i) squares += inverse_[j * d + i] * white[i];
  }
  return -points.count * log_volume_ - std::abs(squares) / 2;
}

double Ellipsoid::whiten(const double* x, double* white) const {
  const std::size_t d = mean_.size();
  std::fill_n(white, d, 0.0);
  add_product(inverse_.data(), x, mean_.data(), d, white);
  double squares = 0;
  for (std::size_t i = 0; i < d; ++i) squares += white[i] * white[i];
  return squares;
}

void Ellipsoid::colour(const double* white, double* x) const {
  std::ranges::copy(mean_, x);
  add_product(factor_.data(), white, nullptr, mean_.size(), x);
}

}  // namespace gcsi
