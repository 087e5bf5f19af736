#include "os.h"

#include <sys/resource.h>
#include <unistd.h>

#ifdef __GLIBC__
static const size_t LARGEST_STACK_BYTES = (size_t)4 << 30;
static const size_t COUNTED_STACK_BYTES = (size_t)64 << 20;

static OsMutex lock = OS_MUTEX_INIT;
static unsigned pair_count;
static size_t usual_bytes;
static size_t kernel_bytes;

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

// Whether memory counts against a limit even before it is used.
static bool counts_unused_memory(void) {
  FILE *mode = fopen("/proc/sys/vm/overcommit_memory", "re");
  bool is_strict = mode && fgetc(mode) == '2';
  if (mode) fclose(mode);
  return is_strict || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

static void choose_size(void) {
  // Linux refuses any one mapping that is larger than the machine's memory.
  size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  kernel_bytes = counts_unused_memory() ? COUNTED_STACK_BYTES : LARGEST_STACK_BYTES;
  while (kernel_bytes > memory / 2 && kernel_bytes > COUNTED_STACK_BYTES) kernel_bytes /= 2;
}

size_t os_kernel_stack_bytes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, choose_size);
  return kernel_bytes;
}

// Gives the size that it replaces.
static size_t set_default(size_t bytes) {
  pthread_attr_t attributes;
  size_t before = 0;
  if (pthread_getattr_default_np(&attributes) != 0) return 0;
  pthread_attr_getstacksize(&attributes, &before);
  if (pthread_attr_setstacksize(&attributes, bytes) == 0) pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  return before;
}

void os_kernel_stacks_begin(void) {
  size_t bytes = os_kernel_stack_bytes();
  os_lock(&lock);
  if (pair_count++ == 0) usual_bytes = set_default(bytes);
  os_unlock(&lock);
}

void os_kernel_stacks_end(void) {
  os_lock(&lock);
  if (--pair_count == 0) set_default(usual_bytes);
  os_unlock(&lock);
}
#else
// Only glibc lets one library choose the size for another's threads.
void os_kernel_stacks_begin(void) {}
void os_kernel_stacks_end(void) {}
size_t os_kernel_stack_bytes(void) { return OS_USUAL_STACK_BYTES; }
#endif
