#include "mcmc/convergence.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "core/parallel.hpp"
#include "mcmc/autocovariance.hpp"

namespace gcsi {
namespace {

// Equal draws in a row, as rejections leave them.
struct Run {
  double value;
  std::uint32_t first, count;
};

// For p up to 1/2: Abramowitz and Stegun 26.2.23, polished by Halley's method.
double normal_quantile(double p) {
  const double t = std::sqrt(-2 * std::log(p));
  const double z = (2.515517 + t * (0.802853 + t * 0.010328)) /
                       (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
                   t;
  const double excess = 0.5 * std::erfc(-z / std::numbers::sqrt2) - p;
  const double step = excess * std::sqrt(2 * std::numbers::pi) * std::exp(z * z / 2);
  return z - step / (1 + z * step / 2);
}

// A radix sort on the values in single precision does nearly all the work, several times faster
// than comparisons would.
void sort_by_value(std::vector<Run>& runs) {
  const auto key = [origin = runs.back().value](const Run& run) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(run.value - origin) + 0.0f);
    return bits ^ (bits >> 31 ? ~0u : 1u << 31);
  };
  std::vector<Run> sorted(runs.size());
  for (const int shift : {0, 11, 22}) {
    std::array<std::uint32_t, 2048> next{};
    for (const Run& run : runs) ++next[key(run) >> shift & 2047];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0u);
    for (const Run& run : runs) sorted[next[key(run) >> shift & 2047]++] = run;
    runs.swap(sorted);
  }
  for (auto first = runs.begin(), last = first; first != runs.end(); first = last) {
    while (last != runs.end() && key(*last) == key(*first)) ++last;
    if (last - first > 1) std::ranges::sort(first, last, {}, &Run::value);
  }
}

double order_statistic(const std::vector<Run>& sorted, std::size_t rank) {
  auto run = sorted.begin();
  for (; rank >= run->count; ++run) rank -= run->count;
  return run->value;
}

// Replaces sorted values by their sorted distances from `centre`.
void fold(std::vector<Run>& sorted, double centre) {
  const auto above = std::ranges::lower_bound(sorted, centre, {}, &Run::value);
  for (Run& run : sorted) run.value = std::abs(run.value - centre);
  std::reverse(sorted.begin(), above);
  std::ranges::inplace_merge(sorted, above, {}, &Run::value);
}

// The statistics of `chains` half chains of `length` draws each.
class SplitChains {
 public:
  SplitChains(std::size_t chains, std::size_t length)
      : chains_(chains), length_(length), autocovariance_(chains, length), scores_(2 * size() - 1) {
    for (std::size_t i = 0; i < size(); ++i) {
      const double rank = 1 + static_cast<double>(i) / 2;
      scores_[i] = normal_quantile((rank - 0.375) / (static_cast<double>(size()) + 0.25));
      scores_[scores_.size() - 1 - i] = -scores_[i];
    }
  }

  std::size_t size() const { return chains_ * length_; }

  Convergence diagnose(std::vector<Run> runs, bool with_tail) const {
    sort_by_value(runs);
    std::vector<double> series(size());
    Convergence result;
    if (with_tail) result.tail_size = tail_size(runs, series);
    normal_scores(runs, series);
    const Variances bulk = centre(series);
    result.bulk_size = effective_size(series, bulk);
    fold(runs, (order_statistic(runs, size() / 2 - 1) + order_statistic(runs, size() / 2)) / 2);
    normal_scores(runs, series);
    result.rhat = std::max(bulk.rhat(), centre(series).rhat());
    return result;
  }

 private:
  struct Variances {
    double within, pooled;

    double rhat() const { return pooled == 0 ? 1 : std::sqrt(pooled / within); }
  };

