// The scheduler. A command is described on the JS thread, waits here for what it depends on, and is
// then given to the driver by a runner. Drivers never see user events, or a wait for a command that
// they do not have, since they disagree on what follows a failed one.
#pragma once

#include "../bind/inbox.h"
#include "../bind/ranges.h"

typedef struct Command Command;
typedef struct Lane Lane;

// That `waiter` starts only after `on` has ended. It lies in the waiter's memory.
typedef struct Wait {
  // Set only until the waiter is scheduled, or each command would keep all of its ancestors.
  Command *on;
  // The same command from then on, with no reference, for as long as the waiter is held by it.
  Command *unmet;
  Command *waiter;
  // The next of those that wait for the same command.
  struct Wait *next;
  // The caller named it in `waitFor`. The others come from barriers and internal commands.
  bool is_listed;
} Wait;

// The bytes that a command may read or write, by which cancelling finds who is affected.
typedef struct {
  Range range;
  bool writes;
} Access;

// A new value for a Range's `storage`. Those of JS's own arrays are addresses.
uint64_t storage_create(void);

typedef struct {
  // Stays alive until the command has ended. May be NULL.
  Object *object;
  Access access;
} Use;

typedef enum { PHASE_WAITING, PHASE_ON_JS_THREAD, PHASE_SUBMITTED, PHASE_ENDED } Phase;

enum { INLINE_USES = 4, PROFILE_TIMES = 4, MOST_DEVICE_WAITS = 8 };

// On the runner's thread: makes the driver call, and reports through `command_check`. `event` is
// NULL if none is wanted.
typedef void (*Submit)(Command *command, cl_command_queue queue, cl_event *event);
// The two arguments for a wait list, in the driver call of a command that `is_plain`.
#define DEVICE_WAITS(command) (command)->device_wait_count, (command)->device_waits

struct Command {
  Task task;
  // NULL for a user event.
  Lane *lane;
  Submit submit;
  // Optional: when the command is due, the JS thread runs this first, and the queue waits until
  // `command_resume`.
  JsStep on_js_thread;
  // Optional, with the context's lock held, while it is due: takes what it needs for `submit`, and
  // may change `may_block`.
  void (*claim)(Command *command);
  // Optional, on any thread: frees what is not needed once the driver is done.
  void (*conclude)(Command *command);
  // Optional, on the JS thread: the first runs once the enqueue has succeeded, and the second when
  // JS is told that it will get no result.
  void (*on_enqueue)(Call *call, Command *command);
  void (*on_reject)(Command *command);

  // Keeps its place in an in-order queue, and fails with those before it.
  bool is_ordered;
  // On an out-of-order queue: it waits for all before it.
  bool follows_all;
  // All after it wait for it.
  bool is_barrier;
  // Goes to the driver even if it is cancelled or behind a failure.
  bool always_runs;
  // Only later commands can see what it writes, and the host cannot.
  bool stays_on_device;
  // It has an AbortSignal.
  bool is_cancellable;
  // The caller never gets its promise, so it cannot report an earlier failure.
  bool is_unobserved;
  // It clears or fills new memory and waits for nothing, so it goes ahead of all ordered commands.
  bool is_preparation;
  // An internal one that memory still refers to after its end, when it lets go of its lane.
  bool outlives_lane;
  // `on_js_thread` only saves a copy, which is not worth holding up later commands.
  bool can_skip_js_thread;
  // It was done in its enqueue, while its lane was idle.
  bool has_run;
  // Its `submit` is one driver call, which takes DEVICE_WAITS and needs no event.
  bool is_plain;
  // That call may return only when the command, and all ahead of it, have run.
  bool may_block;
  // The bytes that it moves or, for a launch, its work-items.
  size_t amount;
  // Of a launch: the most work-items over which its kernel has lately been short.
  atomic_size_t *short_amount;

  // Of an internal command: the one that it is a part of, to which it holds a reference.
  Command *whole;
  Use *uses;
  size_t use_count;
  size_t use_capacity;
  Wait *waits;
  size_t wait_count;

