#include "mcmc/moves.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/model.hpp"

namespace gcsi {
namespace {

using Rows = std::array<const double*, 6>;

Rows distinct_rows(Points pool, std::size_t count, Random& random) {
  Rows rows{};
  for (auto next = rows.begin(); next != rows.begin() + count;) {
    *next = pool[random.below(pool.count)];
    if (std::find(rows.begin(), next, *next) == next) ++next;
  }
  return rows;
}

double sign(Random& random) { return random.bits() >> 63 ? 1 : -1; }

}  // namespace

Moves::Moves(const Space& space) : dimensions_(space.size()) {
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    if (space[axis].discrete()) {
      discrete_.push_back({axis, space[axis].levels()});
    } else {
      continuous_.push_back(axis);
    }
  }
}

void Moves::differential(const double* x, Points pool, double crossover, double scale,
                         Random& random, double* y) const {
  const std::size_t pairs = 1 + random.below(std::min<std::size_t>(3, pool.count / 2));
  const Rows rows = distinct_rows(pool, 2 * pairs, random);
  for (std::size_t i = 0; i < dimensions_; ++i) y[i] = rows[0][i] - rows[1][i];
  for (std::size_t pair = 1; pair < pairs; ++pair) {
    const double *const to = rows[2 * pair], *const from = rows[2 * pair + 1];
    for (std::size_t i = 0; i < dimensions_; ++i) y[i] += to[i] - from[i];
  }
  std::size_t moved = dimensions_;
  if (crossover < 1) {
    const std::size_t certain = random.below(dimensions_);
    moved = 0;
    for (std::size_t i = 0; i < dimensions_; ++i) {
      const bool chosen = (random.uniform() < crossover) | (i == certain);
      moved += chosen;
      y[i] *= chosen;
    }
  }
  // One jitter for all unknowns: one for each would throw the jump off a thin, oblique ridge.
  const double jitter = 0.9 + 0.2 * random.uniform();
  const double rate = scale * jitter * 2.38 / std::sqrt(static_cast<double>(2 * pairs * moved));
  for (std::size_t i = 0; i < dimensions_; ++i) y[i] = x[i] + rate * y[i];
  fold(y);
  // x is at the middle of its level, so this rounds the jump itself, alike in both directions.
  snap(y);
}

void Moves::leap(const double* x, Points pool, Random& random, double* y) const {
  const Rows rows = distinct_rows(pool, 2, random);
  for (std::size_t i = 0; i < dimensions_; ++i) y[i] = x[i] + (rows[0][i] - rows[1][i]);
  fold(y);
  snap(y);
}

double Moves::snooker(const double* x, Points pool, Random& random, double* y) const {
  const Rows rows = distinct_rows(pool, 3, random);
  const double* const anchor = rows[0];
  double length_squared = 0, projection = 0;
  for (const std::size_t i : continuous_) {
    length_squared += (x[i] - anchor[i]) * (x[i] - anchor[i]);
    projection += (x[i] - anchor[i]) * (rows[1][i] - rows[2][i]);
  }
  std::copy_n(x, dimensions_, y);
  if (length_squared == 0) return -kInfinity;
  const double stretch = (1.2 + random.uniform()) * projection / length_squared;
  for (const std::size_t i : continuous_) y[i] += stretch * (x[i] - anchor[i]);
  return static_cast<double>(continuous_.size() - 1) * std::log(std::abs(1 + stretch));
}

void Moves::explore(const double* x, Random& random, double* y) const {
  std::copy_n(x, dimensions_, y);
  const std::size_t axis = random.below(dimensions_);
  if (random.uniform() < 0.5) {
    y[axis] = random.uniform();
    while (random.uniform() < 0.5) {
      const std::size_t another = random.below(dimensions_);
      y[another] = random.uniform();
    }
  } else if (axis < continuous_.size()) {
    const double size = std::pow(1e-8, random.uniform());
    y[continuous_[axis]] += sign(random) * size;
  } else {
    nudge(random, y);
  }
  snap(y);
}

void Moves::nudge(Random& random, double* y) const {
  do {
    const auto [axis, levels] = discrete_[random.below(discrete_.size())];
    y[axis] += sign(random) / levels;
  } while (discrete_.size() > 1 && random.uniform() < 0.4);
  snap(y);
}

// Reflection would be wrong: it changes a jump's direction, and the way back is then less likely.
void Moves::fold(double* y) const {
  for (std::size_t i = 0; i < dimensions_; ++i) {
    if (y[i] < 0 || y[i] > 1) y[i] -= std::floor(y[i]);
  }
}

void Moves::snap(double* y) const {
  for (const auto [axis, levels] : discrete_) {
    y[axis] = (std::floor(y[axis] * levels) + 0.5) / levels;
  }
}

void Moves::blur(Random& random, double* y) const {
  for (const auto [axis, levels] : discrete_) y[axis] += (random.uniform() - 0.5) / levels;
}

}  // namespace gcsi
