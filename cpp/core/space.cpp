#include "core/space.hpp"

#include "algebra/dense.hpp"
#include "core/kernel.hpp"

namespace gcsi {
namespace {

constexpr std::size_t kLanes = UnitMap::kLanes;

// Works on whole vectors, so each row spills into the next ones, which then overwrite that.
GCSI_KERNEL void stretch(std::size_t rows, std::span<const UnitMap::Bounds> bounds,
                         ConstMatrix unit, Matrix x) noexcept {
  for (std::size_t row = 0; row < rows; ++row) {
    const double* from = unit[row];
    double* to = x[row];
    for (const UnitMap::Bounds& axes : bounds) {
#pragma omp simd
      for (std::size_t k = 0; k < kLanes; ++k) {
        const double most = axes.upper[k], width = axes.width[k], offset = from[k] * width;
        // The first limit keeps out a fused multiply-add, which would round unlike Axis::value.
        const double value = axes.lower[k] + (offset < width ? offset : width);
        to[k] = value < most ? value : most;
      }
      from += kLanes, to += kLanes;
    }
  }
}

}  // namespace

UnitMap::UnitMap(const Space& space, std::size_t stride)
    : space_(space), stride_(stride), bounds_((space.size() + kLanes - 1) / kLanes) {
  for (std::size_t axis = 0; axis < space.size(); ++axis) {
    Bounds& bounds = bounds_[axis / kLanes];
    bounds.lower[axis % kLanes] = space[axis].lower;
    bounds.width[axis % kLanes] = space[axis].upper - space[axis].lower;
    bounds.upper[axis % kLanes] = space[axis].upper;
  }
}

void UnitMap::operator()(std::span<const double> unit, double* x) const {
  if (unit.empty()) return;
  const std::size_t size = space_.size(), rows = unit.size() / stride_;
  // The last rows have nothing to spill into.
  const std::size_t stretched = rows - std::min(rows, (bounds_.size() * kLanes - 1) / size);
  stretch(stretched, bounds_, {unit.data(), stride_}, {x, size});
  for (std::size_t k = 0; k < size; ++k) {
    const Axis axis = space_[k];
    for (std::size_t row = axis.discrete() || axis.log ? 0 : stretched; row < rows; ++row) {
      x[row * size + k] = axis.value(unit[row * stride_ + k]);
    }
  }
}

}  // namespace gcsi
