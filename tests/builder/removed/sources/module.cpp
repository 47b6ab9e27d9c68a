#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "old_apis"};
PyMODINIT_FUNC PyInit_old_apis() { return PyModuleDef_Init(&definition); }
