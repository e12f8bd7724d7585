// Step responses of the transport equation, with no time steps and so no time-step error.
#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "aquifer/transport.hpp"

namespace gcsi {

// A release history as seen at one moment: steps in the rate, each begun `lag` earlier.
struct Step {
  double lag, height;
};
using History = std::vector<Step>;

// Asks for the concentration at each probe after each history of each injection. The answer is
// (injections, histories, probes).
struct Query {
  std::span<const Footprint> injections;
  std::span<const History> histories;
  std::span<const Footprint> probes;

  std::size_t size_per_injection() const { return histories.size() * probes.size(); }
  // The shortest and the longest positive lag; the longest is zero if there is none.
  std::array<double, 2> lag_range() const;
};

// A polynomial in the matrix: the cheapest way, unless some cells are flushed very fast. Gives up,
// returning false, where it would need more than `most_terms` sweeps.
bool propagate_by_polynomial(const Grid& grid, const Transport& transport, const Query& query,
                             std::size_t most_terms, double* out, int threads);

// A rational function of the matrix, whose cost does not depend on the fastest cell.
void propagate_by_rational(const Grid& grid, const Dissection& dissection,
                           const Transport& transport, const Query& query, double* out,
                           int threads);

class Propagator {
 public:
  enum class Method { kCheapest, kPolynomial, kRational };

  Propagator(const Grid& grid, Method method) : grid_(grid), method_(method) {}
  void run(const Transport& transport, const Query& query, double* out, int threads) const;

 private:
  const Grid& grid_;
  Method method_;
  mutable std::once_flag planned_;
  mutable std::optional<Dissection> dissection_;
};

}  // namespace gcsi
