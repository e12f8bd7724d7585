// A small dense network's sum of squared residuals, in one pass that never leaves the first-level
// cache and never stores a prediction.
#pragma once

#include <vector>

#include "core/rescalable.hpp"

namespace gcsi::learn {

class FusedMisfit final : public Rescalable {
 public:
  static constexpr std::size_t kMostUnits = 256;

  // A unit of the first layer's input, worked out in double precision: x[column] * scale + shift.
  struct Feed {
    std::size_t column;
    double scale, shift;
  };

  enum class Activation { kNone, kRelu, kTanh };

  struct Layer {
    std::vector<float> weights;  // (inputs, outputs)
    std::vector<float> bias;
    Activation activation;
  };

  // The misfit is `least` plus `factor` times the sum of the squared outputs of the last layer.
  // That layer has no activation, and its output i depends on no input before i.
  FusedMisfit(std::size_t inputs, std::vector<Feed> feeds, std::vector<Layer> layers, double factor,
              double least);

  std::size_t inputs() const override { return inputs_; }
  std::size_t outputs() const override { return 1; }
  void evaluate(const double* x, std::size_t rows, double* y, int threads) const override;
  std::shared_ptr<const Model> of_units(const Space& space, std::size_t stride) const override;

 private:
  std::size_t inputs_;
  std::vector<Feed> feeds_;
  std::vector<Layer> layers_;
  double factor_, least_;
  std::size_t products_ = 0;
};

}  // namespace gcsi::learn
