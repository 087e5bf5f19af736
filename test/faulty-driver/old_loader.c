// A loader from the days of OpenCL 1.1, as FPGA toolkits ship: it has no newer symbols.
#include <dlfcn.h>

#include "../../src/process/entries.h"
#include "forward.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define SINCE_11(name)                                                                             \
  __attribute__((visibility("default"))) void *name(ANY_PARAMETERS) {                              \
    return ((AnyFunction)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))(ANY_ARGUMENTS);         \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define SINCE_12(name)
#define SINCE_20(name)
#define SINCE_21(name)
#define SINCE_22(name)
#define SINCE_30(name)
#define FORWARD(name, version, ...) SINCE_##version(name)

ENTRIES(FORWARD)
