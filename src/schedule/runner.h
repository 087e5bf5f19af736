// A runner is a thread that makes every enqueue of its lanes, and sees their commands end. Enqueues
// block on some drivers and run the whole command on others, so the JS thread makes none.
#pragma once

#include "../process/waker.h"
#include "lane.h"

// Polling reacts in about a microsecond, and a sleeping thread in tens.
// A GPU leaves the cores free, so there polling goes on until those tens are a small part of the
// wait.
enum { POLL_MICROSECONDS = 150, GPU_POLL_MICROSECONDS = 500 };

struct Runner {
  ContextState *state;
  Inbox *inbox;
  Waker *waker;
  // It serves every lane of the context, so a wait between two needs no second thread. Otherwise
  // it serves one. See QUIRK_SOUND_QUEUES.
  bool is_shared;
  atomic_bool is_running;

  // Guarded by the context's lock.
  // The lanes that may have a command that is due.
  Link offered;
  bool is_awake;
  bool is_stopping;

  // Only for its own thread.
  // The lanes that have commands in the driver.
  Link working;
  // How many of those commands have an AbortSignal.
  size_t cancellable_count;
  uint64_t submitted_count;
  bool is_working;
  uint64_t last_activity;
  uint64_t paused_at;
  // How long it took to submit the last batch, or 0 if a call in it blocked.
  uint64_t batch_microseconds;
  // Of the last command that has ended, if nothing has waited for it yet.
  cl_event unsynchronized;
  cl_command_queue unsynchronized_queue;
  uint64_t unsynchronized_serial;
};

#define FOR_EACH_WORKING_LANE(lane, runner)                                                        \
  for (Lane *lane = next_working(runner, &(runner)->working); (lane);                              \
       (lane) = next_working(runner, &(lane)->in_driver.among_working))

static inline Lane *next_working(const Runner *runner, const Link *link) {
  if (link->next == &runner->working) return NULL;
  return CONTAINER_OF(link->next, Lane, in_driver.among_working);
}

Runner *runner_start(Call *call, ContextState *state, size_t stack_bytes);
// With the context's lock held.
void runner_wake(Runner *runner);
// Between `driver_enter` and `driver_leave`, once it has no commands: ends the thread. Takes NULL.
void runner_destroy(Runner *runner);
