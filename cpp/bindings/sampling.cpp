#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_sampling(py::module_) {}

}  // namespace gcsi::bindings
