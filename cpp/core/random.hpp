// Random streams: one for each candidate, chain or task, so that threads cannot change a result.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace gcsi {

// xoshiro256++ (Blackman and Vigna). The standard library's distributions differ between
// platforms, so the few that we need are here.
class Random {
 public:
  using State = std::array<std::uint64_t, 4>;

  Random(std::uint64_t seed, std::uint64_t stream) {
    std::uint64_t counter = scramble(scramble(seed + kGoldenRatio) + stream);
    for (auto& word : state_) word = scramble(counter += kGoldenRatio);
  }
  explicit Random(const State& state) : state_(state) {}
  const State& state() const { return state_; }

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  // Strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12)) + 0.5) * 0x1p-52;
  }

  // From 0 to count - 1.
  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  double normal() {
    while (true) {
      const double u = 2 * uniform() - 1, v = 2 * uniform() - 1, radius = u * u + v * v;
      if (radius < 1) return u * std::sqrt(-2 * std::log(radius) / radius);
    }
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  // SplitMix64's output function.
  static std::uint64_t scramble(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  State state_;
};

}  // namespace gcsi
