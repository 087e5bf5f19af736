#include "context_state.h"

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

void driver_enter(ContextState *context_state) {
  if (context_state && context_state->quirks & QUIRK_SINGLE_THREADED) os_lock(&single_thread_lock);
}

void driver_leave(ContextState *context_state) {
  if (context_state && context_state->quirks & QUIRK_SINGLE_THREADED)
    os_unlock(&single_thread_lock);
}

bool scope_admits_work(ContextState *context_state) {
  if (!(context_state->quirks & QUIRK_BLOCKING_RELEASE)) return true;
  return !context_state->releasing && atomic_load(&context_state->garbage) < GARBAGE_LIMIT;
}

bool scope_begin_release(ContextState *context_state) {
  if (!(context_state->quirks & QUIRK_BLOCKING_RELEASE)) return true;
  os_lock(&context_state->lock);
  bool idle = context_state->working_lanes == 0;
  context_state->releasing = idle;
  os_unlock(&context_state->lock);
  return idle;
}

void scope_end_release(ContextState *context_state) {
  os_lock(&context_state->lock);
  context_state->releasing = false;
  os_unlock(&context_state->lock);
}
