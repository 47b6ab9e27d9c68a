#pragma once

THRUST_NAMESPACE_BEGIN
template <class Argument, class Result>
struct unary_function {
  using argument_type = Argument;
  using result_type = Result;
};

template <class First, class Second, class Result>
struct binary_function {
  using first_argument_type = First;
  using second_argument_type = Second;
  using result_type = Result;
};

// It returns a copy. A reference would dangle where the argument is first converted to T.
template <class T = void>
struct identity : unary_function<T, T> {
  __host__ __device__ constexpr T operator()(const T &value) const { return value; }
};

template <>
struct identity<void> {
  template <class T>
  __host__ __device__ constexpr T &&operator()(T &&value) const {
    return static_cast<T &&>(value);
  }
};
THRUST_NAMESPACE_END
