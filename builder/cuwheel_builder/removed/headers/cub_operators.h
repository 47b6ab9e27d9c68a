#pragma once
#include <cuda/std/functional>
#include <cuda/std/type_traits>

// Of two values that do not compare, such as a number and NaN, these give the first.
#ifndef CUB_MAX
#define CUB_MAX(first, second) ((second) > (first) ? (second) : (first))
#endif
#ifndef CUB_MIN
#define CUB_MIN(first, second) ((second) < (first) ? (second) : (first))
#endif

CUB_NAMESPACE_BEGIN
using Sum = ::cuda::std::plus<>;
using Difference = ::cuda::std::minus<>;
using Division = ::cuda::std::divides<>;
using Equality = ::cuda::std::equal_to<>;
using Inequality = ::cuda::std::not_equal_to<>;

struct Max {
  template <class A, class B>
  __host__ __device__ ::cuda::std::common_type_t<A, B> operator()(A &&first, B &&second) const {
    return CUB_MAX(first, second);
  }
};

struct Min {
  template <class A, class B>
  __host__ __device__ ::cuda::std::common_type_t<A, B> operator()(A &&first, B &&second) const {
    return CUB_MIN(first, second);
  }
};
CUB_NAMESPACE_END
