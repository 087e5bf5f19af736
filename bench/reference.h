// What the benchmark's two C programs share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../src/process/opencl.h"

#define CHECK(condition)                                                                           \
  if (!(condition)) fail(__FILE__, __LINE__)
#define CALL(call) CHECK((call) == CL_SUCCESS)

_Noreturn static inline void fail(const char *file, int line) {
  fprintf(stderr, "%s:%d failed\n", file, line);
  exit(1);
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline cl_device_id find_device(const char *wanted) {
  cl_platform_id platforms[16];
  cl_uint platform_count = 0;
  CALL(clGetPlatformIDs(16, platforms, &platform_count));
  for (cl_uint p = 0; p < platform_count; p++) {
    cl_device_id devices[64];
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count);
    for (cl_uint d = 0; d < count; d++) {
      char name[256];
      CALL(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL));
      if (strstr(name, wanted)) return devices[d];
    }
  }
  fail(__FILE__, __LINE__);
}
