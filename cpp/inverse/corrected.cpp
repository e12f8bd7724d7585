#include "inverse/corrected.hpp"

#include <stdexcept>

#include "algebra/dense.hpp"

namespace gcsi {

StackedModel::StackedModel(std::shared_ptr<const Model> responses, std::size_t rates)
    : responses_(std::move(responses)), rates_(rates) {
  if (responses_->outputs() % (rates + 1) != 0) {
    throw std::invalid_argument("the model's outputs are not whole responses");
  }
}

CorrectedModel::CorrectedModel(std::shared_ptr<const LinearModel> base, std::vector<double> plane,
                               std::shared_ptr<const Model> remainder)
    : base_(std::move(base)), plane_(std::move(plane)), remainder_(std::move(remainder)) {
  if (plane_.size() != (inputs() + 1) * outputs() || base_->remainder() ||
      (remainder_ && (remainder_->inputs() != inputs() || remainder_->outputs() != outputs()))) {
    throw std::invalid_argument("the correction does not match the model");
  }
}

void CorrectedModel::responses(const double* theta, std::size_t rows, double* out,
                               int threads) const {
  base_->responses(theta, rows, out, threads);
  const ConstMatrix plane{plane_.data(), outputs()};
  for (std::size_t row = 0; row < rows; ++row, theta += thetas(), out += response_size()) {
    for (std::size_t i = 0; i < response_size(); ++i) out[i] += plane[thetas()][i];
    add_rows(thetas(), outputs(), theta, plane, out + rates() * outputs());
  }
}

}  // namespace gcsi
