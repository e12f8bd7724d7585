#include "core/linear_model.hpp"

#include <vector>

#include "algebra/dense.hpp"
#include "core/parallel.hpp"

namespace gcsi {

void LinearModel::evaluate(const double* x, std::size_t rows, double* y, int threads) const {
  parallel_for(rows, threads, [&](std::size_t row) {
    std::vector<double> unit(response_size());
    const double* const parameters = x + row * inputs();
    responses(parameters, 1, unit.data(), threads);
    combine(unit.data(), parameters + thetas(), y + row * outputs());
  });
  if (!remainder()) return;
  std::vector<double> more(rows * outputs());
  remainder()->evaluate(x, rows, more.data(), threads);
  for (std::size_t i = 0; i < more.size(); ++i) y[i] += more[i];
}

void LinearModel::combine(const double* responses, const double* rate_values, double* y) const {
  std::copy_n(responses + rates() * outputs(), outputs(), y);
  add_rows(rates(), outputs(), rate_values, {responses, outputs()}, y);
}

}  // namespace gcsi
