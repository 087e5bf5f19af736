// A driver's command queue, and the thread that makes every call on it. Enqueues block on some
// drivers and run the whole command on others, so the JS thread makes none.
#pragma once

#include "../process/waker.h"
#include "command.h"

struct Lane {
  Object object;
  cl_command_queue queue;
  bool out_of_order;
  bool profiling;
  // Counts the failures that JS has heard of. A failure takes the rest of its epoch with it.
  uint64_t epoch;

  // Guarded by the context's lock.
  TaskList in_turn; // ordered commands, ready or not
  TaskList ready;   // unordered commands that wait for nothing
  bool awake;
  bool stopping;

  Inbox *inbox;
  Waker *waker;
  atomic_bool running;
};

// Starts the thread, unless it runs already.
bool lane_start(Call *call, Lane *lane);
// With the context's lock held.
void lane_wake(Lane *lane);
// Ends the thread, which has no commands left, and releases the queue.
void lane_destroy(Lane *lane);
