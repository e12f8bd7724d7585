#include "sampling/latin_hypercube.hpp"

#include <memory>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/watch.hpp"
#include "sampling/exchange.hpp"

namespace gcsi {
namespace {

constexpr std::size_t kRowsPerBlock = 1024;
constexpr std::size_t kLeastValuesForThreads = 100'000;
constexpr std::size_t kRowsBetweenChecks = 1 << 20;

// Fisher and Yates's shuffle, growing the permutation as it goes.
void permute(std::uint32_t* strata, std::size_t rows, Random random) {
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % kRowsBetweenChecks == 0) check_interrupt();
    strata[row] = static_cast<std::uint32_t>(row);
    std::swap(strata[row], strata[random.below(row + 1)]);
  }
}

}  // namespace

void latin_hypercube(const Space& space, std::size_t rows, std::uint64_t seed, bool space_filling,
                     int threads, double* x) {
  const std::size_t columns = space.size();
  if (rows * columns < kLeastValuesForThreads) threads = 1;

  // Stream 0 exchanges, the next ones shuffle a column each, and the rest place a block each.
  const auto strata = std::make_unique_for_overwrite<std::uint32_t[]>(rows * columns);
  parallel_for(columns, threads, [&](std::size_t column) {
    permute(&strata[column * rows], rows, Random(seed, 1 + column));
  });

  const double width = 1 / static_cast<double>(rows);
  parallel_blocks(rows, kRowsPerBlock, threads, [&](std::size_t first, std::size_t size) {
    Random random(seed, 1 + columns + first);
    for (std::size_t column = 0; column < columns; ++column) {
      const Axis axis = space_filling ? Axis{} : space[column];
      for (std::size_t row = first; row < first + size; ++row) {
        const double unit = (strata[column * rows + row] + random.uniform()) * width;
        x[row * columns + column] = axis.value(unit);
      }
    }
  });

  if (space_filling) {
    lower_discrepancy(x, rows, columns, Random(seed, 0));
    from_unit(space, x, rows, x);
  }
}

}  // namespace gcsi
