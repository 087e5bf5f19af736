#include "staging.h"

#include <string.h>

#include "../process/exit.h"

enum {
  PINNED = CL_MEM_ALLOC_HOST_PTR,
  SMALLEST_PINNED_BYTES = 16 << 10,
  // Up to this size, pinned blocks come in powers of two, several at a time, and are worth a copy.
  SMALL_BYTES = 1 << 20,
  MOST_PINNED_AT_ONCE = 16,
  MOST_SMALL_PINNED = 512,
  // Pinning costs several unpinned transfers, so one write and one read do not start it.
  MISSES_WORTH_PINNING = 3,
  LONGEST_BETWEEN_MISSES_MICROSECONDS = 2000000,
};

static size_t pinned_size(size_t size) {
  if (size > SMALL_BYTES) return pool_class_size(size);
  size_t power = SMALLEST_PINNED_BYTES;
  while (power < size) power *= 2;
  return power;
}

static Block *take_pinned(Staging *staging, size_t size) {
  return staging->pins ? pool_take(&staging->pool, pinned_size(size), PINNED) : NULL;
}

static Block *take_ordinary(Staging *staging, size_t size) {
  Block *block = pool_take(&staging->pool, size, 0);
  if (block || !(block = block_create(&staging->pool, size, 0, true))) return block;
  allocate_on_host(&block->memory);
  if (!block->memory.host && pools_reclaim()) allocate_on_host(&block->memory);
  if (block->memory.host) return block;
  block->is_reusable = false;
  block_give_back(block);
  return NULL;
}

Block *staging_take(Staging *staging, size_t size) {
  // A backlog of tiny writes would take every pinned block from those that are due.
  Block *block = size > SMALLEST_PINNED_BYTES ? take_pinned(staging, size) : NULL;
  return block ? block : take_ordinary(staging, size);
}

static bool has_room_to_pin(Pool *pool, size_t size) {
  return atomic_load(&pool->pinned_bytes) + size <= pool->most_bytes &&
         (size > SMALL_BYTES || atomic_load(&pool->pinned_count) < MOST_SMALL_PINNED);
}

static bool pin_one(Pool *pool, size_t size) {
  Block *block = has_room_to_pin(pool, size) ? block_create(pool, size, PINNED, true) : NULL;
  if (!block) return false;
  driver_work_begin();
  driver_enter(pool->state);
  bool is_pinned = allocate_pinned(pool->state, &block->memory) == CL_SUCCESS;
  driver_leave(pool->state);
  driver_work_end();
  if (is_pinned) {
    atomic_fetch_add(&pool->pinned_bytes, size);
    atomic_fetch_add(&pool->pinned_count, 1);
  }
  block->is_reusable &= is_pinned;
  block_give_back(block);
  return is_pinned;
}

// With the lock held.
static Demand *next_demand(Staging *staging) {
  for (size_t i = 0; i < POOL_CLASSES; i++) {
    if (staging->demands[i].wanted) return &staging->demands[i];
  }
  return NULL;
}

static void pin_wanted(Work *work) {
  Staging *staging = CONTAINER_OF(work, Staging, pinning);
  Pool *pool = &staging->pool;
  Inbox *inbox = staging->inbox;
  os_lock(&pool->lock);
  for (Demand *demand; !inbox_is_closed(inbox) && (demand = next_demand(staging));) {
    size_t size = demand->wanted;
    os_unlock(&pool->lock);
    size_t count = 1;
    while (pin_one(pool, size) && count < MOST_PINNED_AT_ONCE && count * size < SMALL_BYTES)
      count++;
    os_lock(&pool->lock);
    demand->wanted = 0;
  }
  staging->is_pinning = false;
  os_unlock(&pool->lock);
  object_release(pool->state->owner);
  inbox_work_end(inbox);
}

// Pinning takes milliseconds, so it is done on another thread, for later transfers.
static void note_miss(Staging *staging, size_t size) {
  Pool *pool = &staging->pool;
  if (!pool_can_keep(pool, size) || !has_room_to_pin(pool, size)) return;
  Demand *demand = &staging->demands[pool_class_of(size)];
  uint64_t now = os_microseconds();
  os_lock(&pool->lock);
  if (now - demand->last_miss > LONGEST_BETWEEN_MISSES_MICROSECONDS) demand->misses = 0;
  demand->last_miss = now;
  if (++demand->misses >= MISSES_WORTH_PINNING) demand->wanted = size;
  if (demand->wanted && !staging->is_pinning && threads_run(&staging->pinning, pin_wanted)) {
    staging->is_pinning = true;
    object_retain(pool->state->owner);
    inbox_work_begin(staging->inbox);
  }
  os_unlock(&pool->lock);
}

bool staging_claim(Staging *staging, Staged *staged, size_t size) {
  if (!staging->pins || (staged->block && staged->block->memory.is_pinned)) return true;
  if (!staged->pinned && (!staged->block || size <= SMALL_BYTES)) {
    staged->pinned = take_pinned(staging, size);
  }
  return staged->pinned != NULL;
}

uint8_t *staging_settle(Staging *staging, Staged *staged, size_t size) {
  if (staged->pinned) {
    if (staged->block) memcpy(staged->pinned->memory.host, staged->block->memory.host, size);
    block_give_back(staged->block);
    *staged = (Staged){.block = staged->pinned};
  }
  if (!staged->block) staged->block = take_ordinary(staging, size);
  if (!staged->block) return NULL;
  if (staging->pins && !staged->block->memory.is_pinned) note_miss(staging, pinned_size(size));
  return staged->block->memory.host;
}

void staging_give_back(Staged *staged) {
  block_give_back(staged->block);
  block_give_back(staged->pinned);
  *staged = (Staged){0};
}
