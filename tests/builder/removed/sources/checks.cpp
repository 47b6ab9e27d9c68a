#include <ATen/Dispatch.h>

#include <cstring>

// Returns the size of a type, or -1 with the message.
extern "C" int checks(int number, char *message) {
  try {
    AT_CHECK(number >= 0, "the number ", number, " is negative");
  } catch (const c10::Error &error) {
    std::strcpy(message, error.what_without_backtrace());
    return -1;
  }
  if (number > 100) AT_WARN("the number ", number, " is large");
  switch (static_cast<at::ScalarType>(number)) {
    AT_PRIVATE_CASE_TYPE("checks", at::ScalarType::Short, int16_t, [&] { return int(sizeof(scalar_t)); })
    default:
      return 0;
  }
}
