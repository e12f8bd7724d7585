// The recurrence F(k+1) = X F(k) - q F(k-1) for a nine-point matrix X, in which the polynomial
// method spends its time.
#pragma once

#include <span>

#include "aquifer/transport.hpp"

namespace gcsi {

// Neighbouring cells that one vector instruction works on.
struct alignas(32) Cells {
  static constexpr std::size_t kCount = 4;
  double values[kCount];
};

// What the recurrences of all injections share.
struct Sweep {
  struct Tap {
    std::size_t cell, probe;
    double weight;
  };

  const Grid& grid;
  const Field& storage;
  double q;
  std::vector<Cells> matrix;  // Nine in a row, one for each direction, so that one pointer serves.
  std::size_t probes;
  std::vector<Tap> taps;  // By cell.
};

// X is (centre - loss / storage) / radius.
Sweep plan_sweep(const Grid& grid, const Transport& transport, double centre, double radius,
                 double q, std::span<const Footprint> probes);

// The two latest terms for a few injections, which share each pass over the matrix.
class Recurrence {
 public:
  static constexpr std::size_t kMostLanes = 3, kMostTerms = 16;

  Recurrence(const Sweep& sweep, std::span<const Footprint> injections);

  // Steps past `count` terms. `seen` (injections, kMostTerms, probes) receives their readings.
  void advance(std::size_t count, double* seen);

  // The latest term's square, weighted by the storage.
  double energy(std::size_t lane);

 private:
  double* field(std::size_t term, std::size_t lane = 0);

  const Sweep& sweep_;
  std::size_t lanes_, length_, term_ = 0;
  std::vector<Cells> fields_;
};

}  // namespace gcsi
