#include "pool.h"

#include <limits.h>
#include <stdlib.h>

#include "../process/exit.h"

enum {
  SMALLEST_CLASS_BYTES = 4 * BLOCK_ALIGNMENT,
  MOST_BLOCKS = 4096,
  MOST_TRIES_IN_A_CLASS = 8,
  TICK_MICROSECONDS = 500000,
  TICKS_KEPT = 4,
};

static OsMutex pools_lock = OS_MUTEX_INIT;
static Link pools = {&pools, &pools};
// A thread counts ticks for as long as some pool has a block.
static atomic_uint tick;
static atomic_size_t blocks_in_all_pools;
static atomic_bool is_ticking;

static Pool *pool_at(Link *link) { return CONTAINER_OF(link, Pool, among_pools); }
static Block *first_of(Link *list) {
  return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, Block, by_age);
}

void pool_init(Pool *pool, ContextState *state, size_t most_bytes) {
  pool->state = state;
  pool->most_bytes = most_bytes;
  os_mutex_init(&pool->lock);
  for (size_t i = 0; i < POOL_CLASSES; i++) list_init(&pool->classes[i]);
  list_init(&pool->by_age);
  list_init(&pool->leaving);
  os_lock(&pools_lock);
  list_append(&pools, &pool->among_pools);
  os_unlock(&pools_lock);
}

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

static size_t doublings_of(size_t size) {
  size_t doublings = 0;
  while (size > (size_t)SMALLEST_CLASS_BYTES << (doublings + 1)) doublings++;
  return doublings;
}

size_t pool_class_size(size_t size) {
  return round_up(size, (size_t)BLOCK_ALIGNMENT << doublings_of(size));
}

size_t pool_class_of(size_t size) {
  size_t doublings = doublings_of(size);
  return 4 * doublings + (size - 1) / ((size_t)BLOCK_ALIGNMENT << doublings);
}

bool pool_can_keep(const Pool *pool, size_t size) { return size <= pool->most_bytes / 2; }

// With the lock held.
static void unlink_free(Block *block) {
  list_remove(&block->in_class);
  list_remove(&block->by_age);
  block->pool->bytes -= block->memory.size;
  block->pool->count--;
  atomic_fetch_sub(&blocks_in_all_pools, 1);
}

// With the lock held. The newest is likeliest to be in a cache, and lets the others grow old.
static Block *find_in(Link *list, size_t size, cl_mem_flags flags) {
  Link *link = list->previous;
  for (int i = 0; link != list && i < MOST_TRIES_IN_A_CLASS; i++, link = link->previous) {
    Block *block = CONTAINER_OF(link, Block, in_class);
    if (block->memory.size >= size && block->flags == flags) return block;
  }
  return NULL;
}

Block *pool_take(Pool *pool, size_t size, cl_mem_flags flags) {
  if (!pool_can_keep(pool, size)) return NULL;
  Link *list = &pool->classes[pool_class_of(size)];
  os_lock(&pool->lock);
  Block *block = find_in(list, size, flags);
  if (!block) block = find_in(list + 1, size, flags);
  if (block) unlink_free(block);
  os_unlock(&pool->lock);
  if (block) block->failures_when_taken = atomic_load(&pool->state->driver_failures);
  return block;
}

// With the lock held. Whoever comes first frees the memory: the reaper, or `pools_reclaim`.
static Allocation take_memory(Block *block) {
  Allocation memory = block->memory;
  list_remove(&block->by_age);
  block->memory = (Allocation){0};
  if (memory.is_pinned) {
    atomic_fetch_sub(&block->pool->pinned_bytes, memory.size);
    atomic_fetch_sub(&block->pool->pinned_count, 1);
  }
  return memory;
}

static void destroy_block(Object *object) {
  Pool *pool = ((Block *)object)->pool;
  os_lock(&pool->lock);
  Allocation memory = take_memory((Block *)object);
  os_unlock(&pool->lock);
  allocation_free(pool->state, memory);
}

static const Type block_type = {.name = "block", .destroy = destroy_block};

// Most memory lives long, so a block is only rounded up where sizes are seen to vary.
static size_t size_for_reuse(Pool *pool, size_t size) {
  os_lock(&pool->lock);
  bool has_smaller = !list_is_empty(&pool->classes[pool_class_of(size)]);
  os_unlock(&pool->lock);
  return has_smaller ? pool_class_size(size) : round_up(size, BLOCK_ALIGNMENT);
}

Block *block_create(Pool *pool, size_t size, cl_mem_flags flags, bool for_reuse) {
  Block *block = object_create(NULL, &block_type, sizeof *block, NULL);
  if (!block) return NULL;
  block->pool = pool;
  block->flags = flags;
  block->is_reusable = for_reuse && pool_can_keep(pool, size);
  block->memory.size = block->is_reusable ? size_for_reuse(pool, size) : size;
  block->failures_when_taken = atomic_load(&pool->state->driver_failures);
  return block;
}

