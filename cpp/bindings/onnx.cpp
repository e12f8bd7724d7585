#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_onnx(py::module_) {}

}  // namespace gcsi::bindings
