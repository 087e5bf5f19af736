// A loader skips a driver that it cannot use, and does not say why. So this tries one as it would.
#include <stdlib.h>

#include "../process/exit.h"
#include "../process/os.h"
#include "../process/signals.h"
#include "methods.h"

enum { REASON_BYTES = 1024 };

typedef void *(CL_API_CALL *FindFunction)(const char *name);
typedef cl_int(CL_API_CALL *ListPlatforms)(cl_uint room, cl_platform_id *platforms, cl_uint *count);

// Leaves the reason empty if it has a platform. The library stays open: it may have started
// threads.
static void examine(const char *name, char reason[REASON_BYTES]) {
  void *library = os_library_open(name, reason, REASON_BYTES);
  if (!library) return;
  FindFunction find = (FindFunction)os_library_symbol(library, "clGetExtensionFunctionAddress");
  ListPlatforms list = find ? (ListPlatforms)find("clIcdGetPlatformIDsKHR") : NULL;
  if (!list) {
    snprintf(reason, REASON_BYTES, "it loads, but is no OpenCL driver");
    return;
  }
  cl_uint count = 0;
  cl_int status = list(0, NULL, &count);
  if (status != CL_SUCCESS || count == 0) {
    snprintf(reason, REASON_BYTES,
             "it loads, but has no platform (status %d), as when its device cannot be reached",
             status);
  }
}

// (library): why it gives no platform, or undefined.
static napi_value examine_driver(Call *call) {
  char *name = argument_text(call, 0);
  char reason[REASON_BYTES] = "";
  if (!call->failure) {
    signals_guard_begin();
    examine(name, reason);
    signals_guard_end();
    exit_guard_arm();
  }
  free(name);
  return *reason ? make_text(call, reason) : NULL;
}

const Method icd_methods[] = {{"examineDriver", examine_driver}, {0}};
