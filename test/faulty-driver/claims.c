// What the driver says of itself.
#include <stdio.h>
#include <string.h>

#include "faulty.h"

#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, size, value, size_out)
#define ANSWER_NUMBER(type, number) answer(&(type){number}, sizeof(type), size, value, size_out)

static cl_int claim_version(size_t size, void *value, size_t *size_out) {
  char text[64];
  snprintf(text, sizeof text, "OpenCL %s faulty", fault("version"));
  return ANSWER_TEXT(text);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info code, size_t size,
                            void *value, size_t *size_out) {
  if (code == CL_PLATFORM_VERSION && fault("version")) return claim_version(size, value, size_out);
  if (code == CL_PLATFORM_NAME && fault("platform")) return ANSWER_TEXT(fault("platform"));
  return real.clGetPlatformInfo(platform, code, size, value, size_out);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
  if (fault("no-devices")) return CL_DEVICE_NOT_FOUND;
  return real.clGetDeviceIDs(platform, type, room, devices, count);
}

static bool is_last_device(cl_device_id device) {
  cl_platform_id platform;
  cl_device_id devices[8];
  cl_uint count = 0;
  real.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
  real.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, &count);
  return count && devices[count - 1] == device;
}

static cl_int device_info(cl_device_id device, cl_device_info code, size_t size, void *value,
                          size_t *size_out) {
  const char *version = fault("version");
  if (version && version[0] == '1') {
    cl_uint last_known =
        version[2] == '1' ? CL_DEVICE_OPENCL_C_VERSION : CL_DEVICE_PRINTF_BUFFER_SIZE;
    if (code > last_known) return CL_INVALID_VALUE;
  }
  if (code == CL_DEVICE_VERSION && version) return claim_version(size, value, size_out);
  bool identifies =
      code == CL_DEVICE_NAME || code == CL_DEVICE_VENDOR || code == CL_DEVICE_EXTENSIONS;
  if (identifies && fault("portable")) return ANSWER_TEXT("portable");
  if (code == CL_DRIVER_VERSION && fault("driver")) return ANSWER_TEXT(fault("driver"));
  if (code == CL_DEVICE_TYPE && fault("last-type") && is_last_device(device)) {
    return ANSWER_NUMBER(cl_device_type, fault_number("last-type"));
  }
  bool compiles = code == CL_DEVICE_COMPILER_AVAILABLE || code == CL_DEVICE_LINKER_AVAILABLE;
  if (compiles && fault("no-compiler")) return ANSWER_NUMBER(cl_bool, CL_FALSE);
  if (code == CL_DEVICE_HOST_UNIFIED_MEMORY && fault("discrete"))
    return ANSWER_NUMBER(cl_bool, CL_FALSE);
  if (fault("stand-ins")) {
    if (code == CL_DEVICE_EXTENSIONS) return ANSWER_TEXT("cl_khr_fp64 cl_khr_gl_sharing");
    if (code == CL_DEVICE_PIPE_MAX_PACKET_SIZE || code == CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE) {
      return ANSWER_NUMBER(cl_uint, 1 << 16);
    }
  }
  return real.clGetDeviceInfo(device, code, size, value, size_out);
}

void add_claims(cl_icd_dispatch *table) {
  table->clGetPlatformInfo = platform_info;
  table->clGetDeviceIDs = device_ids;
  table->clGetDeviceInfo = device_info;
}
