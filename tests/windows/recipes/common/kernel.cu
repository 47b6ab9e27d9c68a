__global__ void fill(int *out) { out[threadIdx.x] = 1; }

int launch_fill() {
  fill<<<1, 1>>>(nullptr);
  int status = cudaGetLastError();
  cudaThreadSynchronize();  // CUDA 13 lacks it, so the launcher has to restore it.
  return status;
}

// It puts the build directory's path into the wheel, as torch's checks do.
extern "C" __declspec(dllexport) const char *source_file() { return __FILE__; }
