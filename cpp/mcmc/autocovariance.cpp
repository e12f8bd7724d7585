#include "mcmc/autocovariance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/kernel.hpp"

namespace gcsi {
namespace {

constexpr std::size_t kLanes = 4;

// One time of kLanes complex series, which are transformed side by side.
struct Lanes {
  double real[kLanes], imaginary[kLanes];
};

// Radix 2, decimating in frequency: the result is in bit-reversed order. The twiddle factors of
// the stage with a given `half` start at that index.
GCSI_KERNEL void transform(Lanes* series, std::size_t size, const double* cosines,
                           const double* sines) noexcept {
  for (std::size_t half = size / 2; half > 0; half /= 2) {
    for (Lanes* block = series; block < series + size; block += 2 * half) {
      for (std::size_t k = 0; k < half; ++k) {
        Lanes &a = block[k], &b = block[k + half];
        const double cosine = cosines[half + k], sine = sines[half + k];
#pragma omp simd
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          const double real = a.real[lane] - b.real[lane];
          const double imaginary = a.imaginary[lane] - b.imaginary[lane];
          a.real[lane] += b.real[lane];
          a.imaginary[lane] += b.imaginary[lane];
          b.real[lane] = real * cosine + imaginary * sine;
          b.imaginary[lane] = imaginary * cosine - real * sine;
        }
      }
    }
  }
}

}  // namespace

Autocovariance::Autocovariance(std::size_t chains, std::size_t length)
    : chains_(chains),
      length_(length),
      padded_(std::bit_ceil(2 * length)),
      cosines_(padded_),
      sines_(padded_),
      bit_reversed_(padded_) {
  for (std::size_t i = 1; i < padded_; ++i) {
    const std::size_t half = std::bit_floor(i);
    const double angle =
        std::numbers::pi * static_cast<double>(i - half) / static_cast<double>(half);
    cosines_[i] = std::cos(angle);
    sines_[i] = std::sin(angle);
    bit_reversed_[i] = bit_reversed_[i / 2] / 2 + (i % 2) * (padded_ / 2);
  }
}

std::vector<double> Autocovariance::lagged_products(const double* centred) const {
  std::vector<Lanes> series(padded_);
  std::vector<double> power(padded_);
  // Two chains make one complex series: the real part of its autocovariance is the sum of theirs.
  for (std::size_t first = 0; first < chains_; first += 2 * kLanes) {
    std::ranges::fill(series, Lanes{});
    const std::size_t lanes = std::min(kLanes, (chains_ - first) / 2);
    for (std::size_t t = 0; t < length_; ++t) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        series[t].real[lane] = centred[(first + 2 * lane) * length_ + t];
        series[t].imaginary[lane] = centred[(first + 2 * lane + 1) * length_ + t];
      }
    }
    transform(series.data(), padded_, cosines_.data(), sines_.data());
    for (std::size_t k = 0; k < padded_; ++k) {
      const auto& [real, imaginary] = series[k];
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        power[k] += real[lane] * real[lane] + imaginary[lane] * imaginary[lane];
      }
    }
  }
  // The power is real, so the forward and inverse transforms have the same real part.
  for (std::size_t k = 0; k < padded_; ++k) series[k] = {{power[bit_reversed_[k]]}, {}};
  transform(series.data(), padded_, cosines_.data(), sines_.data());
  std::vector<double> products(length_);
  for (std::size_t lag = 0; lag < length_; ++lag) {
    products[lag] = series[bit_reversed_[lag]].real[0] / static_cast<double>(padded_);
  }
  return products;
}

}  // namespace gcsi
