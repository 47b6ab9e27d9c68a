// These are aliases and take no arguments, so that MSVC's preprocessor does not join the arguments into one.
#pragma once
#define AT_CHECK TORCH_CHECK
#define AT_WARN TORCH_WARN
