// THC's BLAS calls. They were cuBLAS's, so matrices are column-major, and they ran on torch's current stream.
#pragma once
#include <climits>
#include <type_traits>

#ifdef _MSC_VER
#pragma comment(lib, "cublas.lib")
#endif

namespace cuwheel::thc {

inline int narrow(int64_t size) {
  TORCH_CHECK(size <= INT_MAX, "cuBLAS takes sizes up to ", INT_MAX, ", not ", size);
  return static_cast<int>(size);
}

inline cublasOperation_t operation(char letter) {
  switch (letter) {
    case 'n': case 'N': return CUBLAS_OP_N;
    case 't': case 'T': return CUBLAS_OP_T;
    case 'c': case 'C': return CUBLAS_OP_C;
  }
  fail("trans must be one of: t, n, c");
}

// The leading dimension of a matrix that is `rows` by `columns` once `letter` is applied. With one column it
// is never used, so THC took any value there, which cuBLAS does not.
inline int leading(int64_t given, int64_t rows, int64_t columns, char letter = 'n') {
  if (operation(letter) == CUBLAS_OP_T) std::swap(rows, columns);
  return narrow(columns <= 1 ? std::max<int64_t>(rows, 1) : given);
}

template <class T>
struct Blas {
  template <class Single, class Double, class... Arguments>
  static void call(Single in_float, Double in_double, Arguments... arguments) {
    const cublasHandle_t handle = at::cuda::getCurrentCUDABlasHandle();
    if constexpr (std::is_same_v<T, float>) {
      check_blas(in_float(handle, arguments...));
    } else {
      check_blas(in_double(handle, arguments...));
    }
  }

  static T dot(int64_t n, const T *x, int64_t incx, const T *y, int64_t incy) {
    T result;
    call(cublasSdot, cublasDdot, narrow(n), x, n == 1 ? 1 : narrow(incx), y, n == 1 ? 1 : narrow(incy), &result);
    return result;
  }

  static void gemv(char trans, int64_t m, int64_t n, T alpha, const T *a, int64_t lda, const T *x, int64_t incx,
                   T beta, T *y, int64_t incy) {
    TORCH_CHECK(incx > 0 && incy > 0, "gemv takes only positive increments");
    call(cublasSgemv, cublasDgemv, operation(trans), narrow(m), narrow(n), &alpha, a, leading(lda, m, n), x,
         narrow(incx), &beta, y, narrow(incy));
  }

  static void ger(int64_t m, int64_t n, T alpha, const T *x, int64_t incx, const T *y, int64_t incy, T *a,
                  int64_t lda) {
    call(cublasSger, cublasDger, narrow(m), narrow(n), &alpha, x, narrow(incx), y, narrow(incy), a,
         leading(lda, m, n));
  }

  static void gemm(char ta, char tb, int64_t m, int64_t n, int64_t k, T alpha, const T *a, int64_t lda,
                   const T *b, int64_t ldb, T beta, T *c, int64_t ldc) {
    call(cublasSgemm, cublasDgemm, operation(ta), operation(tb), narrow(m), narrow(n), narrow(k), &alpha, a,
         leading(lda, m, k, ta), b, leading(ldb, k, n, tb), &beta, c, leading(ldc, m, n));
  }

  // The arrays of pointers are in device memory.
  static void batched(char ta, char tb, int64_t m, int64_t n, int64_t k, T alpha, const T *const *a, int64_t lda,
                      const T *const *b, int64_t ldb, T beta, T *const *c, int64_t ldc, int64_t count) {
    call(cublasSgemmBatched, cublasDgemmBatched, operation(ta), operation(tb), narrow(m), narrow(n), narrow(k),
         &alpha, a, leading(lda, m, k, ta), b, leading(ldb, k, n, tb), &beta, c, leading(ldc, m, n),
         narrow(count));
  }

  static void strided(char ta, char tb, int64_t m, int64_t n, int64_t k, T alpha, const T *a, int64_t lda,
                      int64_t stride_a, const T *b, int64_t ldb, int64_t stride_b, T beta, T *c, int64_t ldc,
                      int64_t stride_c, int64_t count) {
    call(cublasSgemmStridedBatched, cublasDgemmStridedBatched, operation(ta), operation(tb), narrow(m),
         narrow(n), narrow(k), &alpha, a, leading(lda, m, k, ta), stride_a, b, leading(ldb, k, n, tb), stride_b,
         &beta, c, leading(ldc, m, n), stride_c, narrow(count));
  }
};

// Half precision is stored, and single precision is summed.
struct HalfBlas {
  static void strided(char ta, char tb, int64_t m, int64_t n, int64_t k, THHalf alpha, const THHalf *a,
                      int64_t lda, int64_t stride_a, const THHalf *b, int64_t ldb, int64_t stride_b, THHalf beta,
                      THHalf *c, int64_t ldc, int64_t stride_c, int64_t count) {
    const float scales[] = {alpha, beta};
    check_blas(cublasGemmStridedBatchedEx(
        at::cuda::getCurrentCUDABlasHandle(), operation(ta), operation(tb), narrow(m), narrow(n), narrow(k),
        &scales[0], a, CUDA_R_16F, leading(lda, m, k, ta), stride_a, b, CUDA_R_16F, leading(ldb, k, n, tb),
        stride_b, &scales[1], c, CUDA_R_16F, leading(ldc, m, n), stride_c, narrow(count), CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
  }

  static void gemm(char ta, char tb, int64_t m, int64_t n, int64_t k, THHalf alpha, const THHalf *a, int64_t lda,
                   const THHalf *b, int64_t ldb, THHalf beta, THHalf *c, int64_t ldc) {
    strided(ta, tb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
  }
};

}  // namespace cuwheel::thc

#define THCudaBlas_Sdot(state, ...) ::cuwheel::thc::Blas<float>::dot(__VA_ARGS__)
#define THCudaBlas_Ddot(state, ...) ::cuwheel::thc::Blas<double>::dot(__VA_ARGS__)
#define THCudaBlas_Sgemv(state, ...) ::cuwheel::thc::Blas<float>::gemv(__VA_ARGS__)
#define THCudaBlas_Dgemv(state, ...) ::cuwheel::thc::Blas<double>::gemv(__VA_ARGS__)
#define THCudaBlas_Sger(state, ...) ::cuwheel::thc::Blas<float>::ger(__VA_ARGS__)
#define THCudaBlas_Dger(state, ...) ::cuwheel::thc::Blas<double>::ger(__VA_ARGS__)
#define THCudaBlas_Sgemm(state, ...) ::cuwheel::thc::Blas<float>::gemm(__VA_ARGS__)
#define THCudaBlas_Dgemm(state, ...) ::cuwheel::thc::Blas<double>::gemm(__VA_ARGS__)
#define THCudaBlas_Hgemm(state, ...) ::cuwheel::thc::HalfBlas::gemm(__VA_ARGS__)
#define THCudaBlas_SgemmBatched(state, ...) ::cuwheel::thc::Blas<float>::batched(__VA_ARGS__)
#define THCudaBlas_DgemmBatched(state, ...) ::cuwheel::thc::Blas<double>::batched(__VA_ARGS__)
#define THCudaBlas_SgemmStridedBatched(state, ...) ::cuwheel::thc::Blas<float>::strided(__VA_ARGS__)
#define THCudaBlas_DgemmStridedBatched(state, ...) ::cuwheel::thc::Blas<double>::strided(__VA_ARGS__)
#define THCudaBlas_HgemmStridedBatched(state, ...) ::cuwheel::thc::HalfBlas::strided(__VA_ARGS__)
