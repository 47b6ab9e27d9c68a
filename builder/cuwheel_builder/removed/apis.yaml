# What old sources use, and today's torch, CUDA or gcc lacks.
#
# since     The first torch or CUDA without it. Absent for what is missing in every version.
# missing   Patterns for the names and headers that a compiler then says it does not know.
# error     A regular expression for the compiler's output. With `missing`, both must match.
# says      What it is, as the subject of a sentence.
#
# One with a `header` (in headers/) is restored. It must keep the old meaning exactly.
# after     The headers that bring it in, whether they still exist or not. No two entries may share one.
#           Without them it is included before the unit's first line.
# test      A source in tests/builder/removed/sources that needs it.
#
# One without a header only explains a failure, and the first that matches is shown.
# instead   What a source should use now.

apis:
  dispatch-on-type:
    says: Tensor.type() as the first argument of the AT_DISPATCH macros
    since: {torch: "2.6"}
    error: '\berror\b.*DeprecatedTypeProperties.*ScalarType'
    header: dispatch_on_type.h
    after: [ATen/Dispatch.h]
    test: dispatch.cu
  dispatch-and-half:
    says: AT_DISPATCH_ALL_TYPES_AND_HALF
    since: {torch: "2.6"}
    missing: [AT_DISPATCH_ALL_TYPES_AND_HALF]
    header: dispatch_and_half.h
    test: dispatch.cu
  private-case-type:
    says: AT_PRIVATE_CASE_TYPE
    since: {torch: "1.13"}
    missing: [AT_PRIVATE_CASE_TYPE]
    error: 'AT_PRIVATE_CASE_TYPE ?\(\s*(::)?(at|c10|torch)::'
    header: private_case_type.h
    test: dispatch.cu
  private-case-type-named:
    says: AT_PRIVATE_CASE_TYPE with a kernel's name
    since: {torch: "1.13"}
    missing: [AT_PRIVATE_CASE_TYPE]
    error: '(?s)\A(?!.*AT_PRIVATE_CASE_TYPE ?\(\s*(::)?(at|c10|torch)::)'
    header: private_case_type_named.h
    test: checks.cpp
  at-check:
    says: AT_CHECK and AT_WARN
    since: {torch: "1.5"}
    missing: [AT_CHECK, AT_WARN]
    header: at_check.h
    test: checks.cpp
  thc:
    says: THC's errors, streams, allocation and BLAS calls
    since: {torch: "1.11"}
    missing:
      [THC/THC.h, THC/THCGeneral.h, THC/THCGeneral.hpp, THC/THCBlas.h, THC/THCThrustAllocator.cuh, TH/TH.h,
       TH/THGeneral.h, TH/THHalf.h, THCState, THCudaCheck, THCublasCheck, THCudaMalloc, THError, THArgCheck]
    header: thc.h
    after: [THC/THC.h, THC/THCGeneral.h, THC/THCGeneral.hpp, THC/THCBlas.h, THC/THCThrustAllocator.cuh, TH/TH.h,
            TH/THGeneral.h, TH/THHalf.h, THC/THCAtomics.cuh, ATen/cuda/CUDAApplyUtils.cuh]
    test: thc.cu
  thc-ceil-div:
    says: THCCeilDiv and THCRoundUp
    since: {torch: "1.11"}
    missing: [THCCeilDiv, THCRoundUp]
    header: thc_ceil_div.h
    test: thc.cu
  thc-numerics:
    says: THCNumerics' limits, comparisons and arithmetic
    since: {torch: "1.11"}
    missing: [THC/THCNumerics.cuh]
    header: thc_numerics.h
    after: [THC/THCNumerics.cuh]
    test: thc.cu
  cuda-generator:
    says: the header ATen/CUDAGeneratorImpl.h
    since: {torch: "1.11"}
    missing: [ATen/CUDAGeneratorImpl.h]
    header: cuda_generator.h
    after: [ATen/CUDAGeneratorImpl.h]
    test: thc.cu
  sparse-tensor-utils:
    says: the header ATen/SparseTensorUtils.h
    since: {torch: "2.1"}
    missing: [ATen/SparseTensorUtils.h]
    header: sparse_tensor_utils.h
    after: [ATen/SparseTensorUtils.h]
    test: thc.cu
  cuda-thread:
    says: cudaThreadSynchronize and the other cudaThread calls
    since: {cuda: "13.0"}
    missing: [cudaThreadSynchronize, cudaThreadExit, "cudaThread?etLimit", "cudaThread?etCacheConfig"]
    header: cuda_thread.h
    test: cub.cu
  cub-operators:
    says: cub::Sum, Max, Min and CUB's other operators
    since: {cuda: "13.0"}
    missing: ["cub::Sum", "cub::Max", "cub::Min", "cub::Difference", "cub::Division", "cub::Equality",
              "cub::Inequality", CUB_MAX, CUB_MIN]
    header: cub_operators.h
    after: [cub/thread/thread_operators.cuh]
    test: cub.cu
  cub-lanes:
    says: cub::LaneId and CUB's other helpers for warps
    since: {cuda: "13.0"}
    missing: ["cub::LaneId", "cub::WarpId", "cub::LaneMask??", "cub::CTA_SYNC*", "cub::WARP_SYNC", "cub::WARP_A??",
              "cub::WARP_BALLOT"]
    header: cub_lanes.h
    after: [cub/util_ptx.cuh]
    test: cub.cu
  cub-iterators:
    says: CUB's transform, counting, constant and discard iterators
    since: {cuda: "13.0"}
    missing: ["cub::TransformInputIterator", "cub::CountingInputIterator", "cub::ConstantInputIterator",
              "cub::DiscardOutputIterator", "cub/iterator/*put_iterator.cuh"]
    header: cub_iterators.h
    after: [cub/cub.cuh, cub/iterator/transform_input_iterator.cuh, cub/iterator/counting_input_iterator.cuh,
            cub/iterator/constant_input_iterator.cuh, cub/iterator/discard_output_iterator.cuh]
    test: cub.cu
  cub-debug-synchronous:
    says: the debug_synchronous argument of CUB's algorithms
    since: {cuda: "13.0"}
    error: '\berror\b.*cub::(\w+::)?Device\w+::.*\n.*argument types are: \(.*, (const )?(__nv_)?bool\)'
    header: cub_debug_synchronous.h
    after: [cub/device/device_adjacent_difference.cuh, cub/device/device_histogram.cuh,
            cub/device/device_merge_sort.cuh, cub/device/device_partition.cuh, cub/device/device_radix_sort.cuh,
            cub/device/device_reduce.cuh, cub/device/device_run_length_encode.cuh, cub/device/device_scan.cuh,
            cub/device/device_segmented_radix_sort.cuh, cub/device/device_segmented_reduce.cuh,
            cub/device/device_segmented_sort.cuh, cub/device/device_select.cuh]
    test: cub.cu
  thrust-functions:
    says: thrust::unary_function, binary_function and identity
    since: {cuda: "13.0"}
    missing: ["thrust::unary_function", "thrust::binary_function", "thrust::identity"]
    header: thrust_functions.h
    after: [thrust/functional.h]
    test: thrust.cu

  th-tensors:
    says: the C API of TH and THC, apart from its errors, streams, allocation and BLAS calls
    since: {torch: "1.11"}
    missing: ["TH/*", "THC/*", "THCuda*", "THC[A-Z]*", "TH*Tensor*"]
    instead: at::Tensor and its functions
  is-variable:
    says: Tensor.is_variable()
    since: {torch: "2.14"}
    missing: ["Tensor::is_variable"]
    instead: nothing, as every tensor is a variable
  torch-linalg:
    says: the namespace torch::linalg
    since: {torch: "2.6"}
    error: '\berror\b.*(torch::linalg\b|(\n.*){1,2}torch::linalg::)|\btorch/linalg\.h\b'
    instead: functions like at::linalg_inv
  guts-make-unique:
    says: c10::guts::make_unique_base
    since: {torch: "2.6"}
    missing: ["guts::make_unique_base"]
    instead: std::make_unique
  vec-map-references:
    says: at::vec's maps with a function that takes its vectors by mutable reference
    since: {torch: "2.8"}
    error: 'functional_bfloat16\.h.*\berror\b.*convert_to_float<(float|double)>'
    instead: const references
  device-properties:
    says: the clock rates, the compute mode and other fields of cudaDeviceProp
    since: {cuda: "13.0"}
    missing: ["cudaDeviceProp::*"]
    instead: cudaDeviceGetAttribute
  cccl-2:
    says: Thrust's asynchronous algorithms and optional, and CUB's SpMV and grid barrier
    since: {cuda: "13.0"}
    missing: ["thrust/async/*", thrust/future.h, thrust/event.h, thrust/optional.h, thrust/limits.h,
              "thrust::optional", "cub::DeviceSpmv", "cub::GridBarrier*", cub/device/device_spmv.cuh,
              cub/grid/grid_barrier.cuh]
    instead: thrust::cuda::par_nosync, cuda::std, cuSPARSE and cooperative groups
  own-cub:
    says: room for a source's own copy of CUB 1, as Thrust now includes the toolkit's
    since: {cuda: "11.0"}
    error: '\berror\b.*"cub::\w+" (matches|is ambiguous).*\n.*cub::CUB_\d+'
    instead: the toolkit's CUB, which it gets once its own cub/ directory is deleted
  texture-references:
    says: texture references
    since: {cuda: "12.0"}
    missing: [texture, "cudaBindTexture*", cudaUnbindTexture]
    instead: texture objects
  legacy-cusparse:
    says: cuSPARSE's older products and conversions, such as csrgemm and csrmm
    since: {cuda: "12.0"}
    missing: ["cusparse?csrgemm*", "cusparse?csrmm*", "cusparse?csrmv*", "cusparse?csr2csc", "cusparse?csr2dense",
              "cusparse?dense2csr"]
    instead: cuSPARSE's generic API

