// Node makes a pipe on stdout non-blocking, and drivers drop what such a pipe has no room for.
#pragma once

// From now on, kernels may call printf.
void stdout_expect_printf(void);
// Before a launch: makes stdout blocking, if so. Any Node that shares the pipe can undo that.
void stdout_prepare(void);
