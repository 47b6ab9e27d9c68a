#include "module.h"

int launch_fill();

extern "C" __declspec(dllexport) void *PyInit_with_torch() {
  return make_module("with_torch", [](void *, void *) { return PyLong_FromLong(launch_fill()); });
}
