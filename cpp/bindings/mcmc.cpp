#include "bindings/common.hpp"

namespace gcsi::bindings {

void bind_mcmc(py::module_) {}

}  // namespace gcsi::bindings
