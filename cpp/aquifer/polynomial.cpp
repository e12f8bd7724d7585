// Step responses as a Faber series in A = -loss / storage, on an ellipse around A's spectrum.
//
// The ellipse touches the origin and has half-axes a (real) and b. With r = (a + b) / 2,
// q = (a - b) / (a + b) and X = (A + a) / r, its polynomials obey F(k+1) = X F(k) - q F(k-1), and
// the weight of F(k) in exp(tA) is the chance that a walker who steps up at rate r and down at rate
// qr stands on k at time t. So the series has about tb + 6 sqrt(ta) terms, and one set of sweeps
// serves every time.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "algebra/dense.hpp"
#include "aquifer/propagator.hpp"
#include "core/kernel.hpp"
#include "core/parallel.hpp"
#include "core/watch.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace gcsi {
namespace {

using std::size_t;

constexpr size_t kLanes = 3;       // Injections that share one pass over the matrix.
constexpr size_t kTermBlock = 16;  // Terms between two checks.
constexpr double kMostGrowth =
    50;  // No term exceeds twice the first if the ellipse is wide enough.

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

struct Ellipse {
  double a, b;
  double r() const { return (a + b) / 2; }
  double q() const { return (a - b) / (a + b); }
  // The walker gets further than this with a chance below 1e-10.
  double reach(double time) const { return std::ceil(time * b + 6.3 * std::sqrt(time * a) + 9); }
};

// Adds the step's weight on each term: the time that the walker is expected to spend there.
void add_weights(const Ellipse& ellipse, const Step& step, std::vector<double>& chance,
                 Matrix column) {
  const double up = step.lag * ellipse.r(), q = ellipse.q();
  if (up < 1e-12) {
    column[0][0] += step.height * std::max(step.lag, 0.0);
    return;
  }
  // Miller's recurrence, downwards from an arbitrary small value, then normalised.
  const auto last = static_cast<size_t>(ellipse.reach(step.lag));
  chance.assign(last + 2, 0);
  chance[last] = 1e-100;
  const double inverse_up = 1 / up;
  size_t first = last;
  for (; first > 0 && chance[first] > 1e-120; --first) {
    chance[first - 1] =
        static_cast<double>(first) * inverse_up * chance[first] + q * chance[first + 1];
  }
  double above = 0, mirrored = 0;  // The chance of -k is q^k times that of k.
  for (size_t k = last; k > 0; --k) {
    above += chance[k];
    mirrored = q * (mirrored + chance[k]);
  }
  const double scale = step.height / (ellipse.r() * (chance[0] + above + mirrored));
  double stay = 0;
  above = 0;
  for (size_t k = last + 1; k-- > 0;) {
    stay = above + q * stay;
    column[k][0] += scale * stay;
    above += chance[k];
  }
}

struct Sweep {
  const double* matrix[9];
  size_t first, end, stride, size;
};

// Overwrites `older` with X * newer - q * older, for several vectors that lie end to end.
template <size_t Lanes>
GCSI_INLINE void sweep_lanes(const Sweep& sweep, double q, const double* newer, double* older) {
  const auto& [x, first, end, stride, size] = sweep;
  const double *x0 = x[0], *x1 = x[1], *x2 = x[2], *x3 = x[3], *x4 = x[4], *x5 = x[5], *x6 = x[6],
               *x7 = x[7], *x8 = x[8];
  const size_t count = end, up = stride, apart = size;
#pragma omp simd
  for (size_t i = first; i < count; ++i) {
    const double sw = x0[i], s = x1[i], se = x2[i], w = x3[i], c = x4[i], e = x5[i], nw = x6[i],
                 n = x7[i], ne = x8[i];
#pragma GCC unroll 4
    for (size_t lane = 0; lane < Lanes; ++lane) {
      const size_t at = lane * apart + i;
      older[at] = (sw * newer[at - up - 1] + s * newer[at - up] + se * newer[at - up + 1]) +
                  (w * newer[at - 1] + c * newer[at] + e * newer[at + 1] - q * older[at]) +
                  (nw * newer[at + up - 1] + n * newer[at + up] + ne * newer[at + up + 1]);
    }
  }
}

GCSI_KERNEL void advance(const Sweep& sweep, size_t lanes, double q, const double* newer,
                         double* older) noexcept {
  [[maybe_unused]] const FlushUnderflow flush;
  if (lanes == 1) sweep_lanes<1>(sweep, q, newer, older);
  if (lanes == 2) sweep_lanes<2>(sweep, q, newer, older);
  if (lanes == 3) sweep_lanes<3>(sweep, q, newer, older);
}

GCSI_KERNEL double energy(const Field& storage, const double* values) noexcept {
  [[maybe_unused]] const FlushUnderflow flush;
  const double* const weight = storage.data();
  const size_t size = storage.size();
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < size; ++i) sum += weight[i] * values[i] * values[i];
  return sum;
}

