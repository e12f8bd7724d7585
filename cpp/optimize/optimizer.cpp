#include "optimize/optimizer.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/watch.hpp"

namespace gcsi {

std::vector<double> advance(Optimizer& optimizer, const Model& objective, const Space& space,
                            std::size_t generations, int threads) {
  if (objective.outputs() != 1 || objective.inputs() != space.size() ||
      optimizer.dimensions() != space.size()) {
    throw std::invalid_argument("the objective needs one output, and one input for each axis");
  }
  const std::size_t rows = optimizer.population();
  std::vector<double> x(rows * space.size()), values(rows), history;
  for (std::size_t generation = 0; generation < generations; ++generation) {
    from_unit(space, optimizer.proposal().data(), rows, x.data());
    objective.evaluate(x.data(), rows, values.data(), threads);
    optimizer.tell(values.data());
    history.push_back(std::ranges::min(optimizer.values()));
    report_progress(static_cast<double>(generation + 1) / static_cast<double>(generations));
  }
  return history;
}

}  // namespace gcsi
