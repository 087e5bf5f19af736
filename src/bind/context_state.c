#include "context_state.h"

static OsMutex single_thread_lock = OS_MUTEX_INIT;

void context_state_init(ContextState *state, Object *owner) {
  state->owner = owner;
  os_mutex_init(&state->lock);
  os_mutex_init(&state->mapping_lock);
  list_init(&state->unreported);
}

void driver_enter(ContextState *state) {
  if (state && state->quirks & QUIRK_SINGLE_THREADED) os_lock(&single_thread_lock);
}

void driver_leave(ContextState *state) {
  if (state && state->quirks & QUIRK_SINGLE_THREADED) os_unlock(&single_thread_lock);
}
