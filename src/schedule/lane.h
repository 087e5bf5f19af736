// A lane is a driver's command queue, and the commands that are on their way through it.
#pragma once

#include "command.h"

typedef struct Runner Runner;

// A driver call that may block, on another thread than the runner's.
typedef struct {
  Work work;
  cl_int status;
  atomic_bool has_returned;
} Aside;

// What the lane has given to the driver. Only the runner's thread uses it.
typedef struct {
  TaskList commands;
  // Counted from when they are taken for a batch.
  size_t count;
  // Those among them that are not known to be short.
  size_t long_count;
  // In the runner's `working`, while the count is not 0.
  Link among_working;
  // Ordered commands of this generation are not submitted.
  uint64_t skipped_generation;
  // Those of this one fail, even if the driver has run them.
  uint64_t failed_generation;
  uint64_t last_end;
  // The last commands ended within microseconds of each other.
  bool is_quick;
  bool needs_flush;
  // The only command, if `enqueue` submits it.
  Command *blocking;
  Aside enqueue;
  bool is_finishing;
  Aside finish;
} InDriver;

struct Lane {
  Object object;
  cl_command_queue queue;
  cl_device_id device;
  bool out_of_order;
  bool profiling;
  size_t stack_bytes;
  // Set at the first command.
  Runner *runner;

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
  Link ready;    // unordered commands that may be due
  Link among_offered;

  InDriver in_driver;
};

// The earliest that the driver can have started the lane's oldest command.
static inline uint64_t running_since(const Command *oldest) {
  uint64_t last_end = oldest->lane->in_driver.last_end;
  return oldest->submitted_at > last_end ? oldest->submitted_at : last_end;
}

// Gives it a runner, unless it has one.
bool lane_start(Call *call, Lane *lane);
// These two need the context's lock. The first has the runner look at the lane.
void lane_offer(Lane *lane);
void lane_note_end(Command *command);
// Whether a command is behind a failure, or its JS thread has ended. Only for the runner's thread.
bool lane_skips(const Command *command);
// Between `driver_enter` and `driver_leave`: releases the queue, and any runner of its own.
void lane_destroy(Lane *lane);
