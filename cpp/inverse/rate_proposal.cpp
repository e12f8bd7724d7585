#include "inverse/rate_proposal.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "core/watch.hpp"
#include "inverse/gauss_newton.hpp"
#include "inverse/normal.hpp"

namespace gcsi {
namespace {

using std::size_t;
using Vector = std::vector<double>;

constexpr int kSweeps = 8, kRoughDraws = 8;
constexpr double kHopeless = 300;  // Above the best cost.

// A faint pull to the middle of its range gives a rate that no well sees a proper normal.
double least_precision(const Problem& problem, size_t rate) {
  return 0.25 / (problem.width(rate) * problem.width(rate));
}

// Expectation propagation (Minka): refits one factor, on s = direction . rates + base, so that the
// normal has the moments that it would have with the true factor. That factor is the chance that s,
// plus noise of deviation `blur`, lies in [lower, upper].
void refit(NormalFactor& factor, const Vector& direction, double base, double lower, double upper,
           double blur, Vector& mean, Vector& covariance) {
  const size_t n = mean.size();
  Vector spread(n);
  multiply(n, n, {covariance.data(), n}, direction.data(), spread.data());
  const double variance = std::inner_product(spread.begin(), spread.end(), direction.begin(), 0.0);
  const double centre = std::inner_product(mean.begin(), mean.end(), direction.begin(), base);
  const double others_precision = 1 / variance - factor.precision;
  if (!(others_precision > 0 && others_precision < kInfinity)) return;
  const double others_mean = (centre / variance - factor.shift) / others_precision;
  const double total = std::sqrt(1 / others_precision + blur * blur);
  const auto cut =
      normal::truncated_moments((lower - others_mean) / total, (upper - others_mean) / total);
  const double gain = 1 / (others_precision * total);
  const double true_mean = others_mean + gain * cut.mean;
  const double true_variance = 1 / others_precision - gain * gain * (1 - cut.variance);
  const double precision = std::max(1 / true_variance - others_precision, 0.0);
  const double shift = true_mean * precision + (true_mean - others_mean) * others_precision;
  if (!(true_variance > 0) || !std::isfinite(precision + shift)) return;

  const double added = precision - factor.precision, damping = 1 + added * variance;
  const double move = (shift - factor.shift - added * centre) / damping;
  add_rows(1, n, &move, {spread.data(), n}, mean.data());
  add_product(n, n, 1, -added / damping, {spread.data(), n}, {spread.data(), n},
              {covariance.data(), n});
  factor = {precision, shift};
}

}  // namespace

Conditional::Conditional(const Problem& problem, const Approximation& approximation,
                         const double* responses, const Vector& x)
    : problem_(&problem),
      approximation_(&approximation),
      responses_(responses),
      x_(x),
      prior_cost_(problem.searched_prior_cost(x.data())) {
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
  double log_weight = -prior_cost_;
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
    log_weight -= log_density + std::log(scale);
  }
  log_weight -= problem_->likelihood().cost(problem_->predict(responses_, x.data()).data()) +
                problem_->rate_prior_cost(x.data(), approximation_->active);
  return std::isfinite(log_weight) ? log_weight : -kInfinity;
}

bool Conditional::moments(Vector& mean, Vector& covariance) const {
  if (factor_.empty()) return false;
  const size_t n = approximation_->rates.size();
  const ConstMatrix rows{factor_.data(), n + 1};
  mean.resize(n);
  covariance.assign(n * n, 0);
  for (size_t k = 0; k < n; ++k) {
    mean[k] = -rows[k][n];
    covariance[k * n + k] = 1;
    substitute_forward(n, n, rows, &covariance[k * n]);
    substitute_back(n, n, rows, &covariance[k * n]);
  }
  substitute_back(n, n, rows, mean.data());
  return true;
}

RateProposal::RateProposal(std::shared_ptr<const Problem> problem, Vector reference,
                           Vector predicted)
    : problem_(std::move(problem)),
      reference_(std::move(reference)),
      predicted_(std::move(predicted)) {
  if (reference_.size() != problem_->unknowns().size() ||
      predicted_.size() != problem_->likelihood().size()) {
    throw std::invalid_argument("the reference does not match the problem");
  }
}

const Approximation& RateProposal::approximation(const Pattern& active) const {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = fitted_.find(active); found != fitted_.end()) return found->second;
  }
  Approximation approximation = fit(active);
  const std::lock_guard lock(mutex_);
  return fitted_.try_emplace(active, std::move(approximation)).first->second;
}

