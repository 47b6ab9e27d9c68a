#include "sparse.h"

#include <cusparse.h>

#include <memory>
#include <stdexcept>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

std::shared_ptr<void> allocate(size_t bytes) {
  void *memory;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

// Works on the GPU that holds an array, whichever is current, and after every stream's earlier work.
class Session {
 public:
  explicit Session(const void *array) {
    cudaPointerAttributes place;
    check(cudaPointerGetAttributes(&place, array));
    check(cudaGetDevice(&previous_));
    check(cudaSetDevice(place.device));
    check(cudaDeviceSynchronize());
    check(cusparseCreate(&handle));
  }
  ~Session() {
    cusparseDestroy(handle);
    cudaSetDevice(previous_);
  }
  cusparseHandle_t handle;

 private:
  int previous_;
};

// cuSPARSE wants zeros in the two places of each system that lie outside its matrix.
template <typename T>
__global__ void copy_bands(const T *lower, const T *upper, T *bands, int size, size_t total) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= total) return;
  bands[i] = i % size == 0 ? 0 : lower[i];
  bands[total + i] = i % size == size - 1 ? 0 : upper[i];
}

template <typename T, typename Measure, typename Solve>
void solve_as(const Systems &s, Measure measure, Solve run) {
  constexpr unsigned threads = 256;
  Session session(s.rhs);
  size_t total = size_t(s.size) * s.count, bytes;
  auto bands = allocate(2 * total * sizeof(T));
  T *lower = static_cast<T *>(bands.get()), *upper = lower + total, *rhs = static_cast<T *>(s.rhs);
  auto diagonal = static_cast<const T *>(s.diagonal);
  copy_bands<<<unsigned((total + threads - 1) / threads), threads>>>(
      static_cast<const T *>(s.lower), static_cast<const T *>(s.upper), lower, s.size, total);
  check(cudaGetLastError());
  check(measure(session.handle, s.size, lower, diagonal, upper, rhs, s.count, s.size, &bytes));
  auto scratch = allocate(bytes);
  check(run(session.handle, s.size, lower, diagonal, upper, rhs, s.count, s.size, scratch.get()));
  check(cudaDeviceSynchronize());
}

std::shared_ptr<cusparseDnVecDescr> vector(int64_t size, void *values, cudaDataType type) {
  cusparseDnVecDescr_t made;
  check(cusparseCreateDnVec(&made, size, values, type));
  return {made, cusparseDestroyDnVec};
}

template <typename T>
void multiply_as(const Product &p, cudaDataType type) {
  Session session(p.out);
  auto index = p.long_indices ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
  cusparseSpMatDescr_t matrix;
  check(cusparseCreateCsr(&matrix, p.rows, p.width, p.nonzeros, p.row_starts, p.columns, p.values, index,
                          index, CUSPARSE_INDEX_BASE_ZERO, type));
  std::shared_ptr<cusparseSpMatDescr> owner(matrix, cusparseDestroySpMat);
  auto x = vector(p.width, p.x, type), out = vector(p.rows, p.out, type);
  const T one = 1, zero = 0;
  const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes;
  check(cusparseSpMV_bufferSize(session.handle, plain, &one, matrix, x.get(), &zero, out.get(), type,
                                CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
  auto scratch = allocate(bytes);
  check(cusparseSpMV(session.handle, plain, &one, matrix, x.get(), &zero, out.get(), type,
                     CUSPARSE_SPMV_ALG_DEFAULT, scratch.get()));
  check(cudaDeviceSynchronize());
}

}  // namespace

void solve(const Systems &s) {
  if (s.doubles) solve_as<double>(s, cusparseDgtsv2StridedBatch_bufferSizeExt, cusparseDgtsv2StridedBatch);
  else solve_as<float>(s, cusparseSgtsv2StridedBatch_bufferSizeExt, cusparseSgtsv2StridedBatch);
}

void multiply(const Product &p) {
  if (p.doubles) multiply_as<double>(p, CUDA_R_64F);
  else multiply_as<float>(p, CUDA_R_32F);
}