  // Tied draws share the score of their mean rank.
  void normal_scores(const std::vector<Run>& sorted, std::vector<double>& series) const {
    std::size_t below = 0;
    for (auto first = sorted.begin(), last = first; first != sorted.end();) {
      std::size_t tied = 0;
      for (; last != sorted.end() && last->value == first->value; ++last) tied += last->count;
      const double score = scores_[2 * below + tied - 1];
      for (; first != last; ++first) std::fill_n(&series[first->first], first->count, score);
      below += tied;
    }
  }

  // Subtracts each chain's mean. Sums start from a draw, so a constant has no variance at all.
  Variances centre(std::vector<double>& series) const {
    const double n = static_cast<double>(length_), m = static_cast<double>(chains_);
    std::vector<double> means;
    double squares = 0;
    for (double* x = series.data(); x < series.data() + size(); x += length_) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::size_t t = 0; t < length_; ++t) sum += x[t] - x[0];
      const double mean = x[0] + sum / n;
#pragma omp simd reduction(+ : squares)
      for (std::size_t t = 0; t < length_; ++t) {
        x[t] -= mean;
        squares += x[t] * x[t];
      }
      means.push_back(mean);
    }
    double offset = 0, between = 0;
    for (const double mean : means) offset += (mean - means[0]) / m;
    for (const double mean : means) between += std::pow(mean - means[0] - offset, 2) / (m - 1);
    return {squares / (m * (n - 1)), squares / (m * n) + between};
  }

  // Geyer's initial monotone sequence, ended as Stan and ArviZ end it.
  double effective_size(const std::vector<double>& centred, const Variances& variances) const {
    const double count = static_cast<double>(size());
    if (variances.pooled == 0) return count;
    const std::vector<double> products = autocovariance_.lagged_products(centred.data());
    const auto correlation = [&](std::size_t lag) {
      return lag == 0 ? 1 : 1 - (variances.within - products[lag] / count) / variances.pooled;
    };
    double time = -1, smallest = kInfinity, pair = 1 + correlation(1);
    std::size_t lag = 0;
    while (lag + 4 < length_ && pair > 0) {
      smallest = std::min(smallest, pair);
      time += 2 * smallest;
      lag += 2;
      pair = correlation(lag) + correlation(lag + 1);
    }
    if (pair >= 0 || correlation(lag) > 0) time += correlation(lag);
    return count / std::max(time, 1 / std::log10(count));
  }

  double tail_size(const std::vector<Run>& sorted, std::vector<double>& series) const {
    double least = kInfinity;
    for (const std::size_t percent : {5, 95}) {
      const double quantile = order_statistic(sorted, (size() - 1) * percent / 100);
      for (const Run& run : sorted) {
        std::fill_n(&series[run.first], run.count, run.value <= quantile);
      }
      least = std::min(least, effective_size(series, centre(series)));
    }
    return least;
  }

  std::size_t chains_, length_;
  Autocovariance autocovariance_;
  std::vector<double> scores_;  // For the ranks 1, 1.5, 2, ...
};

}  // namespace

std::vector<Convergence> diagnose(const double* draws, std::size_t chains, std::size_t length,
                                  std::size_t dimensions, bool with_tail, int threads) {
  std::vector<Convergence> results(dimensions);
  if (chains == 0 || length < 4) return results;
  if (chains * length > UINT32_MAX) throw std::invalid_argument("too many draws; thin them");
  const std::size_t half = length / 2;
  const SplitChains split(2 * chains, half);
  parallel_for(dimensions, threads, [&](std::size_t axis) {
    std::vector<Run> runs;
    runs.reserve(split.size());
    std::uint32_t index = 0;
    for (std::size_t part = 0; part < 2 * chains; ++part) {
      const std::size_t first = part / 2 * length + part % 2 * (length - half);
      for (std::size_t t = first; t < first + half; ++t, ++index) {
        const double value = draws[t * dimensions + axis];
        if (!std::isfinite(value)) return;
        if (runs.empty() || runs.back().value != value) runs.push_back({value, index, 0});
        ++runs.back().count;
      }
    }
    results[axis] = split.diagnose(std::move(runs), with_tail);
  });
  return results;
}

}  // namespace gcsi
