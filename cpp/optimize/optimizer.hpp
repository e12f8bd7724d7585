// What every population search offers, and the loop that drives one over a model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/model.hpp"
#include "core/space.hpp"

namespace gcsi {

// A search of the unit cube that proposes a generation, is told its values, and never calls a
// model itself. Points are (population, dimensions), row-major.
class Optimizer {
 public:
  struct State {
    std::vector<std::uint64_t> integers;
    std::vector<double> reals;
  };

  virtual ~Optimizer() = default;
  virtual std::size_t population() const = 0;
  virtual std::size_t dimensions() const = 0;

  // The points whose values are awaited; at first, the starting population.
  virtual std::span<const double> proposal() const = 0;
  // One value for each proposed point. Any that is not finite marks its point infeasible.
  virtual void tell(const double* proposal_values) = 0;

  // What the members hold, which includes the best point so far. Infeasible ones have infinity.
  virtual std::span<const double> points() const = 0;
  virtual std::span<const double> values() const = 0;

  virtual State save() const = 0;
  // Throws std::invalid_argument unless the state is from the same kind and size of search.
  virtual void restore(const State& state) = 0;
};

// Evaluates and tells `generations` proposals, and returns the least value after each.
std::vector<double> advance(Optimizer& optimizer, const Model& objective, const Space& space,
                            std::size_t generations, int threads);

}  // namespace gcsi
