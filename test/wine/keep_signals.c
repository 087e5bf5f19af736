// Preloaded into Wine. The PoCL behind its OpenCL.dll is a Linux library, whose LLVM would replace
// the signal handlers that Wine itself runs on. A driver for Windows has none to replace.
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  int (*real)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
  Dl_info caller;
  bool is_llvm = dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "LLVM");
  return real(number, is_llvm ? NULL : action, before);
}
