#include "bindings/common.hpp"
#include "sampling/latin_hypercube.hpp"

namespace gcsi::bindings {

void bind_sampling(py::module_ module) {
  module.def(
      "latin_hypercube",
      [](const Space& space, std::uint32_t rows, std::uint64_t seed, bool space_filling,
         int threads) {
        Array x({std::size_t{rows}, space.size()});
        double* const out = x.mutable_data();
        run_released(py::none(),
                     [&] { latin_hypercube(space, rows, seed, space_filling, threads, out); });
        return x;
      },
      "space"_a, "rows"_a, "seed"_a, "space_filling"_a, "threads"_a);
}

}  // namespace gcsi::bindings
