#include <pybind11/stl/filesystem.h>

#include "bindings/common.hpp"
#include "onnx/onnx_model.hpp"

namespace gcsi::bindings {

void bind_onnx(py::module_ module) {
  py::class_<ort::Runtime>(module, "Runtime")
      .def(py::init<const std::filesystem::path&>(), "library"_a);

  py::classh<OnnxModel, Model>(module, "OnnxModel")
      .def(py::init<const ort::Runtime&, std::string_view>(), "runtime"_a, "content"_a)
      .def(py::init<const ort::Runtime&, const std::filesystem::path&>(), "runtime"_a, "file"_a)
      .def("metadata", &OnnxModel::metadata);
}

}  // namespace gcsi::bindings
