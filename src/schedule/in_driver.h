// The commands that a lane has given to the driver, and how it learns that they have ended. Only
// the lane's thread uses this.
#pragma once

#include "lane.h"

// Polling reacts in about a microsecond, and a sleeping thread in tens.
enum { POLL_MICROSECONDS = 150 };

typedef struct {
  Lane *lane;
  TaskList commands;
  size_t count;
  // Ordered commands of this generation are not submitted.
  uint64_t skipped_generation;
  // Those of this one fail, even if the driver has run them.
  uint64_t failed_generation;
  uint64_t last_activity;
  uint64_t last_end;
  // The last commands ended within microseconds of each other.
  bool is_quick;
  bool is_finishing;
  // Of the last command that has ended, if nothing has waited for it yet.
  cl_event unsynchronized;
  // When another lane of the context submitted its oldest command, if that was before ours.
  uint64_t older_work_since;
} InDriver;

// Submits the batch, which may be empty, and ends what has ended. Says whether anything happened.
bool in_driver_advance(InDriver *in_driver, TaskList batch);
// Waits a little for the driver, or for the lane's waker to pass `seen`.
void in_driver_wait(InDriver *in_driver, unsigned seen);
// Whether it is behind a failure, or its JS thread has ended.
bool in_driver_skips(const InDriver *in_driver, const Command *command);
