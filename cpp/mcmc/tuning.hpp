// What DREAM learns during burn-in: how often to make each kind of jump, and how far.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "core/random.hpp"

namespace gcsi {

class Tuning {
 public:
  // Kinds 0, 1 and 2 are differential jumps with crossover 1/3, 2/3 and 1.
  static constexpr std::size_t kCrossovers = 3, kFitted = 3, kKinds = 4;

  explicit Tuning(std::size_t dimensions);

  double fitted_share() const { return fitted_share_; }
  std::size_t pick_crossover(Random& random) const;
  double scale(std::size_t kind) const { return scale_[kind]; }

  // Steers a kind's scale towards a useful rate of acceptance.
  void steer(std::size_t kind, bool accepted);

  // Notes a proposal, and the jump from `x` to `y` if it was accepted.
  void score(std::size_t kind, bool accepted, const double* x, const double* y);

  // Shares the proposals out by each kind's normalised jump distance, and discounts the scores.
  void reweigh(bool fitted_available);

  void visit(auto& fields) { fields(fitted_share_, crossover_share_, scale_, tries_, distance_); }

 private:
  std::size_t dimensions_;
  double fitted_share_ = 0;
  std::array<double, kCrossovers> crossover_share_{1.0 / 3, 1.0 / 3, 1.0 / 3};
  std::array<double, kKinds> scale_{1, 1, 1, 0.5}, tries_{};
  std::vector<double> distance_;  // Squared jumps, (kind, dimension).
};

// For each chain, itself, or the chain whose state should replace its own because its mean log
// density is far too low. Until `settled`, only stragglers behind the pack are replaced: the chain
// that leads early need not be climbing the highest peak.
std::vector<std::size_t> replace_outliers(const std::vector<double>& mean_log_density,
                                          std::size_t dimensions, bool settled);

}  // namespace gcsi
