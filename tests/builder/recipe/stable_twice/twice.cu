// An operator that uses only the stable ABIs of torch and of Python.
#include <Python.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::stable::Tensor;

__global__ void kernel(const float *in, float *out) { out[blockIdx.x] = 2 * in[blockIdx.x]; }

Tensor twice(const Tensor &in) {
  Tensor out = torch::stable::empty_like(in);
  void *stream;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(in.get_device_index(), &stream));
  kernel<<<in.numel(), 1, 0, (cudaStream_t)stream>>>((float *)in.data_ptr(), (float *)out.data_ptr());
  return out;
}

STABLE_TORCH_LIBRARY(stable_twice, library) { library.def("twice(Tensor x) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(stable_twice, CUDA, library) { library.impl("twice", TORCH_BOX(&twice)); }

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "stable_twice"};
PyMODINIT_FUNC PyInit_stable_twice() { return PyModuleDef_Init(&definition); }
