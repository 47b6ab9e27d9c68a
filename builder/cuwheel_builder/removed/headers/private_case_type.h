// The form of torch 1.7 and earlier.
#pragma once
#define AT_PRIVATE_CASE_TYPE(VALUE, TYPE, ...) \
  case VALUE: {                                \
    using scalar_t = TYPE;                     \
    return __VA_ARGS__();                      \
  }
