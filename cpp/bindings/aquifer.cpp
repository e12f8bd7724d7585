#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_aquifer(py::module_) {}

}  // namespace gcsi::bindings