# Headers that others used to include, each with the names that show that it is needed.
# They are restored for every version, and tested by standard.cpp and thrust.cu.
includes:
  algorithm: ["std::min", "std::max", "std::sort", "std::stable_sort", "std::find", "std::find_if", "std::copy",
              "std::fill", "std::reverse", "std::transform", "std::for_each", "std::m??_element", "std::a??_of"]
  array: ["std::array"]
  assert.h: [assert]
  cstdint: ["std::int*_t", "std::uint*_t"]
  float.h: ["FLT_M??", "DBL_M??", FLT_EPSILON, DBL_EPSILON]
  functional: ["std::function"]
  iostream: ["std::cout", "std::cerr", "std::endl"]
  limits: ["std::numeric_limits"]
  limits.h: ["INT_M??", UINT_MAX, "LONG_M??", "LLONG_M??", CHAR_BIT]
  memory: ["std::unique_ptr", "std::shared_ptr", "std::make_unique", "std::make_shared"]
  numeric: ["std::iota", "std::accumulate", "std::partial_sum"]
  optional: ["std::optional", "std::nullopt"]
  stdexcept: ["std::runtime_error", "std::invalid_argument", "std::logic_error", "std::out_of_range"]
  stdint.h: ["int[0-9]*_t", "uint[0-9]*_t", intptr_t, uintptr_t]
  stdio.h: [printf, fprintf, stderr]
  string: ["std::string", "std::to_string"]
  string.h: [memcpy, memset, strlen, strcmp]
  tuple: ["std::tuple", "std::make_tuple", "std::tie"]
  vector: ["std::vector"]
  thrust/binary_search.h: ["thrust::lower_bound", "thrust::upper_bound", "thrust::binary_search"]
  thrust/copy.h: ["thrust::copy", "thrust::copy_if", "thrust::copy_n"]
  thrust/count.h: ["thrust::count", "thrust::count_if"]
  thrust/distance.h: ["thrust::distance"]
  thrust/execution_policy.h: ["thrust::device", "thrust::host", "thrust::seq"]
  thrust/extrema.h: ["thrust::m??_element", "thrust::min", "thrust::max"]
  thrust/fill.h: ["thrust::fill", "thrust::fill_n"]
  thrust/for_each.h: ["thrust::for_each"]
  thrust/functional.h: ["thrust::plus", "thrust::maximum", "thrust::minimum", "thrust::less", "thrust::greater",
                        "thrust::equal_to", "thrust::multiplies"]
  thrust/host_vector.h: ["thrust::host_vector"]
  thrust/iterator/constant_iterator.h: ["thrust::*constant_iterator"]
  thrust/iterator/counting_iterator.h: ["thrust::*counting_iterator"]
  thrust/iterator/transform_iterator.h: ["thrust::*transform_iterator"]
  thrust/iterator/zip_iterator.h: ["thrust::*zip_iterator"]
  thrust/pair.h: ["thrust::pair", "thrust::make_pair"]
  thrust/reduce.h: ["thrust::reduce", "thrust::reduce_by_key"]
  thrust/remove.h: ["thrust::remove", "thrust::remove_if"]
  thrust/scan.h: ["thrust::??clusive_scan*"]
  thrust/sequence.h: ["thrust::sequence"]
  thrust/sort.h: ["thrust::sort*", "thrust::stable_sort*"]
  thrust/transform.h: ["thrust::transform"]
  thrust/tuple.h: ["thrust::tuple", "thrust::make_tuple", "thrust::get", "thrust::tie"]
  thrust/unique.h: ["thrust::unique*"]
