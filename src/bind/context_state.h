// The part of a context that all of its objects and threads share.
#pragma once

#include <stdatomic.h>

#include "../process/opencl.h"
#include "../process/os.h"
#include "../process/quirks.h"
#include "../process/threads.h"

typedef struct Object Object;

// Objects that wait to be destroyed. The reaper's lock guards it.
typedef struct {
  Work work;
  Object *objects;
  bool has_thread;
  // How often that thread has taken the objects.
  unsigned passes;
} Garbage;

typedef struct {
  // The context itself.
  Object *owner;
  cl_context handle;
  unsigned quirks;
  // Carries no commands of the caller's. NULL if it could not be made.
  cl_command_queue spare_queue;
  atomic_bool is_lost;
  // How many commands the driver has failed.
  atomic_uint driver_failures;
  // The one that all lanes share, if there is such. The JS thread sets it.
  struct Runner *runner;
  // The runners that have ended a command and have yet to wait for its event.
  atomic_uint runners_to_synchronize;

  // Guards the next two fields and all scheduling. Never held across a driver call.
  OsMutex lock;
  // Those that have commands in the driver.
  int working_runners;
  bool is_releasing;

  // Guards each memory object's `last_map`.
  OsMutex mapping_lock;

  Garbage garbage;
  atomic_size_t garbage_weight;
  // The part of that weight which is memory, and not only a guess at an object's cost.
  atomic_size_t garbage_bytes;
  // Past this, it is better to hold up commands than to let more garbage gather.
  size_t most_garbage_bytes;
  // The calls of `trim` that wait for the reaper.
  atomic_uint trims;

  // Commands that JS has yet to hear the end of, oldest first. Only the JS thread uses it.
  Link unreported;
  // The lock of jobs.c guards it.
  size_t running_jobs;
} ContextState;

void context_state_init(ContextState *state, Object *owner);

// Bracket every driver call that makes, uses or frees an object of the context, which may be NULL.
void driver_enter(ContextState *state);
void driver_leave(ContextState *state);
