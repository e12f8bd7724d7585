#include "optimize/sorter.hpp"

#include <algorithm>

#include "core/kernel.hpp"

namespace gcsi {
namespace {

// Up to here, comparing all pairs takes less time than a sort's mispredicted branches.
constexpr std::size_t kMostCounted = 512, kBlock = 16;

// The first `count` keys are followed by a block of padding.
GCSI_KERNEL void count_lesser(std::size_t count, const double* __restrict keys,
                              std::int64_t* __restrict lesser) noexcept {
  for (std::size_t first = 0; first < count; first += kBlock) {
    std::int64_t* const counts = lesser + first;
    for (std::size_t other = 0; other < count; ++other) {
#pragma omp simd
      for (std::size_t j = 0; j < kBlock; ++j) counts[j] += keys[other] < keys[first + j] ? 1 : 0;
    }
  }
}

}  // namespace

std::span<const std::uint32_t> Sorter::operator()(std::span<const std::uint32_t> members,
                                                  std::span<const double> values) {
  const std::size_t count = members.size();
  sorted_.assign(members.begin(), members.end());
  if (count > kMostCounted) {
    std::ranges::stable_sort(sorted_, {}, [&](std::uint32_t member) { return values[member]; });
    return sorted_;
  }
  keys_.resize(count + kBlock);
  lesser_.assign(count + kBlock, 0);
  ties_.assign(count, 0);
  for (std::size_t i = 0; i < count; ++i) keys_[i] = values[members[i]];
  count_lesser(count, keys_.data(), lesser_.data());
  for (std::size_t i = 0; i < count; ++i) sorted_[lesser_[i] + ties_[lesser_[i]]++] = members[i];
  return sorted_;
}

}  // namespace gcsi
