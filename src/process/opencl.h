// The Khronos headers, with every version's declarations. Nothing is linked: see loader.h.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#if defined(__has_include)
#if !__has_include(<CL/cl_icd.h>)
#error "OpenCL headers are missing. Install opencl-c-headers (apt) or opencl-headers (dnf, brew)."
#endif
#endif

#include <CL/cl_icd.h>
