#include "optimize/optimizer.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/watch.hpp"

namespace gcsi {
namespace {

// from_unit, arranged so that continuous axes are mapped with vector instructions. It is no kernel,
// since a fused multiply-add would round differently from Axis::value.
class UnitMap {
 public:
  explicit UnitMap(const Space& space) : space_(space) {
    for (const Axis& axis : space) {
      lower_.push_back(axis.lower);
      upper_.push_back(axis.upper);
    }
  }

  void operator()(std::span<const double> unit, double* x) const {
    const std::size_t columns = space_.size();
    const double *const lower = lower_.data(), *const upper = upper_.data();
    for (std::size_t first = 0; first < unit.size(); first += columns) {
#pragma omp simd
      for (std::size_t k = 0; k < columns; ++k) {
        const double value = lower[k] + unit[first + k] * (upper[k] - lower[k]), most = upper[k];
        x[first + k] = most < value ? most : value;
      }
    }
    for (std::size_t k = 0; k < columns; ++k) {
      const Axis axis = space_[k];
      if (!axis.discrete() && !axis.log) continue;
      for (std::size_t i = k; i < unit.size(); i += columns) x[i] = axis.value(unit[i]);
    }
  }

 private:
  const Space& space_;
  std::vector<double> lower_, upper_;
};

}  // namespace

std::vector<double> advance(Optimizer& optimizer, const Model& objective, const Space& space,
                            std::size_t generations, int threads) {
  if (objective.outputs() != 1 || objective.inputs() != space.size() ||
      optimizer.dimensions() != space.size()) {
    throw std::invalid_argument("the objective needs one output, and one input for each axis");
  }
  const std::size_t rows = optimizer.population();
  const UnitMap to_values(space);
  std::vector<double> x(rows * space.size()), values(rows), history;
  for (std::size_t generation = 0; generation < generations; ++generation) {
    to_values(optimizer.proposal(), x.data());
    objective.evaluate(x.data(), rows, values.data(), threads);
    optimizer.tell(values.data());
    history.push_back(std::ranges::min(optimizer.values()));
    report_progress(static_cast<double>(generation + 1) / static_cast<double>(generations));
  }
  return history;
}

}  // namespace gcsi
