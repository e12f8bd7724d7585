#include "inverse/conditional.hpp"

#include <algorithm>
#include <utility>

#include "inverse/normal.hpp"

namespace gcsi {
namespace {

using std::size_t;
using Vector = std::vector<double>;

// A faint pull to the middle of its range gives a rate that no well sees a proper normal.
double least_precision(const Problem& problem, size_t rate) {
  return 0.25 / (problem.width(rate) * problem.width(rate));
}

}  // namespace

Conditional::Conditional(const Problem& problem, SharedApproximation shared,
                         const double* responses, const Vector& x)
    : problem_(&problem),
      approximation_(std::move(shared)),
      responses_(responses),
      x_(x),
      prior_cost_(problem.searched_prior_cost(x.data())) {
  const Approximation& approximation = *approximation_;
  for (const size_t index : problem.searched()) {
    prior_cost_ -= problem.unknowns()[index].log_jacobian(x[index]);
  }
  for (size_t rate = problem.model().thetas(); rate < x.size(); ++rate) {
    if (!approximation.active[problem.unknowns()[rate].suspect]) x_[rate] = 0;
  }
  const auto& rates = approximation.rates;
  std::vector<const double*> columns(rates.size());
  for (size_t k = 0; k < rates.size(); ++k) {
    x_[rates[k]] = 0;
    columns[k] = problem.column(responses, rates[k]);
  }
  baseline_ = problem.predict_linear(responses, x_.data());
  Parabolas parabolas{Vector(baseline_.size()), Vector(baseline_.size())};
  for (size_t i = 0; i < baseline_.size(); ++i) {
    const auto& [precision, shift] = approximation.readings[i];
    parabolas.curvature[i] = precision;
    parabolas.slope[i] = precision * baseline_[i] - shift;
  }
  Quadratic cost(columns, parabolas);
  problem.add_rate_prior(rates, x_.data(), cost);
  for (size_t k = 0; k < rates.size(); ++k) {
    cost.hessian()[k][k] *= 1 + 1e-12;
    cost.pull(k, least_precision(problem, rates[k]), -problem.unknowns()[rates[k]].axis.value(0.5));
    cost.pull(k, approximation.bounds[k].precision, 0);
    cost.gradient(k) -= approximation.bounds[k].shift;
  }
  const Matrix rows = cost.hessian();
  if (eliminate(rates.size(), rates.size() + 1, rows, rows)) {
    factor_.assign(rows[0], rows[rates.size()]);
  }
}

double Conditional::draw(const Vector& uniforms, Vector& x) const {
  const auto& rates = approximation_->rates;
  const size_t n = rates.size();
  x = x_;
  if (n > 0 && factor_.empty()) return -kInfinity;
  const ConstMatrix rows{factor_.data(), n + 1};
  Vector drawn(n + 1, 1);
  double log_weight = -prior_cost_, scales = 1;  // One logarithm serves many scales.
  for (size_t k = n; k-- > 0;) {
    double pull;
    multiply(1, n - k, rows.from(k, k + 1), &drawn[k + 1], &pull);
    // The rate's own bounds are applied exactly, so their stand-in is taken out again.
    const NormalFactor& own = approximation_->bounds[k];
    const double root = 1 / rows[k][k];
    const double precision =
        std::max(root * root - own.precision, least_precision(*problem_, rates[k]));
    const double mean = (-pull * root - own.shift) / precision, scale = std::sqrt(precision);
    const Axis& axis = problem_->unknowns()[rates[k]].axis;
    const auto [z, log_density] = normal::truncated_quantile(
        (axis.lower - mean) * scale, (axis.upper - mean) * scale, uniforms[rates[k]]);
    x[rates[k]] = drawn[k] = std::clamp(mean + z / scale, axis.lower, axis.upper);
    log_weight -= log_density;
    scales *= scale;
    if (scales > 1e100 || scales < 1e-100) log_weight -= std::log(std::exchange(scales, 1));
  }
  log_weight -= std::log(scales) +
                problem_->likelihood().cost(problem_->predict(responses_, x.data()).data()) +
                problem_->rate_prior_cost(x.data(), approximation_->active);
  return std::isfinite(log_weight) ? log_weight : -kInfinity;
}

bool Conditional::moments(Vector& mean, Vector& covariance) const {
  if (factor_.empty()) return false;
  const size_t n = approximation_->rates.size();
  const ConstMatrix rows{factor_.data(), n + 1};
  mean.resize(n);
  // With the factor U, the covariance is the product of U's inverse and its transpose.
  Vector inverse(n * n);
  for (size_t k = 0; k < n; ++k) {
    mean[k] = -rows[k][n];
    inverse[k * n + k] = 1;
    substitute_forward(n - k, n - k, rows.from(k, k), &inverse[k * n + k]);
  }
  Vector transposed(n * n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = i; j < n; ++j) transposed[j * n + i] = inverse[i * n + j];
  }
  covariance.assign(n * n, 0);
  add_product(n, n, n, 1, {transposed.data(), n}, {transposed.data(), n}, {covariance.data(), n});
  substitute_back(n, n, rows, mean.data());
  return true;
}

}  // namespace gcsi
