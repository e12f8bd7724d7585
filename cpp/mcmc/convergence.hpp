// Rank-normalised split R-hat and effective sample sizes (Vehtari and others, 2021).
#pragma once

#include <cstddef>
#include <vector>

#include "core/model.hpp"

namespace gcsi {

struct Convergence {
  double rhat = kNaN, bulk_size = kNaN, tail_size = kNaN;
};

// One result for each unknown of `draws`, which is (chains, length, dimensions); NaN if a draw is
// not finite or the length is under 4. The tail size is worked out only `with_tail`.
std::vector<Convergence> diagnose(const double* draws, std::size_t chains, std::size_t length,
                                  std::size_t dimensions, bool with_tail, int threads);

}  // namespace gcsi
