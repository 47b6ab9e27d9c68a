// CUB's device-wide algorithms took `bool debug_synchronous` after their stream. CUDA 12 ignored it.
//
// A class cannot be reopened, so each gets a subclass with one more overload, and its name then means that.
#pragma once
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>

#include <tuple>
#include <type_traits>
#include <utility>

namespace cuwheel {

// Whether a call's last argument is the flag. No algorithm takes a bool there otherwise.
template <class... Arguments>
constexpr bool ends_in_flag =
    std::is_same_v<std::decay_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<void *, Arguments...>>>, bool>;

// Calls `function` with all but the flag. A stream that was written as 0 or NULL has become an integer here.
template <class Function, class Arguments, size_t... Before>
cudaError_t without_flag(Function function, Arguments arguments, std::index_sequence<Before...>) {
  auto &stream = std::get<sizeof...(Before)>(arguments);
  if constexpr (std::is_integral_v<std::decay_t<decltype(stream)>>) {
    return function(std::get<Before>(arguments)..., cudaStream_t{});
  } else {
    return function(std::get<Before>(arguments)..., stream);
  }
}

template <class Class>
struct Subclass : Class {
  using Base = Class;
};

}  // namespace cuwheel

// The arguments go on by reference, since a sort tells through its DoubleBuffer where the result is.
#define CUWHEEL_ALGORITHMS(CLASS) struct CLASS##WithFlag : ::cuwheel::Subclass<CLASS>
#define CUWHEEL_WITH_FLAG(NAME)                                                                           \
  using Base::NAME;                                                                                       \
  template <class... Arguments, std::enable_if_t<::cuwheel::ends_in_flag<Arguments...>, int> = 0>         \
  static cudaError_t NAME(void *storage, size_t &bytes, Arguments &&...arguments) {                       \
    return ::cuwheel::without_flag([&](auto &&...kept) { return Base::NAME(storage, bytes, kept...); },   \
                                   std::tie(arguments...),                                                \
                                   std::make_index_sequence<sizeof...(Arguments) - 2>());                 \
  }

CUB_NAMESPACE_BEGIN
CUWHEEL_ALGORITHMS(DeviceAdjacentDifference) {
  CUWHEEL_WITH_FLAG(SubtractLeft) CUWHEEL_WITH_FLAG(SubtractLeftCopy) CUWHEEL_WITH_FLAG(SubtractRight)
  CUWHEEL_WITH_FLAG(SubtractRightCopy)
};
CUWHEEL_ALGORITHMS(DeviceHistogram) {
  CUWHEEL_WITH_FLAG(HistogramEven) CUWHEEL_WITH_FLAG(HistogramRange)
};
CUWHEEL_ALGORITHMS(DeviceMergeSort) {
  CUWHEEL_WITH_FLAG(SortKeys) CUWHEEL_WITH_FLAG(SortKeysCopy) CUWHEEL_WITH_FLAG(SortPairs)
  CUWHEEL_WITH_FLAG(SortPairsCopy) CUWHEEL_WITH_FLAG(StableSortKeys) CUWHEEL_WITH_FLAG(StableSortPairs)
};
CUWHEEL_ALGORITHMS(DevicePartition) {
  CUWHEEL_WITH_FLAG(Flagged) CUWHEEL_WITH_FLAG(If)
};
CUWHEEL_ALGORITHMS(DeviceRadixSort) {
  CUWHEEL_WITH_FLAG(SortKeys) CUWHEEL_WITH_FLAG(SortKeysDescending) CUWHEEL_WITH_FLAG(SortPairs)
  CUWHEEL_WITH_FLAG(SortPairsDescending)
};
CUWHEEL_ALGORITHMS(DeviceReduce) {
  CUWHEEL_WITH_FLAG(ArgMax) CUWHEEL_WITH_FLAG(ArgMin) CUWHEEL_WITH_FLAG(Max) CUWHEEL_WITH_FLAG(Min)
  CUWHEEL_WITH_FLAG(Reduce) CUWHEEL_WITH_FLAG(ReduceByKey) CUWHEEL_WITH_FLAG(Sum)
};
CUWHEEL_ALGORITHMS(DeviceRunLengthEncode) {
  CUWHEEL_WITH_FLAG(Encode) CUWHEEL_WITH_FLAG(NonTrivialRuns)
};
CUWHEEL_ALGORITHMS(DeviceScan) {
  CUWHEEL_WITH_FLAG(ExclusiveScan) CUWHEEL_WITH_FLAG(ExclusiveScanByKey) CUWHEEL_WITH_FLAG(ExclusiveSum)
  CUWHEEL_WITH_FLAG(ExclusiveSumByKey) CUWHEEL_WITH_FLAG(InclusiveScan)
  CUWHEEL_WITH_FLAG(InclusiveScanByKey) CUWHEEL_WITH_FLAG(InclusiveSum)
  CUWHEEL_WITH_FLAG(InclusiveSumByKey)
};
CUWHEEL_ALGORITHMS(DeviceSegmentedRadixSort) {
  CUWHEEL_WITH_FLAG(SortKeys) CUWHEEL_WITH_FLAG(SortKeysDescending) CUWHEEL_WITH_FLAG(SortPairs)
  CUWHEEL_WITH_FLAG(SortPairsDescending)
};
CUWHEEL_ALGORITHMS(DeviceSegmentedReduce) {
  CUWHEEL_WITH_FLAG(ArgMax) CUWHEEL_WITH_FLAG(ArgMin) CUWHEEL_WITH_FLAG(Max) CUWHEEL_WITH_FLAG(Min)
  CUWHEEL_WITH_FLAG(Reduce) CUWHEEL_WITH_FLAG(Sum)
};
CUWHEEL_ALGORITHMS(DeviceSegmentedSort) {
  CUWHEEL_WITH_FLAG(SortKeys) CUWHEEL_WITH_FLAG(SortKeysDescending) CUWHEEL_WITH_FLAG(SortPairs)
  CUWHEEL_WITH_FLAG(SortPairsDescending) CUWHEEL_WITH_FLAG(StableSortKeys)
  CUWHEEL_WITH_FLAG(StableSortKeysDescending) CUWHEEL_WITH_FLAG(StableSortPairs)
  CUWHEEL_WITH_FLAG(StableSortPairsDescending)
};
CUWHEEL_ALGORITHMS(DeviceSelect) {
  CUWHEEL_WITH_FLAG(Flagged) CUWHEEL_WITH_FLAG(If) CUWHEEL_WITH_FLAG(Unique)
  CUWHEEL_WITH_FLAG(UniqueByKey)
};
CUB_NAMESPACE_END

#undef CUWHEEL_ALGORITHMS
#undef CUWHEEL_WITH_FLAG
#define DeviceAdjacentDifference DeviceAdjacentDifferenceWithFlag
#define DeviceHistogram DeviceHistogramWithFlag
#define DeviceMergeSort DeviceMergeSortWithFlag
#define DevicePartition DevicePartitionWithFlag
#define DeviceRadixSort DeviceRadixSortWithFlag
#define DeviceReduce DeviceReduceWithFlag
#define DeviceRunLengthEncode DeviceRunLengthEncodeWithFlag
#define DeviceScan DeviceScanWithFlag
#define DeviceSegmentedRadixSort DeviceSegmentedRadixSortWithFlag
#define DeviceSegmentedReduce DeviceSegmentedReduceWithFlag
#define DeviceSegmentedSort DeviceSegmentedSortWithFlag
#define DeviceSelect DeviceSelectWithFlag
