#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_inverse(py::module_) {}

}  // namespace gcsi::bindings
