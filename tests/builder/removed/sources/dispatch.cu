#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

template <class T>
__global__ void add(T *values, int amount) {
  values[threadIdx.x] = values[threadIdx.x] + T(amount);
}

// Adds 1, 10 and 100, each through another kind of dispatch.
extern "C" void dispatch(void *data, int count, int type) {
  at::Tensor x = at::from_blob(data, {count}, at::device(at::kCUDA).dtype(static_cast<at::ScalarType>(type)));
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.type(), "one", [&] { add<<<1, count>>>(x.data_ptr<scalar_t>(), 1); });
  AT_DISPATCH_ALL_TYPES_AND_HALF(x.type(), "ten", [&] { add<<<1, count>>>(x.data_ptr<scalar_t>(), 10); });
  [&] {
    switch (x.scalar_type()) {
      AT_PRIVATE_CASE_TYPE(at::ScalarType::Half, at::Half, [&] { add<<<1, count>>>((scalar_t *)data, 100); })
      AT_PRIVATE_CASE_TYPE(at::ScalarType::Double, double, [&] { add<<<1, count>>>((scalar_t *)data, 100); })
      default:
        return;
    }
  }();
}
