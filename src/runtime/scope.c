#include "scope.h"

#include <string.h>

// Releases wait for a moment when the device is idle. Past this much garbage they make one.
enum { GARBAGE_LIMIT = 256 << 20 };

static const struct {
  const char *platform;
  unsigned quirks;
} known_platforms[] = {
    {"Oclgrind", QUIRK_SINGLE_THREADED | QUIRK_NO_ARGUMENT_PROBES | QUIRK_LATE_LINK_ERRORS},
    {"Portable Computing Language",
     QUIRK_QUICK_RELEASE | QUIRK_NO_BUFFER_IMAGE_FILL | QUIRK_CODE_PER_LOCAL_SIZE},
    {"NVIDIA CUDA", QUIRK_BLOCKING_RELEASE | QUIRK_COSTLY_EVENTS},
};

static OsMutex single_thread_lock = OS_MUTEX_INIT;

unsigned quirks_of_platform(const char *name) {
  for (size_t i = 0; name && i < sizeof known_platforms / sizeof *known_platforms; i++) {
    if (strcmp(name, known_platforms[i].platform) == 0) return known_platforms[i].quirks;
  }
  return 0;
}

void scope_enter(Scope *scope) {
  if (scope && scope->quirks & QUIRK_SINGLE_THREADED) os_lock(&single_thread_lock);
}

void scope_leave(Scope *scope) {
  if (scope && scope->quirks & QUIRK_SINGLE_THREADED) os_unlock(&single_thread_lock);
}

bool scope_admits_work(Scope *scope) {
  if (!(scope->quirks & QUIRK_BLOCKING_RELEASE)) return true;
  return !scope->releasing && atomic_load(&scope->garbage) < GARBAGE_LIMIT;
}

bool scope_begin_release(Scope *scope) {
  if (!(scope->quirks & QUIRK_BLOCKING_RELEASE)) return true;
  os_lock(&scope->lock);
  bool idle = scope->working_lanes == 0;
  scope->releasing = idle;
  os_unlock(&scope->lock);
  return idle;
}

void scope_end_release(Scope *scope) {
  os_lock(&scope->lock);
  scope->releasing = false;
  os_unlock(&scope->lock);
}
