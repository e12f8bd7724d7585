// The box that is searched or sampled, and its map to the unit cube.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace gcsi {

// One unknown. A uniform unit coordinate makes it uniform, uniform in its logarithm, or equally
// likely at each of lower, lower + step, ...; it is never both discrete and logarithmic.
struct Axis {
  double lower = 0, upper = 1;
  double step = 0;  // Zero if continuous.
  bool log = false;

  bool discrete() const { return step > 0; }

  // The slack keeps an upper bound that rounding puts just short of the last level.
  double levels() const { return std::floor((upper - lower) / step + 1e-9) + 1; }

  double value(double unit) const {
    if (discrete()) {
      const double count = levels();
      return std::min(lower + step * std::clamp(std::floor(unit * count), 0.0, count - 1), upper);
    }
    const double x = log ? lower * std::pow(upper / lower, unit) : lower + unit * (upper - lower);
    return std::clamp(x, lower, upper);
  }

  // A level maps to the middle of its share of the unit interval.
  double unit(double x) const {
    if (discrete()) return (std::round((x - lower) / step) + 0.5) / levels();
    return log ? std::log(x / lower) / std::log(upper / lower) : (x - lower) / (upper - lower);
  }
};

using Space = std::vector<Axis>;

// Both arrays are (rows, space.size()), and may be the same one.
inline void from_unit(const Space& space, const double* unit, std::size_t rows, double* x) {
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Axis& axis : space) *x++ = axis.value(*unit++);
  }
}

// from_unit for whole generations, with the continuous axes mapped by vector instructions.
class UnitMap {
 public:
  // Rows of unit coordinates are `stride` apart.
  UnitMap(const Space& space, std::size_t stride);
  explicit UnitMap(const Space& space) : UnitMap(space, space.size()) {}

  // `unit` is (rows, stride) and x is (rows, space.size()). They must not overlap.
  void operator()(std::span<const double> unit, double* x) const;

  // The bounds of so many axes in a row.
  static constexpr std::size_t kLanes = 4;
  struct alignas(kLanes * sizeof(double)) Bounds {
    double lower[kLanes], width[kLanes], upper[kLanes];
  };

 private:
  Space space_;
  std::size_t stride_;
  std::vector<Bounds> bounds_;
};

}  // namespace gcsi
