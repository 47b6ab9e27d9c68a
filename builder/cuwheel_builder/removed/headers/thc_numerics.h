// THCNumerics' limits, comparisons and arithmetic. Its other functions differed by type, and are left out.
#pragma once
#include <ATen/ATen.h>

#include <ATen/cuda/NumericLimits.cuh>

template <class T>
struct THCNumerics {
  C10_HOST_DEVICE static T min() { return at::numeric_limits<T>::lowest(); }
  C10_HOST_DEVICE static T max() { return at::numeric_limits<T>::max(); }
  C10_HOST_DEVICE static T lower_bound() { return at::numeric_limits<T>::lower_bound(); }
  C10_HOST_DEVICE static T upper_bound() { return at::numeric_limits<T>::upper_bound(); }
  C10_HOST_DEVICE static bool eq(T x, T y) { return x == y; }
  C10_HOST_DEVICE static bool ne(T x, T y) { return x != y; }
  C10_HOST_DEVICE static bool lt(T x, T y) { return x < y; }
  C10_HOST_DEVICE static bool le(T x, T y) { return x <= y; }
  C10_HOST_DEVICE static bool gt(T x, T y) { return x > y; }
  C10_HOST_DEVICE static bool ge(T x, T y) { return x >= y; }
  C10_HOST_DEVICE static T add(T x, T y) { return x + y; }
  C10_HOST_DEVICE static T sub(T x, T y) { return x - y; }
  C10_HOST_DEVICE static T mul(T x, T y) { return x * y; }
  C10_HOST_DEVICE static T div(T x, T y) { return x / y; }
};
