// A function for each type that torch has a pybind11 caster for. Nothing here names a caster or its header.
#include <torch/extension.h>

template <class T> T same(T value) { return value; }

PYBIND11_MODULE(casters, module) {
  module.def("Tensor", same<at::Tensor>);
  module.def("Storage", same<at::Storage>);
  module.def("Generator", same<at::Generator>);
  module.def("IntArrayRef", [](at::IntArrayRef values) { return values.size(); });
  module.def("SymIntArrayRef", [](at::SymIntArrayRef values) { return values.size(); });
  module.def("ArrayRef", [] { return at::ArrayRef<c10::SymNode>(); });
  module.def("MemoryFormat", same<at::MemoryFormat>);
  module.def("Device", same<at::Device>);
  module.def("ScalarType", same<at::ScalarType>);
  module.def("Stream", same<c10::Stream>);
  module.def("DispatchKey", same<c10::DispatchKey>);
  module.def("Scalar", [] { return c10::Scalar(2.5); });
  module.def("SymInt", same<c10::SymInt>);
  module.def("SymFloat", same<c10::SymFloat>);
  module.def("SymBool", same<c10::SymBool>);
  module.def("complex", same<c10::complex<double>>);
  module.def("containers", same<std::vector<std::optional<at::Tensor>>>);
}
