// Points whose coordinates are padded with zeros to whole vectors, so that no loop has a remainder.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "core/kernel.hpp"

namespace gcsi {

inline constexpr std::size_t kChunk = 4;
struct alignas(kChunk * sizeof(double)) Chunk : std::array<double, kChunk> {};

// For each mask of a chunk's axes, `set` where the mask has a bit and `clear` elsewhere.
constexpr std::array<Chunk, 1 << kChunk> chunks_by_mask(double set, double clear) {
  std::array<Chunk, 1 << kChunk> chunks{};
  for (std::size_t mask = 0; mask < chunks.size(); ++mask) {
    for (std::size_t k = 0; k < kChunk; ++k) chunks[mask][k] = mask >> k & 1 ? set : clear;
  }
  return chunks;
}

// What a kernel takes: the compiler keeps this in registers.
template <class T>
struct PointRows {
  T* data;
  std::size_t chunks;
  T* operator[](std::size_t point) const { return data + point * chunks; }
  operator PointRows<const T>() const { return {data, chunks}; }
};

// Calls work(chunk, place in it) for each coordinate of a point.
template <class Work>
GCSI_INLINE void each_coordinate(std::size_t chunks, Work work) {
  for (std::size_t c = 0; c < chunks; ++c) {
#pragma omp simd
    for (std::size_t k = 0; k < kChunk; ++k) work(c, k);
  }
}

// The sum of term(chunk, place in it) over a point's coordinates.
template <class Term>
GCSI_INLINE double sum_coordinates(std::size_t chunks, Term term) {
  Chunk sums{};
  each_coordinate(chunks, [&](std::size_t c, std::size_t k) { sums[k] += term(c, k); });
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// Two instructions, if the limits are not constants: GCC makes branches of those, and then blends.
GCSI_INLINE double clip(double x, double least, double most) {
  const double raised = x > least ? x : least;
  return raised < most ? raised : most;
}

}  // namespace gcsi
