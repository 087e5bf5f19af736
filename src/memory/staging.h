// Memory between JS arrays and the driver, which never sees JS's own: that can be detached or
// shrunk at any time. Blocks are reused, and pinned where the device has memory of its own.
#pragma once

#include "../process/loader.h"
#include "../process/os.h"

typedef struct {
  cl_mem buffer;
  uint8_t *data;
} Pinned;

typedef struct StagingSlab StagingSlab;
enum { STAGING_CLASSES = 3, LARGEST_STAGING_BYTES = 8 << 20 };

typedef struct {
  cl_context context;
  // An otherwise idle queue for mapping pinned memory. NULL if the device shares the host's.
  cl_command_queue queue;
  OsMutex lock;
  StagingSlab *slabs;
  size_t pooled_bytes;
  void *free_blocks[STAGING_CLASSES];
} StagingPool;

typedef struct {
  uint8_t *data;
  size_t size;
  bool pooled;
} Staging;

cl_int pinned_allocate(const StagingPool *pool, size_t size, Pinned *pinned);
void pinned_free(const StagingPool *pool, Pinned pinned);

// These two never call the driver. With no block free, staging comes from the heap.
bool staging_take(StagingPool *pool, size_t size, Staging *staging);
void staging_give_back(StagingPool *pool, Staging *staging);
// Adds blocks if no block of this size is free, within the pool's limit.
void staging_reserve(StagingPool *pool, size_t size);
void staging_pool_destroy(StagingPool *pool);
