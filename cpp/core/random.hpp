// Random streams: one for each candidate, chain or task, so that threads cannot change a result.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

namespace gcsi {

// Layers of equal area under exp(-x²/2), from the ground up. The lowest includes the tail.
struct Ziggurat {
  static constexpr std::size_t kLayers = 256;
  Ziggurat();
  std::array<double, kLayers + 1> width, floor;
};
extern const Ziggurat kZiggurat;

// xoshiro256++ (Blackman and Vigna).
inline std::uint64_t next_word(std::uint64_t& a, std::uint64_t& b, std::uint64_t& c,
                               std::uint64_t& d) {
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

// The standard library's distributions differ between platforms, so the few that we need are here.
class Random {
 public:
  using State = std::array<std::uint64_t, 4>;

  Random(std::uint64_t seed, std::uint64_t stream) {
    std::uint64_t counter = scramble(scramble(seed + kGoldenRatio) + stream);
    for (auto& word : state_) word = scramble(counter += kGoldenRatio);
  }
  explicit Random(const State& state) : state_(state) {}
  const State& state() const { return state_; }

  std::uint64_t bits() { return next_word(state_[0], state_[1], state_[2], state_[3]); }

  // Strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12)) + 0.5) * 0x1p-52;
  }

  // From 0 to count - 1.
  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  double normal() { return normal_from(bits()); }

  // Marsaglia and Tsang's ziggurat: all but one draw in seventy need only the given random word.
  double normal_from(std::uint64_t word) {
    const std::size_t layer = word % Ziggurat::kLayers;
    const double across = static_cast<double>(static_cast<std::int64_t>(word) >> 11) * 0x1p-52;
    const double x = across * kZiggurat.width[layer];
    return std::abs(x) < kZiggurat.width[layer + 1] ? x : normal_from_edge(layer, x);
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  double normal_from_edge(std::size_t layer, double x);

  // SplitMix64's output function.
  static std::uint64_t scramble(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  State state_;
};

}  // namespace gcsi
