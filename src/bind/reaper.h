// One thread that destroys unreferenced objects, because a driver's release can block for long.
#pragma once

#include "object.h"

bool reaper_start(void);
void reaper_add(Object *object);
// Asks it to look at its garbage now.
void reaper_hurry(void);
// Waits, for a limited time, until the garbage weighs no more than `weight`.
void reaper_wait(size_t weight, uint64_t microseconds);
