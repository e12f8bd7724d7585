// Each row has a vector lane to itself, and every lane runs the same instructions. So a row's value
// depends on neither its place in a batch nor its neighbours.
#include "learn/fused_misfit.hpp"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "learn/tile.hpp"

namespace gcsi::learn {
namespace {

using Activation = FusedMisfit::Activation;
using Feed = FusedMisfit::Feed;
using Layer = FusedMisfit::Layer;

// One line of rows for each unit.
using Units = float[FusedMisfit::kMostUnits][kLine];

// Where tanh is 1, to rounding.
constexpr float kSaturation = 8.5f;

// The minimax rational function up to saturation, within 3e-7 of tanh after rounding. Unlike the
// tanh of training, it keeps that relative accuracy near zero, and passes a NaN on.
GCSI_INLINE void take_tanh(size_t count, float* z) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    const float x = z[i], s = x * x;
    const float above =
        1223707.f + s * (164170.812f + s * (4328.34814f + s * (26.0642109f + s * 0.0175394304f)));
    const float below = 1223707.f + s * (572073.062f + s * (31858.5898f + s * (410.403534f + s)));
    z[i] = x * above / below;
  }
}

// The limits of an activation's argument. Both comparisons leave a NaN as it is.
struct Limits {
  float least, most;
  GCSI_INLINE float operator()(float z) const {
    const float raised = least > z ? least : z;
    return most < raised ? most : raised;
  }
};

GCSI_INLINE Limits limits_of(Activation activation) {
  constexpr float kNoLimit = std::numeric_limits<float>::infinity();
  if (activation == Activation::kTanh) return {-kSaturation, kSaturation};
  return {activation == Activation::kRelu ? 0 : -kNoLimit, kNoLimit};
}

GCSI_INLINE void load(std::span<const Feed> feeds, const double* x, size_t stride, Units& to) {
  for (size_t unit = 0; unit < feeds.size(); ++unit) {
    const Feed feed = feeds[unit];
#pragma omp simd
    for (size_t j = 0; j < kLine; ++j) {
      const auto value = static_cast<float>(x[j * stride + feed.column] * feed.scale + feed.shift);
      // An infinity becomes a NaN, which no activation can hide.
      to[unit][j] = value + 0 * value;
    }
  }
}

template <size_t Height>
GCSI_INLINE void start_at(const float* bias, float (&sums)[Height][kLine]) {
#pragma GCC unroll 6
  for (size_t i = 0; i < Height; ++i) {
#pragma omp simd
    for (size_t j = 0; j < kLine; ++j) sums[i][j] = bias[i];
  }
}

// There is at least one term. A loop that might be skipped would pass the sums through memory.
template <size_t Height>
GCSI_INLINE void add_terms(size_t k, size_t end, Factor a, ConstView b,
                           float (&sums)[Height][kLine]) {
  do add_term<Height>(k, a, b, sums);
  while (++k < end);
}

template <size_t Height>
GCSI_INLINE void pass_layer(size_t first, const Layer& layer, size_t depth, const Units& from,
                            Units& to) {
  const size_t units = layer.bias.size();
  const Limits limited = limits_of(layer.activation);
  for (; first + Height <= units; first += Height) {
    const Factor weights{&layer.weights[first], 1, units};
    float sums[Height][kLine];
    start_at(&layer.bias[first], sums);
    add_terms(0, depth, weights, {from[0], kLine}, sums);
#pragma GCC unroll 6
    for (size_t i = 0; i < Height; ++i) {
#pragma omp simd
      for (size_t j = 0; j < kLine; ++j) to[first + i][j] = limited(sums[i][j]);
    }
  }
  if constexpr (Height > 1)
    pass_layer<Height == kTileHeight ? 4 : Height / 2>(first, layer, depth, from, to);
}

// The terms of a triangular product that only some of a tile's rows have.
template <size_t Rows, size_t Height>
GCSI_INLINE void add_corner(size_t k, Factor a, ConstView b, float (&sums)[Height][kLine]) {
  if constexpr (Rows < Height) {
    add_term<Rows>(k, a, b, sums);
    add_corner<Rows + 1>(k + 1, a, b, sums);
  }
}

