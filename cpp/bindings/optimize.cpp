#include "bindings/common.hpp"
#include "optimize/aha.hpp"

namespace gcsi::bindings {
namespace {

Array as_rows(const Optimizer& optimizer, std::span<const double> points) {
  return Array({optimizer.population(), optimizer.dimensions()}, points.data());
}

template <class Range>
auto as_array(const Range& values) {
  return ArrayOf<typename Range::value_type>(std::ssize(values), values.data());
}

void tell(Optimizer& optimizer, const Array& values) {
  if (static_cast<std::size_t>(values.size()) != optimizer.population()) {
    throw std::invalid_argument("expected one value for each proposed point");
  }
  optimizer.tell(values.data());
}

py::tuple save(const Optimizer& optimizer) {
  const Optimizer::State state = optimizer.save();
  return py::make_tuple(as_array(state.integers), as_array(state.reals));
}

void restore(Optimizer& optimizer, const ArrayOf<std::uint64_t>& integers, const Array& reals) {
  optimizer.restore({to_vector(integers), to_vector(reals)});
}

Array advance_released(Optimizer& optimizer, const Model& objective, const Space& space,
                       std::size_t generations, int threads, const py::object& progress) {
  return as_array(run_released(
      progress, [&] { return advance(optimizer, objective, space, generations, threads); }));
}

}  // namespace

void bind_optimize(py::module_ module) {
  py::classh<Optimizer>(module, "Optimizer")
      .def("proposal", [](const Optimizer& self) { return as_rows(self, self.proposal()); })
      .def("tell", &tell, "values"_a)
      .def("points", [](const Optimizer& self) { return as_rows(self, self.points()); })
      .def("values", [](const Optimizer& self) { return as_array(self.values()); })
      .def("save", &save)
      .def("restore", &restore, "integers"_a, "reals"_a)
      .def("advance", &advance_released, "objective"_a, "space"_a, "generations"_a, "threads"_a = 1,
           "progress"_a = py::none());

  py::classh<Aha, Optimizer>(module, "Aha")
      .def(py::init<std::size_t, std::size_t, std::uint64_t>(), "population"_a, "dimensions"_a,
           "seed"_a);
}

}  // namespace gcsi::bindings
