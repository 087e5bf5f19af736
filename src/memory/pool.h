// Keeps blocks that nothing uses any more, for the next request of about that size. A pool is
// bounded, lets go of what lies unused for two seconds, and is emptied before an allocation fails.
#pragma once

#include "block.h"

// Four sizes for each doubling.
enum { POOL_CLASSES = 4 * 24, LARGEST_POOL_BYTES = 1 << 30 };

struct Pool {
  ContextState *state;
  size_t most_bytes;
  // Of pinned blocks, in use or not.
  atomic_size_t pinned_bytes;
  atomic_size_t pinned_count;
  Link among_pools;

  OsMutex lock;
  // The free blocks, oldest first in each list.
  Link classes[POOL_CLASSES];
  Link by_age;
  size_t bytes;
  size_t count;
  // Those that wait for the reaper.
  Link leaving;
};

// `most_bytes` is at most LARGEST_POOL_BYTES, and may be 0.
void pool_init(Pool *pool, ContextState *state, size_t most_bytes);
// Between `driver_enter` and `driver_leave`. Takes a pool that is still all zero.
void pool_destroy(Pool *pool);
size_t pool_class_of(size_t size);
// The size that serves every request of the class of `size`.
size_t pool_class_size(size_t size);
bool pool_can_keep(const Pool *pool, size_t size);

// None of these makes a driver call that can block. The caller of each keeps the context alive.
// A free block of at least `size` bytes, or NULL.
Block *pool_take(Pool *pool, size_t size, cl_mem_flags flags);
// A block that has a size and no memory yet, or NULL. One that is not for reuse has exactly `size`.
Block *block_create(Pool *pool, size_t size, cl_mem_flags flags, bool for_reuse);
// Once no command can touch it. Takes NULL.
void block_give_back(Block *block);
void pool_empty(Pool *pool);
size_t pool_bytes(Pool *pool);

// Frees here and now what any context has pooled, and says whether there was any.
bool pools_reclaim(void);

static inline bool is_out_of_memory(cl_int status) {
  return status <= CL_MEM_OBJECT_ALLOCATION_FAILURE && status >= CL_OUT_OF_HOST_MEMORY;
}
