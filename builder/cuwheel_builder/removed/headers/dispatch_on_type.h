// The AT_DISPATCH macros pass their first argument through ::detail::scalar_type.
#pragma once
#include <ATen/core/DeprecatedTypeProperties.h>

namespace detail {
inline at::ScalarType scalar_type(const at::DeprecatedTypeProperties &type) { return type.scalarType(); }
}  // namespace detail
