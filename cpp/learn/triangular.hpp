// The R of a QR decomposition. NumPy's rounds differently with each number of BLAS threads, and
// limiting those takes a hundred times as long as a small network's decomposition.
#pragma once

#include "algebra/dense.hpp"

namespace gcsi::learn {

// Householder's method in place, on `count` columns that are stored as rows of `height` values.
// The largest value should be near 1.
void triangulate(std::size_t count, std::size_t height, Matrix columns);

}  // namespace gcsi::learn
