// A Python module with one function, `launch`. Python.h needs a real C library, so what is used is declared here.
extern "C" {
__declspec(dllimport) void *PyModuleDef_Init(void *);
__declspec(dllimport) void *PyLong_FromLong(long);
}

struct Method {
  const char *name;
  void *(*function)(void *, void *);
  int flags;
  const char *doc;
};

struct Module {
  long long references = 1;
  void *base[4] = {};
  const char *name = nullptr, *doc = nullptr;
  long long size = 0;
  Method *methods = nullptr;
  void *slots_and_hooks[4] = {};
};

static void *make_module(const char *name, void *(*launch)(void *, void *)) {
  enum { NO_ARGUMENTS = 4 };
  static Method methods[2];
  static Module module;
  methods[0] = {"launch", launch, NO_ARGUMENTS, nullptr};
  module.name = name;
  module.methods = methods;
  return PyModuleDef_Init(&module);
}
