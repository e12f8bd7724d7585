#include "mcmc/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gcsi {

Tuning::Tuning(std::size_t dimensions) : dimensions_(dimensions), distance_(kKinds * dimensions) {}

std::size_t Tuning::pick_crossover(Random& random) const {
  const double u = random.uniform();
  return std::size_t{u > crossover_share_[0]} + (u > crossover_share_[0] + crossover_share_[1]);
}

void Tuning::steer(std::size_t kind, bool accepted) {
  constexpr double kTargetAcceptance = 0.23, kGain = 0.03;
  const double largest = kind == kFitted ? 1 : 4;
  const double factor = 1 + kGain * (accepted - kTargetAcceptance);
  scale_[kind] = std::clamp(scale_[kind] * factor, 1e-6, largest);
}

void Tuning::score(std::size_t kind, bool accepted, const double* x, const double* y) {
  ++tries_[kind];
  if (!accepted) return;
  double* const distance = &distance_[kind * dimensions_];
  for (std::size_t i = 0; i < dimensions_; ++i) distance[i] += (y[i] - x[i]) * (y[i] - x[i]);
}

void Tuning::reweigh(bool fitted_available) {
  // Each unknown has one vote, however far it moves, so the slow ones are not neglected.
  std::array<double, kKinds> merit;
  merit.fill(1e-9);
  for (std::size_t i = 0; i < dimensions_; ++i) {
    std::array<double, kKinds> mean;
    for (std::size_t kind = 0; kind < kKinds; ++kind) {
      mean[kind] = distance_[kind * dimensions_ + i] / (tries_[kind] + 1);
    }
    const double total = std::accumulate(mean.begin(), mean.end(), 0.0);
    if (total == 0) continue;
    for (std::size_t kind = 0; kind < kKinds; ++kind) merit[kind] += mean[kind] / total;
  }
  constexpr double kLeastShare = 0.05;
  const double differential = merit[0] + merit[1] + merit[2];
  double expected = 0;
  for (std::size_t kind = 0; kind < kCrossovers; ++kind) {
    crossover_share_[kind] = kLeastShare + (1 - 3 * kLeastShare) * merit[kind] / differential;
    expected += crossover_share_[kind] * merit[kind];
  }
  const double share = merit[kFitted] / (merit[kFitted] + expected);
  fitted_share_ = fitted_available ? std::clamp(share, kLeastShare, 0.8) : 0;
  for (double& count : tries_) count *= 0.7;
  for (double& sum : distance_) sum *= 0.7;
}

std::vector<std::size_t> replace_outliers(const std::vector<double>& mean_log_density,
                                          std::size_t dimensions, bool settled) {
  const std::size_t chains = mean_log_density.size();
  std::vector<std::size_t> source(chains);
  std::iota(source.begin(), source.end(), 0);
  std::vector<std::size_t> best_first = source;
  std::ranges::stable_sort(best_first, std::greater{},
                           [&](std::size_t chain) { return mean_log_density[chain]; });
  const auto ranked = [&](std::size_t rank) { return mean_log_density[best_first[rank]]; };

  // A mode this much lower holds little mass unless it is over e² times wider in every direction.
  double limit = ranked(0) - (15 + 2 * static_cast<double>(dimensions));
  if (!settled) {
    const double upper_quartile = ranked(chains / 4), lower_quartile = ranked(chains * 3 / 4);
    limit = std::min(lower_quartile - 2 * (upper_quartile - lower_quartile), limit);
  }
  std::size_t sound = 1;
  while (sound < chains && !(ranked(sound) < limit)) ++sound;
  for (std::size_t rank = sound; rank < chains; ++rank) {
    source[best_first[rank]] = best_first[rank % sound];
  }
  return source;
}

}  // namespace gcsi
