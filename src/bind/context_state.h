// What all objects of one context share: a lock, and the rules that its driver imposes.
#pragma once

#include <stdatomic.h>

#include "../process/os.h"

typedef enum {
  // Oclgrind keeps unguarded global state, so only one thread may be inside it.
  QUIRK_SINGLE_THREADED = 1 << 0,
  // Oclgrind reads through a NULL argument value instead of refusing it.
  QUIRK_NO_ARGUMENT_PROBES = 1 << 1,
  // On NVIDIA a release waits for running kernels while holding a lock that other calls need.
  QUIRK_BLOCKING_RELEASE = 1 << 2,
  // On NVIDIA an event adds 40% to a small launch, and a fault fails every later event too.
  QUIRK_COSTLY_EVENTS = 1 << 3,
  // On a CPU, PoCL releases a buffer with no more than a `free`.
  QUIRK_QUICK_RELEASE = 1 << 4,
  // PoCL crashes when it fills a 1D image over a buffer.
  QUIRK_NO_BUFFER_IMAGE_FILL = 1 << 5,
  // Oclgrind finds an undefined function only as it makes a kernel, and clCreateKernelsInProgram
  // then gives a broken one.
  QUIRK_LATE_LINK_ERRORS = 1 << 6,
  // On a CPU, PoCL compiles for each local size, and does not say which one it has chosen. The
  // cache must know, so the addon chooses.
  QUIRK_CODE_PER_LOCAL_SIZE = 1 << 7,
} Quirk;

typedef struct {
  unsigned quirks;
  // Guards the fields below and all scheduling. Never held across a driver call.
  OsMutex lock;
  size_t working_lanes;
  bool releasing;
  // The weight of objects that wait for the reaper.
  atomic_size_t garbage;
} ContextState;

unsigned quirks_of_platform(const char *name);

// Bracket every driver call that makes, uses or frees an object of the context, which may be NULL.
void driver_enter(ContextState *context_state);
void driver_leave(ContextState *context_state);

// With the lock held: whether commands may go to the driver now, or must let the reaper in first.
bool scope_admits_work(ContextState *context_state);
// Whether the reaper can release objects without blocking the driver. If so, end it afterwards.
bool scope_begin_release(ContextState *context_state);
void scope_end_release(ContextState *context_state);
