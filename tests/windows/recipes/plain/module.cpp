#include "module.h"

int launch_fill();

extern "C" __declspec(dllexport) void *PyInit_plain() {
  return make_module("plain", [](void *, void *) { return PyLong_FromLong(launch_fill()); });
}
