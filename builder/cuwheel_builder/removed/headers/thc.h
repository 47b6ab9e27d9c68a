// THC's errors, streams and allocation, over c10.
//
// THCState held nothing that these calls still need. They are macros that leave their `state` unevaluated,
// since many sources only declare it, as `extern THCState *state;`, and torch no longer defines it.
#pragma once
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <torch/version.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <string>

struct THCState {};
using THHalf = at::Half;

namespace cuwheel::thc {

inline THCState *initialized() {
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 6
  at::globalContext().lazyInitCUDA();
#else
  at::globalContext().lazyInitDevice(at::kCUDA);
#endif
  static THCState state;
  return &state;
}

// TH's messages are formats for printf, while torch's macros join their arguments.
inline std::string formatted(const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

template <class... Values>
[[noreturn]] void fail(const char *format, Values... values) {
  TORCH_CHECK(false, formatted(format, values...));
}

template <class... Values>
void check_argument(bool holds, int position, const char *format, Values... values) {
  TORCH_CHECK(holds, "invalid argument ", position, ": ", formatted(format, values...));
}

inline void check(cudaError_t status) { C10_CUDA_CHECK(status); }
inline void check_blas(cublasStatus_t status) { TORCH_CUDABLAS_CHECK(status); }

inline void *allocate(size_t bytes) {
  initialized();
  return c10::cuda::CUDACachingAllocator::raw_alloc(bytes);
}

}  // namespace cuwheel::thc

// `at::globalContext().lazyInitCUDA()` returned the state. A macro cannot add a member, so it calls one
// that exists, and then goes on with the expression.
#define lazyInitCUDA() hasCUDA() ? ::cuwheel::thc::initialized() : ::cuwheel::thc::initialized()
#define getTHCState() lazyInitCUDA()

#define THError ::cuwheel::thc::fail
#define THArgCheck ::cuwheel::thc::check_argument
#define THAssert(condition) TORCH_CHECK(condition, "Assertion `" #condition "' failed.")
#define THCudaCheck(status) ::cuwheel::thc::check(status)
#define THCublasCheck(status) ::cuwheel::thc::check_blas(status)
#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))

#define THCState_getCurrentStream(state) ::c10::cuda::getCurrentCUDAStream().stream()
#define THCState_getCurrentStreamOnDevice(state, device) ::c10::cuda::getCurrentCUDAStream(device).stream()
#define THCState_getCurrentBlasHandle(state) ::at::cuda::getCurrentCUDABlasHandle()
#define THCState_getCurrentDeviceProperties(state) ::at::cuda::getCurrentDeviceProperties()
#define THCudaMalloc(state, bytes) ::cuwheel::thc::allocate(bytes)
#define THCudaFree(state, pointer) ::c10::cuda::CUDACachingAllocator::raw_delete(pointer)

struct THCThrustAllocator {
  using value_type = char;
  THCThrustAllocator(THCState *) {}
  char *allocate(std::ptrdiff_t bytes) { return static_cast<char *>(THCudaMalloc(nullptr, bytes)); }
  void deallocate(char *pointer, size_t) { THCudaFree(nullptr, pointer); }
};

#include "thc_blas.h"
