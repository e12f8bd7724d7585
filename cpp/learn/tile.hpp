// The innermost loop of every single-precision product.
#pragma once

#include "core/kernel.hpp"
#include "learn/kernels.hpp"

namespace gcsi::learn {

// Six rows of sums take twelve of AVX2's sixteen registers.
constexpr size_t kTileHeight = 6;

// Adds term k of the product of a and b to the first `Rows` rows of a tile.
template <size_t Rows, size_t Height>
GCSI_INLINE void add_term(size_t k, Factor a, ConstView b, float (&sums)[Height][kLine]) {
  const float *left = a.data + k * a.depth_stride, *right = b[k];
#pragma GCC unroll 6
  for (size_t i = 0; i < Rows; ++i) {
    const float value = left[i * a.row_stride];
#pragma omp simd
    for (size_t j = 0; j < kLine; ++j) sums[i][j] += value * right[j];
  }
}

}  // namespace gcsi::learn
