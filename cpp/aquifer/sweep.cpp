#include "aquifer/sweep.hpp"

#include <algorithm>

#include "core/kernel.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace gcsi {
namespace {

using std::size_t;

constexpr size_t kWidth = Cells::kCount;
// The cells that one term covers before the next has its turn.
constexpr size_t kStretch = 2048;

size_t round_up(size_t cells) { return (cells + kWidth - 1) / kWidth * kWidth; }

// Far ahead of a plume the values underflow, which slows some processors a hundredfold.
class FlushUnderflow {
#if defined(__SSE2__) || defined(_M_X64)
 public:
  FlushUnderflow() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushUnderflow() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

// Overwrites `older` with X * newer - q * older, for several fields that lie `apart`.
template <size_t Lanes>
GCSI_INLINE void sweep_lanes(const Cells* __restrict x, size_t cells, size_t up, size_t apart,
                             double q, const double* __restrict newer, double* __restrict older) {
  for (size_t first = 0; first < cells; first += kWidth, x += 9) {
    for (size_t lane = 0; lane < Lanes; ++lane) {
      const double* const west = newer + lane * apart + first - 1;
      const double *const south = west - up, *const north = west + up;
      double* const own = older + lane * apart + first;
#pragma omp simd
      for (size_t i = 0; i < kWidth; ++i) {
        own[i] = (x[0].values[i] * south[i] + x[1].values[i] * south[i + 1] +
                  x[2].values[i] * south[i + 2] + x[3].values[i] * west[i] +
                  x[4].values[i] * west[i + 1]) +
                 (x[5].values[i] * west[i + 2] + x[6].values[i] * north[i] +
                  x[7].values[i] * north[i + 1] + x[8].values[i] * north[i + 2] - q * own[i]);
      }
    }
  }
}

GCSI_KERNEL void sweep_cells(size_t lanes, const Cells* x, size_t cells, size_t up, size_t apart,
                             double q, const double* newer, double* older) noexcept {
  if (lanes == 1) sweep_lanes<1>(x, cells, up, apart, q, newer, older);
  if (lanes == 2) sweep_lanes<2>(x, cells, up, apart, q, newer, older);
  if (lanes == 3) sweep_lanes<3>(x, cells, up, apart, q, newer, older);
}

GCSI_KERNEL double weighted_squares(const Field& weights, const double* values) noexcept {
  const double* const weight = weights.data();
  const size_t size = weights.size();
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (size_t i = 0; i < size; ++i) sum += weight[i] * values[i] * values[i];
  return sum;
}

}  // namespace

Sweep plan_sweep(const Grid& grid, const Transport& transport, double centre, double radius,
                 double q, std::span<const Footprint> probes) {
  std::vector<Cells> matrix(9 * round_up(grid.end()) / kWidth);
  for (size_t cell = grid.first(); cell < grid.end(); ++cell) {
    if (!grid.active(cell)) continue;
    const double scale = -1 / (radius * transport.storage[cell]);
    Cells* const entries = &matrix[cell / kWidth * 9];
    for (int direction = 0; direction < 9; ++direction) {
      entries[direction].values[cell % kWidth] = scale * transport.loss[direction][cell];
    }
    entries[kCentre].values[cell % kWidth] += centre / radius;
  }
  std::vector<Sweep::Tap> taps;
  for (size_t probe = 0; probe < probes.size(); ++probe) {
    for (const auto& [cell, weight] : probes[probe]) taps.push_back({cell, probe, weight});
  }
  std::ranges::stable_sort(taps, {}, &Sweep::Tap::cell);
  return {grid, transport.storage, q, std::move(matrix), probes.size(), std::move(taps)};
}

// A field has a margin at each end, since sweeps are rounded outwards to whole Cells.
Recurrence::Recurrence(const Sweep& sweep, std::span<const Footprint> injections)
    : sweep_(sweep),
      lanes_(injections.size()),
      length_(round_up(sweep.grid.size()) + 2 * kWidth),
      fields_(2 * lanes_ * length_ / kWidth) {
  for (size_t lane = 0; lane < lanes_; ++lane) {
    for (const auto& [cell, share] : injections[lane]) {
      field(0, lane)[cell] = share / sweep.storage[cell];
    }
  }
}

double* Recurrence::field(size_t term, size_t lane) {
  return reinterpret_cast<double*>(fields_.data()) + (term % 2 * lanes_ + lane) * length_ + kWidth;
}

// The terms cross the grid together, each a row behind the one before, so that a grid too large for
// the caches is fetched from memory once for all of them.
void Recurrence::advance(size_t count, double* seen) {
  [[maybe_unused]] const FlushUnderflow flush;
  const Grid& grid = sweep_.grid;
  const size_t begin = grid.first() / kWidth * kWidth, cells = round_up(grid.end()) - begin;
  const size_t lag = cells > 2 * kStretch ? round_up(grid.stride() + 1) : 0;
  const size_t stretch = lag ? kStretch : cells;
  std::fill_n(seen, lanes_ * kMostTerms * sweep_.probes, 0.0);
  size_t tapped[kMostTerms] = {};
  for (size_t front = 0; front < cells + (count - 1) * lag; front += stretch) {
    for (size_t k = 0; k < count; ++k) {
      const auto place = [&](size_t ahead) {
        return begin + std::clamp(ahead, k * lag, k * lag + cells) - k * lag;
      };
      const size_t first = place(front), end = place(front + stretch), term = term_ + k;
      const double* const newer = field(term);
      for (size_t& next = tapped[k]; next < sweep_.taps.size(); ++next) {
        const auto& [cell, probe, weight] = sweep_.taps[next];
        if (cell >= end) break;
        for (size_t lane = 0; lane < lanes_; ++lane) {
          seen[(lane * kMostTerms + k) * sweep_.probes + probe] +=
              weight * newer[lane * length_ + cell];
        }
      }
      // The recurrence starts from F(0) = 2, while the series starts from 1.
      sweep_cells(lanes_, sweep_.matrix.data() + first / kWidth * 9, end - first, grid.stride(),
                  length_, term == 1 ? 2 * sweep_.q : sweep_.q, newer + first,
                  field(term + 1) + first);
    }
  }
  term_ += count;
}

double Recurrence::energy(size_t lane) {
  [[maybe_unused]] const FlushUnderflow flush;
  return weighted_squares(sweep_.storage, field(term_, lane));
}

}  // namespace gcsi
