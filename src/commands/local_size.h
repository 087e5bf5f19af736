// Chooses a launch's local size for a CPU, where the caller has given none.
#pragma once

#include "../objects/device.h"

// No size in `global` may be 0. `limit` is the kernel's most work-items in a group.
void local_size_choose(const Device *device, size_t limit, const size_t global[3], size_t local[3]);
