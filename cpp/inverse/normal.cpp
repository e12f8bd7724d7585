#include "inverse/normal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gcsi::normal {
namespace {

constexpr double kFarTail = -30;
constexpr double kLogRootTwoPi = 0.9189385332046728;

double cdf(double z) { return std::erfc(-z * (std::numbers::sqrt2 / 2)) / 2; }
double density(double z) { return std::exp(log_density(z)); }

// Abramowitz and Stegun's 26.2.23, good to 4.5e-4, then one step of fourth order.
double quantile(double chance) {
  if (chance > 0.5) return -quantile(std::max(1 - chance, 1e-17));
  const double t = std::sqrt(-2 * std::log(chance));
  const double z = (2.515517 + t * (0.802853 + t * 0.010328)) /
                       (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
                   t;
  const double step = (chance - cdf(z)) / density(z);
  return z + step * (1 + step * (z / 2 + step * (2 * z * z + 1) / 6));
}

}  // namespace

double log_density(double z) { return -z * z / 2 - kLogRootTwoPi; }

double log_cdf(double z) {
  if (z > kFarTail) return std::log(cdf(z));
  const double small = 1 / (z * z);
  return log_density(z) - std::log(-z) + std::log1p(small * (small * (3 - 15 * small) - 1));
}

Moments truncated_moments(double lower, double upper) {
  if (lower + upper > 0) {
    const Moments mirrored = truncated_moments(-upper, -lower);
    return {-mirrored.mean, mirrored.variance};
  }
  const double width = upper - lower;
  if (upper < kFarTail) {
    const double reach = std::min(-1 / upper, width / 2);
    return {upper - reach, std::min(reach * reach, width * width / 12)};
  }
  lower = std::max(lower, 2 * kFarTail);
  const double mass = cdf(upper) - cdf(lower);
  const double at_lower = density(lower) / mass, at_upper = density(upper) / mass;
  const double mean = at_lower - at_upper;
  return {mean, 1 + lower * at_lower - upper * at_upper - mean * mean};
}

Draw truncated_quantile(double lower, double upper, double uniform) {
  // Small probabilities keep their digits only in the lower tail.
  if (lower + upper > 0) {
    const Draw mirrored = truncated_quantile(-upper, -lower, 1 - uniform);
    return {-mirrored.value, mirrored.log_density};
  }
  if (upper < kFarTail) {
    const double mass = -std::expm1(upper * (upper - lower));
    const double log_tail = std::log1p((uniform - 1) * mass);
    return {upper - log_tail / upper, log_tail + std::log(-upper / mass)};
  }
  const double below = cdf(lower), mass = cdf(upper) - below;
  const double value = std::clamp(quantile(below + uniform * mass), lower, upper);
  return {value, log_density(value) - std::log(mass)};
}

}  // namespace gcsi::normal
