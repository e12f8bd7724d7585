// The standard normal distribution, whole and truncated, accurate far into its tails.
#pragma once

namespace gcsi::normal {

double log_density(double z);
double log_cdf(double z);

struct Moments {
  double mean, variance;
};
// Of the distribution cut to [lower, upper]; either may be infinite.
Moments truncated_moments(double lower, double upper);

struct Draw {
  double value, log_density;
};
// The quantile at `uniform` of the distribution cut to the finite [lower, upper]. Beyond 30
// standard deviations it is that of the exponential limit, with that limit's own density.
Draw truncated_quantile(double lower, double upper, double uniform);

}  // namespace gcsi::normal
