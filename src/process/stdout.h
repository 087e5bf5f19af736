// Node makes a pipe on stdout non-blocking, and drivers drop what such a pipe has no room for. Any
// Node that shares the pipe can do so at any time, so each launch that may print undoes it.
#pragma once

#include <stdbool.h>

// From now on, kernels may call printf.
void stdout_expect_printf(void);
bool stdout_expects_printf(void);
