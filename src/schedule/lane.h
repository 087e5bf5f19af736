// A lane is a driver's command queue, and the thread that makes every enqueue on it. Enqueues block
// on some drivers and run the whole command on others, so the JS thread makes none.
#pragma once

#include "../process/waker.h"
#include "command.h"

// A clFinish on another thread. See in_driver.c.
typedef struct {
  Work work;
  cl_int status;
  atomic_bool has_returned;
} Finish;

struct Lane {
  Object object;
  cl_command_queue queue;
  bool out_of_order;
  bool profiling;
  size_t stack_bytes;

  // Only for the JS thread.
  // A failure on an in-order queue takes with it all that was enqueued while this had one value.
  uint64_t failures_reported;
  // The `cause` of the last of those.
  uint64_t last_cause;
  Link unreported;
  // One that has failed or was cancelled may end before an earlier one, which then holds again.
  Link barriers;

  // Guarded by the context's lock.
  Link in_order; // ordered commands, ready or not
  Link ready;    // unordered commands that wait for nothing
  bool awake;
  bool stopping;
  // In the context's `working_lanes`, with when its oldest command in the driver was submitted.
  Link among_working;
  uint64_t working_since;

  Finish finish;
  Inbox *inbox;
  Waker *waker;
  atomic_bool running;
};

// Starts the thread, unless it runs already.
bool lane_start(Call *call, Lane *lane);
// With the context's lock held.
void lane_wake(Lane *lane);
// Between `driver_enter` and `driver_leave`: ends the idle thread, and releases the queue.
void lane_destroy(Lane *lane);
