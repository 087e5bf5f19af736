// No OpenCL function takes more than 14 arguments, or any but integers and pointers. So on 64-bit
// Linux one signature can pass on a call to any of them.
#pragma once

#define ANY_PARAMETERS                                                                             \
  void *a1, void *a2, void *a3, void *a4, void *a5, void *a6, void *a7, void *a8, void *a9,        \
      void *a10, void *a11, void *a12, void *a13, void *a14
#define ANY_ARGUMENTS a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14

typedef void *(*AnyFunction)(ANY_PARAMETERS);
