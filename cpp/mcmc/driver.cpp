#include "mcmc/driver.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "core/watch.hpp"

namespace gcsi {

void run_chains(Dream& dream, const Model& log_density, std::size_t draws, std::size_t thin,
                int threads, double* values, double* log_densities) {
  const std::size_t d = dream.dimensions(), chains = dream.options().chains;
  if (log_density.inputs() != d || log_density.outputs() != 1) {
    throw std::invalid_argument("the log density needs one input for each unknown, and one output");
  }
  const std::size_t first = dream.generation();
  const std::size_t sampling_from = std::max(first, dream.options().burn_in);
  const double total = static_cast<double>(sampling_from - first + draws * thin);
  std::vector<double> results(chains);
  for (std::size_t draw = 0; draw < draws; ++draw) {
    while (dream.generation() < sampling_from + (draw + 1) * thin) {
      const Dream::Batch& batch = dream.propose();
      if (batch.size() > 0) {
        log_density.evaluate(batch.values.data(), batch.size(), results.data(), threads);
      }
      dream.tell({results.data(), batch.size()});
      report_progress(static_cast<double>(dream.generation() - first) / total);
    }
    for (std::size_t chain = 0; chain < chains; ++chain) {
      const std::size_t slot = chain * draws + draw;
      from_unit(dream.space(), dream.position(chain).data(), 1, values + slot * d);
      log_densities[slot] = dream.log_density(chain);
    }
  }
}

}  // namespace gcsi
