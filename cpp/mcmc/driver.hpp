// Runs a sampler on a model with one output, the log density.
#pragma once

#include "core/model.hpp"
#include "mcmc/dream.hpp"

namespace gcsi {

// Finishes the burn-in, then keeps every `thin`-th generation until it has `draws` of them.
// `values` is (chain, draw, dimension) and `log_densities` (chain, draw).
void run_chains(Dream& dream, const Model& log_density, std::size_t draws, std::size_t thin,
                int threads, double* values, double* log_densities);

}  // namespace gcsi
