#pragma once

#define CUWHEEL_REGISTER(FUNCTION, REGISTER)             \
  __device__ inline unsigned FUNCTION() {                \
    unsigned value;                                      \
    asm("mov.u32 %0, %%" REGISTER ";" : "=r"(value));    \
    return value;                                        \
  }

CUB_NAMESPACE_BEGIN
CUWHEEL_REGISTER(LaneId, "laneid")
CUWHEEL_REGISTER(WarpId, "warpid")
CUWHEEL_REGISTER(LaneMaskLt, "lanemask_lt")
CUWHEEL_REGISTER(LaneMaskLe, "lanemask_le")
CUWHEEL_REGISTER(LaneMaskGt, "lanemask_gt")
CUWHEEL_REGISTER(LaneMaskGe, "lanemask_ge")

__device__ inline void CTA_SYNC() { __syncthreads(); }
__device__ inline int CTA_SYNC_AND(int holds) { return __syncthreads_and(holds); }
__device__ inline int CTA_SYNC_OR(int holds) { return __syncthreads_or(holds); }
__device__ inline void WARP_SYNC(unsigned lanes) { __syncwarp(lanes); }
__device__ inline int WARP_ANY(int holds, unsigned lanes) { return __any_sync(lanes, holds); }
__device__ inline int WARP_ALL(int holds, unsigned lanes) { return __all_sync(lanes, holds); }
__device__ inline int WARP_BALLOT(int holds, unsigned lanes) { return __ballot_sync(lanes, holds); }
CUB_NAMESPACE_END

#undef CUWHEEL_REGISTER
