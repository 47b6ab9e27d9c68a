// The later form. Only torch's own selective builds read NAME.
#pragma once
#define AT_PRIVATE_CASE_TYPE(NAME, VALUE, TYPE, ...) \
  case VALUE: {                                      \
    using scalar_t = TYPE;                           \
    return __VA_ARGS__();                            \
  }
