#include <torch/extension.h>

void add_scaled(double a, const at::Tensor &x, at::Tensor &y);

at::Tensor saxpy(double a, const at::Tensor &x, const at::Tensor &y) {
  TORCH_CHECK(x.is_cuda() && x.device() == y.device(), "x and y must be on one GPU");
  TORCH_CHECK(x.sizes() == y.sizes() && x.dtype() == y.dtype(), "x and y must have one shape and type");
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  add_scaled(a, x.contiguous(), result);
  return result;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("saxpy", &saxpy, "a * x + y"); }
