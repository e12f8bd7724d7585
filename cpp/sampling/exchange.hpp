// Spreads a design by exchanging coordinates between its points, which keeps it Latin.
#pragma once

#include <cstddef>

#include "core/random.hpp"

namespace gcsi {

// Lowers the centred L2 discrepancy of (rows, columns) points in the unit cube.
void lower_discrepancy(double* points, std::size_t rows, std::size_t columns, Random random);

}  // namespace gcsi
