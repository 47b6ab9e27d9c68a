#include <cub/cub.cuh>

struct Halved {
  __host__ __device__ float operator()(int value) const { return value / 2.0f; }
};

__global__ void reduce(int *out) {
  using Warp = cub::WarpReduce<int>;
  __shared__ Warp::TempStorage storage[3];
  int lane = cub::LaneId();
  int sum = Warp(storage[0]).Reduce(lane, cub::Sum());
  int most = Warp(storage[1]).Reduce(lane, cub::Max());
  int least = Warp(storage[2]).Reduce(lane + 5, cub::Min());
  if (lane == 0) out[0] = sum, out[1] = most, out[2] = least;
}

// Writes the sum, the largest and 5 more than the least of 32 lanes, and then the running sums of i / 2.
extern "C" int with_cub(int *out, int count, void *storage, size_t bytes) {
  reduce<<<1, 32>>>(out);
  using Counting = cub::CountingInputIterator<int>;
  cub::TransformInputIterator<int, Halved, Counting> halves(Counting(0), Halved());
  size_t needed = 0;
  cub::DeviceScan::InclusiveSum(nullptr, needed, halves, out + 3, count);
  if (needed > bytes) return -1;
  int status = cub::DeviceScan::InclusiveSum(storage, bytes, halves, out + 3, count, 0, false);
  return status ? status : cudaThreadSynchronize();
}

// Sorts by 8 bits, and returns which of the two buffers holds the result.
extern "C" int sort_bytes(unsigned *keys, unsigned *spare, int count, void *storage, size_t bytes) {
  cub::DoubleBuffer<unsigned> buffers(keys, spare);
  cudaStream_t stream = nullptr;
  const bool debug = true;
  cub::DeviceRadixSort::SortKeys(storage, bytes, buffers, count, 0, 8, stream, debug);
  return buffers.selector;
}
