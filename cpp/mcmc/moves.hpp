// DREAM's proposals, in unit coordinates. Each writes a proposal `y` for the state `x`, and is
// symmetric unless it returns the logarithm of a Hastings factor. Differential jumps and leaps
// are folded into the unit cube; the caller rejects any other proposal that leaves it.
#pragma once

#include <vector>

#include "core/random.hpp"
#include "core/space.hpp"
#include "mcmc/archive.hpp"

namespace gcsi {

class Moves {
 public:
  explicit Moves(const Space& space);

  bool any_discrete() const { return !discrete_.empty(); }
  bool any_continuous() const { return !continuous_.empty(); }

  // Adds 1 to 3 differences of `pool`, times scale × 2.38/√(2δd′), to each unknown with
  // probability `crossover`.
  void differential(const double* x, Points pool, double crossover, double scale, Random& random,
                    double* y) const;

  // Adds one whole difference, which can carry a chain from one mode to another.
  void leap(const double* x, Points pool, Random& random, double* y) const;

  // Moves the continuous unknowns along the line through `x` and a point of `pool` (ter Braak and
  // Vrugt, 2008).
  double snooker(const double* x, Points pool, Random& random, double* y) const;

  // Owes nothing to a pool, so it works when that has collapsed: redraws some unknowns from the
  // prior, or shifts one by a step of any size.
  void explore(const double* x, Random& random, double* y) const;

  // Shifts one or more discrete unknowns of `y` by one level.
  void nudge(Random& random, double* y) const;

  // Puts each discrete unknown at the middle of its level.
  void snap(double* y) const;

  // Spreads each discrete unknown evenly over its level, which leaves the density as it is.
  void blur(Random& random, double* y) const;

 private:
  struct Lattice {
    std::size_t axis;
    double levels;
  };

  // What leaves by one bound comes in by the other.
  void fold(double* y) const;

  std::size_t dimensions_;
  std::vector<std::size_t> continuous_;
  std::vector<Lattice> discrete_;
};

}  // namespace gcsi
