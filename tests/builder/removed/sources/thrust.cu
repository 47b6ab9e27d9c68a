#include <thrust/device_ptr.h>
#include <thrust/functional.h>

struct IsOdd : thrust::unary_function<int, bool> {
  __host__ __device__ result_type operator()(argument_type value) const { return value % 2; }
};

// Returns 1000 for each value that is not zero, and 1 for each that is odd.
extern "C" int with_thrust(int *values, int count) {
  return 1000 * thrust::count_if(thrust::device, values, values + count, thrust::identity<bool>()) +
         thrust::count_if(thrust::device, values, values + count, IsOdd());
}