template <size_t Height>
GCSI_INLINE void add_squares(size_t first, const Layer& layer, size_t depth, const Units& from,
                             float (&total)[kLine]) {
  const size_t units = layer.bias.size();
  for (; first + Height <= units; first += Height) {
    const Factor weights{&layer.weights[first], 1, units};
    float sums[Height][kLine];
    start_at(&layer.bias[first], sums);
    add_corner<1>(first, weights, {from[0], kLine}, sums);
    add_terms(first + Height - 1, depth, weights, {from[0], kLine}, sums);
#pragma GCC unroll 6
    for (size_t i = 0; i < Height; ++i) {
#pragma omp simd
      for (size_t j = 0; j < kLine; ++j) total[j] += sums[i][j] * sums[i][j];
    }
  }
  if constexpr (Height > 1)
    add_squares<Height == kTileHeight ? 4 : Height / 2>(first, layer, depth, from, total);
}

// x is (lines * kLine, inputs).
GCSI_KERNEL void score_lines(std::span<const Feed> feeds, std::span<const Layer> layers,
                             double factor, double least, const double* x, size_t inputs,
                             size_t lines, double* y) noexcept {
  alignas(64) Units planes[2];
  for (size_t line = 0; line < lines; ++line, x += kLine * inputs, y += kLine) {
    Units *from = &planes[0], *to = &planes[1];
    load(feeds, x, inputs, *from);
    size_t depth = feeds.size();
    for (const Layer& layer : layers.first(layers.size() - 1)) {
      pass_layer<kTileHeight>(0, layer, depth, *from, *to);
      depth = layer.bias.size();
      if (layer.activation == Activation::kTanh) take_tanh(depth * kLine, (*to)[0]);
      std::swap(from, to);
    }
    float total[kLine] = {};
    add_squares<kTileHeight>(0, layers.back(), depth, *from, total);
#pragma omp simd
    for (size_t j = 0; j < kLine; ++j) y[j] = least + factor * total[j];
  }
}

}  // namespace

FusedMisfit::FusedMisfit(size_t inputs, std::vector<Feed> feeds, std::vector<Layer> layers,
                         double factor, double least)
    : inputs_(inputs),
      feeds_(std::move(feeds)),
      layers_(std::move(layers)),
      factor_(factor),
      least_(least) {
  const auto fits = [](size_t units) { return units > 0 && units <= kMostUnits; };
  size_t depth = feeds_.size();
  bool sound = !layers_.empty() && fits(depth) &&
               std::ranges::all_of(feeds_, [&](const Feed& feed) { return feed.column < inputs; });
  for (const Layer& layer : layers_) {
    const size_t units = layer.bias.size();
    sound = sound && fits(units) && layer.weights.size() == depth * units &&
            (&layer != &layers_.back() || units <= depth);
    products_ += layer.weights.size();
    depth = units;
  }
  if (!sound) throw std::invalid_argument("the layers do not fit together, or are too wide");
}

std::shared_ptr<const Model> FusedMisfit::of_units(const Space& space, size_t stride) const {
  std::vector<Feed> feeds;
  for (const auto [column, scale, shift] : feeds_) {
    const Axis& axis = space.at(column);
    feeds.push_back({column, (axis.upper - axis.lower) * scale, axis.lower * scale + shift});
  }
  return std::make_shared<FusedMisfit>(stride, std::move(feeds), layers_, factor_, least_);
}

void FusedMisfit::evaluate(const double* x, size_t rows, double* y, int threads) const {
  // Some fifty microseconds of work.
  constexpr size_t kProductsPerTask = 1 << 21;
  const size_t block = padded(kProductsPerTask / products_ + 1);
  parallel_blocks(rows, block, threads, [&](size_t first, size_t count) {
    const auto score = [&](const double* from, size_t lines, double* to) {
      score_lines(feeds_, layers_, factor_, least_, from, inputs_, lines, to);
    };
    score(x + first * inputs_, count / kLine, y + first);
    if (count % kLine == 0) return;
    if (const size_t end = first + count; count > kLine) {
      // A last line that overlaps the one before needs no copy.
      score(x + (end - kLine) * inputs_, 1, y + end - kLine);
    } else {
      std::vector<double> line(kLine * inputs_);
      std::copy_n(x + first * inputs_, count * inputs_, line.begin());
      double values[kLine];
      score(line.data(), 1, values);
      std::copy_n(values, count, y + first);
    }
  });
}

}  // namespace gcsi::learn
