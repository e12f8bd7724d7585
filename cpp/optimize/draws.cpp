#include "optimize/draws.hpp"

#include <algorithm>

namespace gcsi {
namespace {

GCSI_KERNEL void fill_rounds(Draws::State& state, std::size_t rounds,
                             std::uint64_t* words) noexcept {
  auto [a, b, c, d] = state;
  for (std::size_t round = 0; round < rounds; ++round, words += Draws::kLanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < Draws::kLanes; ++lane) {
      // xoshiro256+, its authors' choice for fractions, spares AVX2 a rotation.
      words[lane] = a[lane] + d[lane];
      next_word(a[lane], b[lane], c[lane], d[lane]);
    }
  }
  state = {a, b, c, d};
}

GCSI_KERNEL void to_normal(Bits bits, Random& spare, std::span<double> normals) noexcept {
  for (std::size_t i = 0; i < normals.size(); ++i) {
    normals[i] = spare.normal_from(bits.at<std::uint64_t>(i));
  }
}

}  // namespace

Draws::Draws(std::uint64_t seed, std::uint64_t stream) {
  Random seeds(seed, stream);
  for (auto& words : state_) std::ranges::generate(words, [&] { return seeds.bits(); });
}

Bits Draws::bits(std::size_t bytes) {
  const std::size_t rounds = bytes / sizeof(Round) + 1;
  if (rounds_.size() < rounds) rounds_.resize(rounds);
  fill_rounds(state_, rounds, reinterpret_cast<std::uint64_t*>(rounds_.data()));
  return Bits(rounds_.data());
}

void Draws::fill_normal(std::span<double> normals, Random& spare) {
  to_normal(bits(normals.size_bytes()), spare, normals);
}

}  // namespace gcsi
