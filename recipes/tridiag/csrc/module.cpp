// Hands addresses from Python to sparse.cu. tridiag/__init__.py has checked them.
#include <Python.h>

#include <stdexcept>
#include <string>

#include "sparse.h"

namespace {

int address(PyObject *number, void *out) {
  *static_cast<void **>(out) = PyLong_AsVoidPtr(number);
  return !PyErr_Occurred();
}

template <typename Work>
PyObject *call(Work work) {
  std::string failure;
  Py_BEGIN_ALLOW_THREADS
  try {
    work();
  } catch (const std::exception &error) {
    failure = error.what();
  }
  Py_END_ALLOW_THREADS
  if (!failure.empty()) return PyErr_Format(PyExc_RuntimeError, "%s", failure.c_str());
  Py_RETURN_NONE;
}

PyObject *py_solve(PyObject *, PyObject *args) {
  Systems s;
  int doubles;
  if (!PyArg_ParseTuple(args, "O&O&O&O&iip", address, &s.lower, address, &s.diagonal, address, &s.upper,
                        address, &s.rhs, &s.size, &s.count, &doubles))
    return nullptr;
  s.doubles = doubles;
  return call([&] { solve(s); });
}

PyObject *py_multiply(PyObject *, PyObject *args) {
  Product p;
  int doubles, long_indices;
  if (!PyArg_ParseTuple(args, "O&O&O&O&O&LLLpp", address, &p.row_starts, address, &p.columns, address,
                        &p.values, address, &p.x, address, &p.out, &p.rows, &p.width, &p.nonzeros, &doubles,
                        &long_indices))
    return nullptr;
  p.doubles = doubles;
  p.long_indices = long_indices;
  return call([&] { multiply(p); });
}

PyMethodDef methods[] = {{"solve", py_solve, METH_VARARGS}, {"multiply", py_multiply, METH_VARARGS}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
