// ATen/cuda/CUDAContext.h leads to these, and cuda_fp16.h to nv/target.
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include "module.h"

int launch_fill();

// It makes the gate load the module beside a stub of the driver.
extern "C" __declspec(dllexport) int start_driver() { return cuInit(0); }

// CUDA 13 lacks this call, so the launcher has to restore it for cl too.
extern "C" __declspec(dllexport) int reset() { return cudaThreadExit(); }

extern "C" __declspec(dllexport) void *PyInit_like_torch() {
  return make_module("like_torch", [](void *, void *) { return PyLong_FromLong(launch_fill()); });
}
