#include "staging.h"

#include <stdlib.h>

enum { POOL_LIMIT = 96 << 20 };

static const struct {
  size_t block_bytes;
  size_t blocks_in_slab;
} classes[STAGING_CLASSES] = {{64 << 10, 16}, {1 << 20, 2}, {LARGEST_STAGING_BYTES, 1}};

struct StagingSlab {
  Pinned memory;
  StagingSlab *next;
};

cl_int pinned_allocate(const StagingPool *pool, size_t size, Pinned *pinned) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer = cl.clCreateBuffer(pool->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  if (status != CL_SUCCESS) return status;
  uint8_t *data = cl.clEnqueueMapBuffer(pool->queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                        size, 0, NULL, NULL, &status);
  if (status == CL_SUCCESS) *pinned = (Pinned){buffer, data};
  else (void)cl.clReleaseMemObject(buffer);
  return status;
}

void pinned_free(const StagingPool *pool, Pinned pinned) {
  (void)cl.clEnqueueUnmapMemObject(pool->queue, pinned.buffer, pinned.data, 0, NULL, NULL);
  (void)cl.clFinish(pool->queue);
  (void)cl.clReleaseMemObject(pinned.buffer);
}

// STAGING_CLASSES if no block can hold it.
static size_t class_of(const StagingPool *pool, size_t size) {
  size_t index = 0;
  while (index < STAGING_CLASSES && size > classes[index].block_bytes) index++;
  return index;
}

// A free block holds the address of the next.
static void push_block(StagingPool *pool, size_t index, void *block) {
  *(void **)block = pool->free_blocks[index];
  pool->free_blocks[index] = block;
}

bool staging_take(StagingPool *pool, size_t size, Staging *staging) {
  size_t index = class_of(pool, size);
  void *block = NULL;
  if (index < STAGING_CLASSES) {
    os_lock(&pool->lock);
    block = pool->free_blocks[index];
    if (block) pool->free_blocks[index] = *(void **)block;
    os_unlock(&pool->lock);
  }
  *staging = (Staging){block ? block : malloc(size), size, block != NULL};
  return staging->data != NULL;
}

void staging_give_back(StagingPool *pool, Staging *staging) {
  if (staging->pooled) {
    os_lock(&pool->lock);
    push_block(pool, class_of(pool, staging->size), staging->data);
    os_unlock(&pool->lock);
  } else {
    free(staging->data);
  }
  *staging = (Staging){0};
}

static bool allocate_slab(const StagingPool *pool, size_t size, Pinned *memory) {
  if (pool->queue) return pinned_allocate(pool, size, memory) == CL_SUCCESS;
  *memory = (Pinned){NULL, malloc(size)};
  return memory->data != NULL;
}

void staging_reserve(StagingPool *pool, size_t size) {
  size_t index = class_of(pool, size);
  if (index == STAGING_CLASSES) return;
  size_t block_bytes = classes[index].block_bytes;
  size_t slab_bytes = block_bytes * classes[index].blocks_in_slab;
  os_lock(&pool->lock);
  bool grow = !pool->free_blocks[index] && pool->pooled_bytes + slab_bytes <= POOL_LIMIT;
  // A failure counts against the limit too, so a driver that cannot pin is not asked forever.
  if (grow) pool->pooled_bytes += slab_bytes;
  os_unlock(&pool->lock);

  StagingSlab *slab = grow ? malloc(sizeof *slab) : NULL;
  if (!slab || !allocate_slab(pool, slab_bytes, &slab->memory)) {
    free(slab);
    return;
  }
  os_lock(&pool->lock);
  slab->next = pool->slabs;
  pool->slabs = slab;
  for (size_t at = 0; at < slab_bytes; at += block_bytes) {
    push_block(pool, index, slab->memory.data + at);
  }
  os_unlock(&pool->lock);
}

void staging_pool_destroy(StagingPool *pool) {
  while (pool->slabs) {
    StagingSlab *slab = pool->slabs;
    pool->slabs = slab->next;
    if (pool->queue) pinned_free(pool, slab->memory);
    else free(slab->memory.data);
    free(slab);
  }
  os_mutex_destroy(&pool->lock);
}
