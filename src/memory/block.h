// One allocation: a driver's buffer, host memory, the one over the other, or shared virtual memory.
#pragma once

#include "../bind/object.h"

typedef struct Pool Pool;

// What the largest OpenCL type needs. Host memory starts at a multiple of it.
enum { BLOCK_ALIGNMENT = sizeof(cl_long16) };

typedef struct {
  size_t size;
  cl_mem buffer;
  uint8_t *host;
  // `host` is a lasting mapping of `buffer`.
  bool is_pinned;
  uint8_t *svm;
} Allocation;

typedef struct {
  // It has no parent until it is garbage, or a pool would keep its own context alive.
  Object object;
  Pool *pool;
  Allocation memory;
  // It serves only requests with the same flags.
  cl_mem_flags flags;
  bool is_reusable;
  // Nothing has used it, and the system has cleared it.
  bool is_zero;

  // Only for the pool.
  unsigned failures_when_taken;
  unsigned tick_when_returned;
  Link in_class;
  Link by_age;
} Block;

// Each fills in an allocation whose size is set. The first says whether the memory is zeroed.
bool allocate_on_host(Allocation *memory);
cl_int allocate_pinned(const ContextState *state, Allocation *memory);
void allocation_free(const ContextState *state, Allocation memory);
// Whether freeing it takes so little time that any thread can.
bool is_quick_to_free(const ContextState *state, const Allocation *memory);
