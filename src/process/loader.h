// Opens the ICD loader at run time, and decides which of its entry points a device can take.
#pragma once

#include <stdbool.h>

#include "entries.h"
#include "opencl.h"

// The loader's functions. Any may be NULL: call one only if `Support` allows it.
extern cl_icd_dispatch cl;

#define DECLARE_NEED(name, ...) NEED_##name,
typedef enum { ENTRIES(DECLARE_NEED) FEATURES(DECLARE_NEED) NEED_COUNT } Need;
#undef DECLARE_NEED

typedef enum {
  LACKS_NOTHING,
  LACKS_VERSION,
  LACKS_EXTENSION,
  LACKS_CAPABILITY,
  LACKS_LOADER_SYMBOL,
  LACKS_DRIVER_ENTRY,
} Lack;

typedef struct {
  int version; // 12 for OpenCL 1.2: the lower of the platform's and the device's
  unsigned char lacks[NEED_COUNT];
} Support;

// `name` may be empty, for the system's loader. Gives NULL, or the reason it did not open.
const char *loader_open(const char *name);

void support_detect(Support *support, cl_platform_id platform, cl_device_id device);
void support_explain(const Support *support, Need need, char *text, size_t size);
bool support_find_need(const char *name, Need *need);
// The name of an entry point.
const char *need_name(Need need);

static inline bool supports(const Support *support, Need need) {
  return support->lacks[need] == LACKS_NOTHING;
}

typedef cl_int(CL_API_CALL *SuggestLocalSize)(cl_command_queue queue, cl_kernel kernel,
                                              cl_uint dimensions, const size_t *offset,
                                              const size_t *global, size_t *local);
// OpenCL 3.1's one new entry point, or the extension that it came from. NULL if there is neither.
SuggestLocalSize support_find_suggester(const Support *support, cl_platform_id platform);

// A text query of the device, or of the platform if `device` is NULL. The caller frees it.
char *query_text(cl_platform_id platform, cl_device_id device, cl_uint code);
// An unsigned query of any width, or 0 if the device does not know it.
cl_ulong query_number(cl_device_id device, cl_uint code);