Approximation RateProposal::fit(const Pattern& active) const {
  const Problem& problem = *problem_;
  const auto& observations = problem.likelihood().observations();
  Approximation approximation{
      active, {}, std::vector<NormalFactor>(observations.size()), {}, reference_};
  auto& rates = approximation.rates;
  for (const size_t rate : problem.solved()) {
    if (active[problem.unknowns()[rate].suspect]) rates.push_back(rate);
  }
  approximation.bounds.resize(rates.size());

  const Problem restricted = problem.restricted(active);
  Vector start;
  for (const size_t index : restricted.searched()) start.push_back(reference_[index]);
  // There can be thousands of patterns, most of them hopeless, and a rough fit serves each.
  const double hopeless = problem.likelihood().cost(predicted_.data()) +
                          problem.prior_cost(reference_.data()) + kHopeless;
  const Fit best = gauss_newton(restricted, start.data(), 1, {10, 3, 0.02, hopeless});
  for (const size_t index : restricted.searched()) approximation.mode[index] = best.x[index];
  const Vector responses = problem.responses(approximation.mode.data(), 1, 1);

  const Parabolas parabolas = problem.likelihood().expand(predicted_.data());
  // Student's t carries 5/7 of the information that its reweighted parabolas suggest.
  const double information = problem.likelihood().heavy_tails() ? 5.0 / 7 : 1;
  for (size_t i = 0; i < observations.size(); ++i) {
    if (observations[i].censored) continue;
    const double precision = information * parabolas.curvature[i];
    approximation.readings[i] = {precision, precision * predicted_[i] - parabolas.slope[i]};
  }

  Vector mean, covariance, direction(rates.size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    const Conditional conditional(problem, approximation, responses.data(), approximation.mode);
    if (!conditional.moments(mean, covariance)) break;
    for (size_t i = 0; i < observations.size(); ++i) {
      const Observation& limit = observations[i];
      if (!limit.censored) continue;
      for (size_t k = 0; k < rates.size(); ++k) {
        direction[k] = problem.column(responses.data(), rates[k])[i];
      }
      refit(approximation.readings[i], direction, conditional.baseline()[i], -kInfinity,
            limit.value, limit.sigma(limit.value) / information, mean, covariance);
      check_interrupt();
    }
    for (size_t k = 0; k < rates.size(); ++k) {
      std::ranges::fill(direction, 0);
      direction[k] = 1;
      const Axis& axis = problem.unknowns()[rates[k]].axis;
      refit(approximation.bounds[k], direction, 0, axis.lower, axis.upper, 0, mean, covariance);
      check_interrupt();
    }
  }
  Random random(0, 0);
  approximation.log_evidence = log_mean_weight(
      {problem, approximation, responses.data(), approximation.mode}, kRoughDraws, random);
  return approximation;
}

bool RateProposal::shift(Vector& x, const Pattern& from, const Pattern& to) const {
  const Vector &old_mode = approximation(from).mode, &new_mode = approximation(to).mode;
  for (const size_t index : problem_->searched()) {
    const Axis& axis = problem_->unknowns()[index].chart;
    const double unit =
        axis.unit(x[index]) + axis.unit(new_mode[index]) - axis.unit(old_mode[index]);
    if (!(unit >= 0 && unit <= 1)) return false;
    x[index] = axis.value(unit);
  }
  return true;
}

double RateProposal::log_evidence(const Vector& x, const Pattern& active, size_t draws,
                                  Random& random) const {
  const Vector responses = problem_->responses(x.data(), 1, 1);
  return log_mean_weight({*problem_, approximation(active), responses.data(), x}, draws, random);
}

double RateProposal::log_mean_weight(const Conditional& conditional, size_t draws,
                                     Random& random) const {
  Vector uniforms(reference_.size()), drawn, log_weights(draws);
  for (double& log_weight : log_weights) {
    for (double& uniform : uniforms) uniform = random.uniform();
    log_weight = conditional.draw(uniforms, drawn);
  }
  const double largest = std::ranges::max(log_weights);
  if (largest == -kInfinity) return largest;
  double sum = 0;
  for (const double log_weight : log_weights) sum += std::exp(log_weight - largest);
  return largest + std::log(sum / static_cast<double>(draws));
}

}  // namespace gcsi
