// Destroys objects that have no references left. A driver's release can block for long, so each
// context has a thread for this while it has garbage.
#pragma once

#include "object.h"

// Before any object can become garbage.
bool reaper_start(void);
void reaper_add(Object *object);
// Asks every reaper to look at its garbage now.
void reaper_hurry(void);
// Waits, for a limited time, until all garbage weighs no more than `weight`.
void reaper_wait(size_t weight, uint64_t microseconds);
// Waits until the garbage that the context has now is gone, with all that only it kept alive.
void reaper_flush(ContextState *state);
