// What every population search offers, and the loop that drives one over a model.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "algebra/dense.hpp"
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

  // The points whose values are awaited, and their iteration: 0 for the starting population.
  virtual ConstMatrix proposal() const = 0;
  virtual std::size_t iteration() const = 0;
  // One value for each proposed point. Any that is not finite marks its point infeasible.
  virtual void tell(const double* proposal_values) = 0;

  // What the members hold, which includes the best point so far. Infeasible ones have infinity.
  virtual std::vector<double> points() const = 0;
  virtual std::span<const double> values() const = 0;

  virtual State save() const = 0;
  // Throws std::invalid_argument unless the state is from the same kind and size of search.
  virtual void restore(const State& state) = 0;
};

// The method "aha", "pso" or "ssa". The last scales some steps by the iterations that are planned.
std::unique_ptr<Optimizer> make_optimizer(std::string_view method, std::size_t population,
                                          std::size_t dimensions, std::size_t iterations,
                                          std::uint64_t seed);

// A search ends after the first generation that meets any of these.
struct StoppingRules {
  // The optimiser's last iteration, which counts those of its earlier searches.
  std::size_t iterations = 0;
  double target = -kInfinity;
  // So many iterations in a row have together gained no more than the tolerance. Zero is never.
  std::size_t patience = 0;
  double tolerance = 0;
  double seconds = kInfinity;
  // Is told the number of each iteration once that is evaluated, and returns true to stop.
  std::function<bool(std::size_t)> callback = nullptr;
};

enum class Stop { kIterations, kTarget, kStalled, kTime, kCallback };

struct SearchSummary {
  std::vector<double> history;  // The least value after each generation.
  Stop stop = Stop::kIterations;
};

// Evaluates and tells proposals until a rule is met.
SearchSummary search(Optimizer& optimizer, const Model& objective, const Space& space,
                     const StoppingRules& rules, int threads);

// Searches up to a fixed iteration, and returns the least value after each generation.
inline std::vector<double> advance(Optimizer& optimizer, const Model& objective, const Space& space,
                                   std::size_t iterations, int threads) {
  return search(optimizer, objective, space, {.iterations = iterations}, threads).history;
}

}  // namespace gcsi
