// Memory between JS arrays and the driver, which never sees JS's own: that can be detached or
// shrunk at any time. Where the device has memory of its own, sizes that recur get pinned blocks.
#pragma once

#include "../bind/inbox.h"
#include "pool.h"

typedef struct {
  unsigned misses;
  uint64_t last_miss;
  // The size to pin, or 0.
  size_t wanted;
} Demand;

typedef struct {
  Pool pool;
  bool pins;
  Inbox *inbox;
  // Guarded by the pool's lock.
  Demand demands[POOL_CLASSES];
  bool is_pinning;
  Work pinning;
} Staging;

// For bytes that are copied in now. NULL if there is no memory, even after `pools_reclaim`.
Block *staging_take(Staging *staging, size_t size);

// What a command has of staging.
typedef struct {
  // NULL for a read, until it is due.
  Block *block;
  // Takes the place of `block` as the command is submitted.
  Block *pinned;
} Staged;

// As the command is due: says whether the driver will get pinned memory, or needs none.
bool staging_claim(Staging *staging, Staged *staged, size_t size);
// As it is submitted: the memory for the driver, or NULL if there is none.
uint8_t *staging_settle(Staging *staging, Staged *staged, size_t size);
void staging_give_back(Staged *staged);
