#include "aquifer/propagator.hpp"

#include <algorithm>
#include <limits>

namespace gcsi {
namespace {

// Where the two methods take about equally long.
constexpr std::size_t kBreakEvenTerms = 5000;

}  // namespace

std::array<double, 2> Query::lag_range() const {
  double shortest = std::numeric_limits<double>::infinity(), longest = 0;
  for (const History& history : histories) {
    for (const Step& step : history) {
      if (step.lag > 0) shortest = std::min(shortest, step.lag);
      longest = std::max(longest, step.lag);
    }
  }
  return {shortest, longest};
}

void Propagator::run(const Transport& transport, const Query& query, double* out,
                     int threads) const {
  if (query.lag_range()[1] == 0) {
    std::fill_n(out, query.injections.size() * query.size_per_injection(), 0.0);
    return;
  }
  const std::size_t most_terms = kBreakEvenTerms * (method_ == Method::kPolynomial ? 100 : 1);
  if (method_ != Method::kRational &&
      propagate_by_polynomial(grid_, transport, query, most_terms, out, threads)) {
    return;
  }
  std::call_once(planned_, [&] {
    std::vector<bool> active(grid_.size());
    for (std::size_t cell = 0; cell < active.size(); ++cell) active[cell] = grid_.active(cell);
    dissection_.emplace(grid_, active, Dissection::Kind::kNinePoint);
  });
  propagate_by_rational(grid_, *dissection_, transport, query, out, threads);
}

}  // namespace gcsi
