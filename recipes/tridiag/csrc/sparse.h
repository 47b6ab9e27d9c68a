// The GPU work. This header has no CUDA in it and sparse.cu no Python, so one compile serves every Python.
// Both functions wait for the device before and after, and throw std::runtime_error.
#pragma once

#include <cstdint>

struct Systems {
  const void *lower, *diagonal, *upper;
  void *rhs;
  int size, count;
  bool doubles;
};

struct Product {
  void *row_starts, *columns, *values, *x, *out;
  int64_t rows, width, nonzeros;
  bool doubles, long_indices;
};

void solve(const Systems &systems);
void multiply(const Product &product);