// Sums the series for up to kLanes injections. False if the terms grow.
bool sum_series(const Sweep& sweep, double q, const Field& storage, const Query& query,
                const std::vector<double>& weights, double* out) {
  const size_t lanes = query.injections.size(), size = sweep.size;
  const size_t histories = query.histories.size(), probes = query.probes.size();
  const size_t terms = weights.size() / histories;
  std::vector<double> newer(lanes * size), older(lanes * size), seen(lanes * kTermBlock * probes);
  double limit[kLanes];
  for (size_t lane = 0; lane < lanes; ++lane) {
    for (const auto& [cell, share] : query.injections[lane]) {
      newer[lane * size + cell] = share / storage[cell];
    }
    limit[lane] = kMostGrowth * kMostGrowth * energy(storage, &newer[lane * size]);
  }
  std::fill_n(out, lanes * query.size_per_injection(), 0.0);
  for (size_t first = 0; first < terms; first += kTermBlock) {
    const size_t count = std::min(kTermBlock, terms - first);
    for (size_t k = 0; k < count; ++k) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        double* to = &seen[(lane * kTermBlock + k) * probes];
        for (const Footprint& probe : query.probes) *to++ = read(probe, &newer[lane * size]);
      }
      // The recurrence starts from F(0) = 2, while the series starts from 1.
      advance(sweep, lanes, first + k == 1 ? 2 * q : q, newer.data(), older.data());
      std::swap(newer, older);
    }
    for (size_t lane = 0; lane < lanes; ++lane) {
      if (!(energy(storage, &newer[lane * size]) <= limit[lane])) return false;
      add_product(histories, probes, count, 1, {&weights[first * histories], histories},
                  {&seen[lane * kTermBlock * probes], probes},
                  {out + lane * query.size_per_injection(), probes});
    }
    check_interrupt();
  }
  return true;
}

bool propagate_on(const Ellipse& ellipse, const Grid& grid, const Transport& transport,
                  const Query& query, double* out, int threads) {
  const size_t histories = query.histories.size();
  const auto terms = static_cast<size_t>(ellipse.reach(query.lag_range()[1])) + 1;
  std::vector<double> weights(terms * histories), chance;
  for (size_t index = 0; index < histories; ++index) {
    for (const Step& step : query.histories[index]) {
      add_weights(ellipse, step, chance, {&weights[index], histories});
    }
  }
  Field row_scale(grid.size());
  for (size_t cell = grid.first(); cell < grid.end(); ++cell) {
    if (grid.active(cell)) row_scale[cell] = -1 / (ellipse.r() * transport.storage[cell]);
  }
  Stencil shifted = transport.loss;
  Sweep sweep{{}, grid.first(), grid.end(), grid.stride(), grid.size()};
  for (int direction = 0; direction < 9; ++direction) {
    const double shift = direction == kCentre ? ellipse.a / ellipse.r() : 0;
    Field& entries = shifted[direction];
    for (size_t cell = 0; cell < entries.size(); ++cell) {
      entries[cell] = entries[cell] * row_scale[cell] + shift;
    }
    sweep.matrix[direction] = entries.data();
  }
  std::atomic<bool> bounded = true;
  parallel_blocks(query.injections.size(), kLanes, threads, [&](size_t first, size_t lanes) {
    const Query part{query.injections.subspan(first, lanes), query.histories, query.probes};
    double* const to = out + first * query.size_per_injection();
    if (bounded && !sum_series(sweep, ellipse.q(), transport.storage, part, weights, to)) {
      bounded = false;
    }
  });
  return bounded;
}

}  // namespace

bool propagate_by_polynomial(const Grid& grid, const Transport& transport, const Query& query,
                             size_t most_terms, double* out, int threads) {
  const double horizon = query.lag_range()[1];
  double a = 1 / horizon;  // Then half of Gershgorin's bound.
  for (size_t cell = grid.first(); cell < grid.end(); ++cell) {
    if (!grid.active(cell)) continue;
    double sum = 0;
    for (const Field& entries : transport.loss) sum += std::abs(entries[cell]);
    a = std::max(a, sum / (2 * transport.storage[cell]));
  }
  // The bound on b is set by a few fast cells and is seldom reached, so a flatter ellipse is tried
  // first. One that is too flat shows in terms that grow.
  for (const double fraction : {0.55, 1.5}) {
    const Ellipse ellipse{a, std::min(a, fraction * std::sqrt(a * transport.drift / 2))};
    if (!(ellipse.reach(horizon) <= static_cast<double>(most_terms))) return false;
    if (propagate_on(ellipse, grid, transport, query, out, threads)) return true;
  }
  return false;
}

}  // namespace gcsi
