// The one interface that optimisers and samplers see.
#pragma once

#include <cstddef>
#include <limits>

namespace gcsi {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Maps a batch of parameter vectors to a batch of predictions. An objective or a log density is a
// model with one output.
class Model {
 public:
  virtual ~Model() = default;
  virtual std::size_t inputs() const = 0;
  virtual std::size_t outputs() const = 0;

  // x is (rows, inputs) and y is (rows, outputs), row-major. An infeasible row gives NaN. May be
  // called from several threads at once; the result does not depend on `threads`.
  virtual void evaluate(const double* x, std::size_t rows, double* y, int threads) const = 0;
};

}  // namespace gcsi
