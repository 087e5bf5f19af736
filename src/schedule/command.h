// The one path of every enqueue. A command is described on the JS thread, waits here until what it
// depends on has finished, and is then given to the driver by its lane's thread. Drivers never see
// a wait list or a user event, since they disagree on what follows a failed one.
#pragma once

#include "../bind/inbox.h"

typedef struct Command Command;
typedef struct Lane Lane;

typedef struct Dependency {
  Command *on;
  Command *waiter;
  struct Dependency *next_waiter;
} Dependency;

enum { INLINE_USES = 4, PROFILE_TIMES = 4 };

struct Command {
  Task task;
  // NULL for a user event.
  Lane *lane;
  // On the lane's thread: makes the driver call, and reports through `command_check`. `event` is
  // NULL if none is wanted.
  void (*submit)(Command *command, cl_command_queue queue, cl_event *event);
  // Optional, on the lane's thread: frees what is not needed once the driver is done.
  void (*conclude)(Command *command);
  // Takes its turn in an in-order queue, and shares the failure of those before it.
  bool ordered;
  // Goes to the driver even behind a failure, which it still reports.
  bool unconditional;
  // Is checked and then dropped.
  bool trial;
  // JS never hears of it, so those that wait for it report its failure as their own.
  bool hidden;
  // Equal, and not 0, for commands that should take equally long.
  uint64_t likeness;

  // What stays alive until it has finished.
  Object **uses;
  size_t use_count;
  size_t use_capacity;
  Object *inline_uses[INLINE_USES];
  Dependency *dependencies;
  size_t dependency_count;

  // Guarded by the context's lock.
  Dependency *waiters;
  size_t unmet;
  uint64_t epoch;
  bool doomed;
  // Of a hidden command that doomed it.
  cl_int inherited_status;
  const char *inherited_routine;
  bool scheduled;
  bool finished;
  bool failed;

  // Only for the lane's thread.
  // The driver call that a later failure is blamed on.
  const char *routine;
  cl_event event;
  bool watched;
  // Has no event, and has finished when the next command that has one has.
  bool covered;
  bool timed;
  cl_ulong times[PROFILE_TIMES];
};

typedef void (*Submit)(Command *command, cl_command_queue queue, cl_event *event);
typedef enum { COMMAND_PENDING, COMMAND_SUCCEEDED, COMMAND_FAILED } CommandState;

extern const Type command_type;

// A zeroed struct that starts with a Command. It is unordered until the caller says otherwise.
void *command_create(Call *call, size_t size, Lane *lane, Submit submit);
// Keeps an object alive until the command has finished, and gives it back.
void *command_use(Call *call, Command *command, void *object);
void command_wait_for(Call *call, Command *command, Command *other);
// Hands the command to its lane. The caller keeps its reference.
void command_schedule(Call *call, Command *command);
CommandState command_state(Command *command);

static inline bool command_check(Command *command, cl_int status, const char *routine) {
  command->routine = routine;
  return task_check(&command->task, status, routine);
}

// Ends commands with the status they have, frees those that wait for them, and tells JS. Takes over
// one reference to each; all must have the same context.
void commands_finish(TaskList commands);
// A command that sets its own `dispose`, `deliver` or `result` calls these from it.
void command_dispose(Task *task);
size_t command_deliver(Call *call, Task *task);
// { profile }, where a profiling queue has timed the command.
napi_value command_result(Call *call, Task *task);

// A command with no lane, which JS ends.
Command *user_event_create(Call *call, void *parent);
void user_event_set(Command *event, cl_int status);