// With the lock held. Adds it to a list for `release_all`.
static void send_away(Block *block, Object **garbage) {
  Pool *pool = block->pool;
  Object *object = &block->object;
  object->parent = object_retain(pool->state->owner);
  object->context_state = pool->state;
  object->weight += block->memory.size;
  object->destroys_inline = is_quick_to_free(pool->state, &block->memory);
  object->next_garbage = *garbage;
  *garbage = object;
  list_append(&pool->leaving, &block->by_age);
}

static void release_all(Object *garbage) {
  for (Object *next; garbage; garbage = next) {
    next = garbage->next_garbage;
    object_release(garbage);
  }
}

// Lets go of the oldest until the pool is within its limits, and none is older than `most_ticks`.
static void shrink(Pool *pool, size_t most_bytes, unsigned most_ticks) {
  Object *garbage = NULL;
  os_lock(&pool->lock);
  for (Block *oldest; (oldest = first_of(&pool->by_age));) {
    bool is_old = atomic_load(&tick) - oldest->tick_when_returned > most_ticks;
    if (!is_old && pool->bytes <= most_bytes && pool->count <= MOST_BLOCKS) break;
    unlink_free(oldest);
    send_away(oldest, &garbage);
  }
  os_unlock(&pool->lock);
  release_all(garbage);
}

void pool_empty(Pool *pool) { shrink(pool, 0, UINT_MAX); }

// Skips a pool whose context is being destroyed. Says whether `visit` was true of any.
static bool visit_pools(bool (*visit)(Pool *pool)) {
  bool any = false;
  os_lock(&pools_lock);
  for (Link *link = pools.next; link != &pools; link = link->next) {
    Object *context = object_retain_if_alive(pool_at(link)->state->owner);
    if (context) any |= visit(pool_at(link));
    object_release(context);
  }
  os_unlock(&pools_lock);
  return any;
}

static bool drop_old_blocks(Pool *pool) {
  shrink(pool, SIZE_MAX, TICKS_KEPT);
  return false;
}

static bool starts_ticking(void) {
  return atomic_load(&blocks_in_all_pools) && !atomic_load(&is_ticking) &&
         !atomic_exchange(&is_ticking, true);
}

static void count_ticks(Work *work) {
  do {
    while (atomic_load(&blocks_in_all_pools)) {
      os_sleep(TICK_MICROSECONDS);
      atomic_fetch_add(&tick, 1);
      driver_work_begin();
      visit_pools(drop_old_blocks);
      driver_work_end();
    }
    atomic_store(&is_ticking, false);
  } while (starts_ticking());
}

void block_give_back(Block *block) {
  static Work ticking;
  if (!block) return;
  Pool *pool = block->pool;
  // A command that failed may not be done with it, or may have left it unusable.
  bool is_kept = block->is_reusable &&
                 block->failures_when_taken == atomic_load(&pool->state->driver_failures);
  Object *garbage = NULL;
  block->is_zero = false;
  os_lock(&pool->lock);
  if (is_kept) {
    block->tick_when_returned = atomic_load(&tick);
    list_append(&pool->classes[pool_class_of(block->memory.size)], &block->in_class);
    list_append(&pool->by_age, &block->by_age);
    pool->bytes += block->memory.size;
    pool->count++;
    atomic_fetch_add(&blocks_in_all_pools, 1);
  } else {
    send_away(block, &garbage);
  }
  bool is_over = pool->bytes > pool->most_bytes || pool->count > MOST_BLOCKS;
  os_unlock(&pool->lock);
  release_all(garbage);
  if (is_over) shrink(pool, pool->most_bytes, UINT_MAX);
  if (starts_ticking() && !threads_run(&ticking, count_ticks)) atomic_store(&is_ticking, false);
}

size_t pool_bytes(Pool *pool) {
  os_lock(&pool->lock);
  size_t bytes = pool->bytes;
  os_unlock(&pool->lock);
  return bytes;
}

// The reaper may be waiting for the very command that needs the memory.
static bool reclaim(Pool *pool) {
  // The caller may hold the lock of such a driver.
  if (pool->state->quirks & QUIRK_SINGLE_THREADED) return false;
  bool has_freed = pool_bytes(pool) > 0;
  pool_empty(pool);
  for (;; has_freed = true) {
    os_lock(&pool->lock);
    Block *block = first_of(&pool->leaving);
    Allocation memory = block ? take_memory(block) : (Allocation){0};
    os_unlock(&pool->lock);
    if (!block) return has_freed;
    allocation_free(pool->state, memory);
  }
}

bool pools_reclaim(void) { return visit_pools(reclaim); }

void pool_destroy(Pool *pool) {
  if (!pool->state) return;
  os_lock(&pools_lock);
  list_remove(&pool->among_pools);
  os_unlock(&pools_lock);
  for (Block *block; (block = first_of(&pool->by_age));) {
    unlink_free(block);
    object_destroy(&block->object);
  }
  os_mutex_destroy(&pool->lock);
}
