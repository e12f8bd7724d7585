// A model whose predictions are linear in its last inputs, the release rates.
#pragma once

#include "core/model.hpp"

namespace gcsi {

// Its inputs are theta followed by the rates, and it predicts G(theta) * rates + offset(theta).
class LinearModel : public Model {
 public:
  virtual std::size_t rates() const = 0;
  std::size_t thetas() const { return inputs() - rates(); }
  std::size_t response_size() const { return (rates() + 1) * outputs(); }

  // theta is (rows, thetas) and out is (rows, rates + 1, outputs): each rate's unit response, then
  // the offset. An infeasible row gives NaN throughout.
  virtual void responses(const double* theta, std::size_t rows, double* out, int threads) const = 0;

  // A small part of the predictions that is not linear in the rates, as a model of all inputs, or
  // null. Fits and proposals steer by the responses alone, and are judged with it.
  virtual const Model* remainder() const { return nullptr; }

  void evaluate(const double* x, std::size_t rows, double* y, int threads) const override;

  // The predictions from one row of responses, without the remainder.
  void combine(const double* responses, const double* rates, double* y) const;
};

}  // namespace gcsi
