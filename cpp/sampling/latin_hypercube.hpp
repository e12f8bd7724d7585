// Latin hypercubes: each axis is cut into as many strata as there are points, one point in each.
#pragma once

#include <cstdint>

#include "core/space.hpp"

namespace gcsi {

// Fills x, which is (rows, space.size()); rows is below 2^32. A space-filling design is the plain
// one of the same seed, with its coordinates exchanged between points.
void latin_hypercube(const Space& space, std::size_t rows, std::uint64_t seed, bool space_filling,
                     int threads, double* x);

}  // namespace gcsi
