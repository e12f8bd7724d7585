#include "learn/triangular.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/watch.hpp"

namespace gcsi::learn {

void triangulate(std::size_t count, std::size_t height, Matrix columns) {
  // Less would lose digits to underflow, and is as good as zero.
  constexpr double kLeastLength = 1e-100;
  std::vector<double> projections(count);
  for (std::size_t k = 0; k < std::min(count, height); ++k) {
    double* const normal = columns[k] + k;
    const std::size_t size = height - k, later = count - k - 1;
    const double length = std::sqrt(std::inner_product(normal, normal + size, normal, 0.0));
    const double diagonal = -std::copysign(length, normal[0]);
    if (length > kLeastLength && later > 0) {
      normal[0] -= diagonal;
      const Matrix rest = columns.from(k + 1, k);
      multiply(later, size, rest, normal, projections.data());
      add_product(later, size, 1, 1 / (diagonal * normal[0]), ConstMatrix{projections.data(), 0},
                  ConstMatrix{normal, 0}, rest);
    }
    std::fill_n(normal, size, 0);
    normal[0] = diagonal;
    check_interrupt();
  }
}

}  // namespace gcsi::learn