  // Guarded by the context's lock.
  Phase phase;
  // In one of the lane's lists.
  Link in_lane;
  // Each holds a reference to its waiter.
  Wait *waiters;
  size_t unmet_count;
  // The status that it must end with, because something that it waited for has failed.
  cl_int wait_status;
  const char *wait_routine;
  // Unlike the task's status, this does not change once it is set.
  bool has_failed;
  // Its handle closed before it ended.
  bool is_closed;
  // It is in the driver with an event of its own, for which the device can wait.
  bool is_awaitable;

  // Written only by the JS thread.
  // The lane's `failures_reported` at the enqueue.
  uint64_t generation;
  atomic_bool is_cancelled;
  bool must_be_cancelled;
  // By its own signal.
  bool is_aborted;
  // In the lists of unreported commands.
  Link in_context;
  Link in_queue;
  Link among_barriers;
  // Equal for commands that fail for one reason.
  uint64_t cause;

  // Only for the runner's thread.
  // The driver call that a later failure is blamed on.
  const char *routine;
  cl_event event;
  uint64_t submitted_at;
  // Its place among all that the runner has submitted.
  uint64_t serial;
  bool may_be_long;
  // It went to the driver before what it waits for had ended.
  bool waits_on_device;
  cl_uint device_wait_count;
  const cl_event *device_waits;
  // One that waited for it has succeeded.
  bool is_known_complete;
  // The runner has seen its end.
  bool is_retired;
  bool has_callback;
  // It has no event, and has ended when the next command that has one has.
  bool shares_next_event;
  // A clFinish that is under way was called after it was submitted.
  bool is_being_finished;
  bool has_times;
  cl_ulong times[PROFILE_TIMES];

  Use inline_uses[INLINE_USES];
};

extern const Type command_type;

// A zeroed struct that starts with a Command. Until it is given a handle it is internal: JS never
// hears of it, and those that wait for it report its failure as their own. `call` is NULL where a
// failure is not the caller's to hear of, and then it can take only INLINE_USES uses.
void *command_create(Call *call, size_t size, Lane *lane, Submit submit);
// Keeps an object alive until the command has ended, and gives it back.
void *command_use(Call *call, Command *command, void *object, Access access);
// False if there is no memory for it.
bool command_wait_for(Call *call, Command *command, Command *other, bool is_listed);
// Hands the command to its lane. The caller keeps its reference.
void command_schedule(Command *command);
// Ends the JS thread's part of a command.
void command_resume(Command *command, cl_int status, const char *routine);
bool command_has_ended(Command *command);
// On the runner's thread, as soon as a preparation has failed. Its users on an in-order lane did
// not wait for its end, and may be in the driver already.
void command_fail_users(Command *preparation);

static inline bool command_check(Command *command, cl_int status, const char *routine) {
  command->routine = routine;
  return task_check(&command->task, status, routine);
}

// Later commands rely on a barrier or a marker for their order. So one that is cancelled keeps the
// waits that its queue gave it, and a barrier keeps its `waitFor` unless its own signal aborted it.
static inline bool wait_outlasts_cancelling(const Wait *wait) {
  const Command *waiter = wait->waiter;
  if (wait->is_listed) return waiter->is_barrier && !waiter->is_aborted;
  return waiter->is_barrier || waiter->follows_all || waiter->always_runs;
}

// A `submit` for a command that only waits.
void submit_nothing(Command *command, cl_command_queue queue, cl_event *event);
// A command that sets its own `dispose` calls this from it.
void command_dispose(Task *task);

// Makes a command fail as one that waited for `failed` must.
void command_fail_after(Command *command, const Command *failed);
// With the lock held: lets the runner look at a command whose waits have changed.
void command_offer(Command *command);
// Ends commands with the status that they have, unblocks those that wait for them, and posts them
// to the inbox. Takes over one reference to each. All must be of one context.
void commands_end(TaskList commands);

// A command with no lane, which JS ends.
Command *user_event_create(Call *call, void *context);
void user_event_set(Command *event, cl_int status);
