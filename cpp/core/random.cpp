#include "core/random.hpp"

#include <numbers>

namespace gcsi {
namespace {

// Where the tail must start for 256 layers to end at the peak.
constexpr double kTailStart = 3.6541528853610088;

double bell(double x) { return std::exp(-x * x / 2); }

}  // namespace

Ziggurat::Ziggurat() {
  const double tail = std::sqrt(std::numbers::pi / 2) * std::erfc(kTailStart / std::numbers::sqrt2);
  const double area = kTailStart * bell(kTailStart) + tail;
  width[0] = area / bell(kTailStart), floor[0] = 0;
  for (std::size_t layer = 1; layer < kLayers; ++layer) {
    floor[layer] = floor[layer - 1] + area / width[layer - 1];
    width[layer] = std::sqrt(-2 * std::log(floor[layer]));
  }
  width[kLayers] = 0, floor[kLayers] = 1;
}

const Ziggurat kZiggurat;

double Random::normal_from_edge(std::size_t layer, double x) {
  if (layer > 0) {
    const double height = std::lerp(kZiggurat.floor[layer], kZiggurat.floor[layer + 1], uniform());
    return height < bell(x) ? x : normal();
  }
  while (true) {
    const double beyond = -std::log(uniform()) / kTailStart;
    if (uniform() < bell(beyond)) return std::copysign(kTailStart + beyond, x);
  }
}

}  // namespace gcsi
