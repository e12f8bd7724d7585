#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_optimize(py::module_) {}

}  // namespace gcsi::bindings
