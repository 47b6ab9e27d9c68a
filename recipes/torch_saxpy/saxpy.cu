#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

template <typename T> __global__ void add_scaled_kernel(T a, const T *x, T *y, int64_t count) {
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    y[i] += a * x[i];
  }
}

void add_scaled(double a, const at::Tensor &x, at::Tensor &y) {
  c10::cuda::CUDAGuard guard(x.device());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "saxpy", [&] {
    add_scaled_kernel<scalar_t><<<256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        a, x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}
