#pragma once
#include <c10/macros/Macros.h>

template <class T>
C10_HOST_DEVICE inline T THCCeilDiv(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <class T>
C10_HOST_DEVICE inline T THCRoundUp(T value, T step) {
  return step * THCCeilDiv(value, step);
}
