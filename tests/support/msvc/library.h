// Stands for every header of MSVC's C and C++ libraries, with what CUDA's headers and cuwheel's probe use.
#pragma once

#define NULL 0
#define CHAR_MIN (-128)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define _ACRTIMP
#define _CRTIMP
#define __CRTDECL __cdecl

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long clock_t;
typedef long long int64_t;
typedef long long ptrdiff_t;
typedef long long time_t;
typedef unsigned long long size_t;
typedef unsigned long long uint64_t;
typedef unsigned long long uintptr_t;
typedef char *va_list;
typedef struct _iobuf FILE;

#ifdef __cplusplus
extern "C" {
int atexit(void (*)(void));
__declspec(noreturn) void exit(int);
unsigned short _byteswap_ushort(unsigned short);
unsigned long _byteswap_ulong(unsigned long);
unsigned long long _byteswap_uint64(unsigned long long);
double _j0(double), _j1(double), _jn(int, double), _y0(double), _y1(double), _yn(int, double);
void *memcpy(void *, const void *, size_t);
}

template <class T> bool isfinite(T) throw();
template <class T> bool isinf(T) throw();
template <class T> bool isnan(T) throw();

namespace std {
using ::memcpy;
using ::size_t;
using ::va_list;
template <class T> T &&forward(T &);
template <bool, class T = void> using enable_if_t = T;
template <class> constexpr bool is_arithmetic_v = true;
template <class T, class> using _Common_float_type_t = T;

template <class T> struct vector {
  explicit vector(size_t) {}
  void push_back(T) {}
  size_t size() { return 0; }
};
struct ostringstream {
  template <class T> void operator<<(T) {}
  int str() { return 0; }
};
static ostringstream cout;
}  // namespace std
#endif
