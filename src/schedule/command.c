#include "command.h"

#include <stdlib.h>
#include <string.h>

#include "lane.h"

static void close_command(napi_env env, Object *object) {
  Command *command = (Command *)object;
  task_close(env, object);
  // Nothing can set this user event any more.
  if (!command->lane && command_state(command) == COMMAND_PENDING) {
    command->task.handle = 0;
    user_event_set(command, CL_INVALID_EVENT);
  }
}

const Type command_type = {
    .name = "Event", .destroy = task_destroy, .destroys_inline = true, .on_close = close_command};

static void release_uses(Command *command) {
  while (command->use_count) object_release(command->uses[--command->use_count]);
}

void command_dispose(Task *task) {
  Command *command = (Command *)task;
  release_uses(command);
  if (command->uses != command->inline_uses) free(command->uses);
  for (size_t i = 0; i < command->dependency_count; i++) {
    object_release(command->dependencies[i].on);
  }
  free(command->dependencies);
}

// Once JS has heard of a failure, new commands start afresh.
size_t command_deliver(Call *call, Task *task) {
  Command *command = (Command *)task;
  if (command->failed && command->ordered && command->epoch == command->lane->epoch) {
    command->lane->epoch++;
  }
  return 0;
}

napi_value command_result(Call *call, Task *task) {
  static const char *const names[PROFILE_TIMES] = {"queued", "submit", "start", "end"};
  Command *command = (Command *)task;
  napi_value result = make_record(call);
  if (!command->timed) return result;
  napi_value profile = make_record(call);
  for (int i = 0; i < PROFILE_TIMES; i++) {
    record_set(call, profile, names[i], make_bigint(call, command->times[i]));
  }
  record_set(call, result, "profile", profile);
  return result;
}

static void *create(Call *call, size_t size, void *parent) {
  Command *command = task_create(call, &command_type, size, parent);
  if (!command) return NULL;
  command->task.dispose = command_dispose;
  command->uses = command->inline_uses;
  command->use_capacity = INLINE_USES;
  return command;
}

void *command_create(Call *call, size_t size, Lane *lane, Submit submit) {
  Command *command = create(call, size, lane);
  if (!command) return NULL;
  command->lane = lane;
  command->submit = submit;
  command->task.deliver = command_deliver;
  if (lane->profiling) command->task.result = command_result;
  return command;
}

Command *user_event_create(Call *call, void *parent) {
  return create(call, sizeof(Command), parent);
}

void user_event_set(Command *event, cl_int status) {
  TaskList one = {0};
  command_check(event, status, "UserEvent");
  list_push(&one, object_retain(event));
  commands_finish(one);
}

void *command_use(Call *call, Command *command, void *object) {
  if (call->failure || !object) return NULL;
  if (command->use_count == command->use_capacity) {
    Object **uses = call_allocate(call, command->use_capacity * 2, sizeof(void *));
    if (!uses) return NULL;
    memcpy(uses, command->uses, command->use_count * sizeof(void *));
    if (command->uses != command->inline_uses) free(command->uses);
    command->uses = uses;
    command->use_capacity *= 2;
  }
  return command->uses[command->use_count++] = object_retain(object);
}

void command_wait_for(Call *call, Command *command, Command *other) {
  if (call->failure) return;
  size_t count = command->dependency_count;
  bool full = (count & (count - 1)) == 0; // The capacity is always a power of two.
  if (full) {
    Dependency *grown = realloc(command->dependencies, (count ? count * 2 : 1) * sizeof *grown);
    if (!grown) {
      call_driver(call, CL_OUT_OF_HOST_MEMORY, "realloc");
      return;
    }
    command->dependencies = grown;
  }
  command->dependencies[command->dependency_count++] =
      (Dependency){.on = object_retain(other), .waiter = command};
}

static bool follows_anyway(const Command *command, const Command *other) {
  return command->ordered && other->ordered && command->lane == other->lane &&
         command->epoch == other->epoch;
}

// With the lock held.
static void pass_outcome(const Command *finished, Command *waiter) {
  if (!finished->failed || waiter->doomed) return;
  waiter->doomed = true;
  if (!finished->hidden) return;
  waiter->inherited_status = finished->task.status;
  waiter->inherited_routine = finished->task.routine;
}

static void link_dependency(Command *command, Dependency *dependency) {
  Command *other = dependency->on;
  if (other->finished) {
    pass_outcome(other, command);
  } else if (!follows_anyway(command, other)) {
    dependency->next_waiter = other->waiters;
    other->waiters = dependency;
    object_retain(command);
    command->unmet++;
  }
}

// With the lock held. An ordered command has its place already, and only needs its lane to look.
static void offer(Command *command) {
  if (command->unmet > 0 && !command->doomed) return;
  if (!command->scheduled) list_push(&command->lane->ready, &command->task);
  command->scheduled = true;
  lane_wake(command->lane);
}

void command_schedule(Call *call, Command *command) {
  if (call->failure) return;
  Lane *lane = command->lane;
  ContextState *context_state = lane->object.context_state;
  object_retain(command);
  os_lock(&context_state->lock);
  command->epoch = lane->epoch;
  for (size_t i = 0; i < command->dependency_count; i++) {
    link_dependency(command, &command->dependencies[i]);
  }
  if (command->ordered) {
    list_push(&lane->in_turn, &command->task);
    command->scheduled = true;
    // Even one that must wait may be behind a failure, and then it fails at once.
    lane_wake(lane);
  } else {
    offer(command);
  }
  os_unlock(&context_state->lock);

  // Holding on to them would chain every command to all of its ancestors.
  for (size_t i = 0; i < command->dependency_count; i++) {
    object_release(command->dependencies[i].on);
    command->dependencies[i].on = NULL;
  }
}

CommandState command_state(Command *command) {
  ContextState *context_state = command->task.object.context_state;
  os_lock(&context_state->lock);
  CommandState state = COMMAND_PENDING;
  if (command->finished) state = command->failed ? COMMAND_FAILED : COMMAND_SUCCEEDED;
  os_unlock(&context_state->lock);
  return state;
}

static void free_waiters(Command *command) {
  while (command->waiters) {
    Command *waiter = command->waiters->waiter;
    command->waiters = command->waiters->next_waiter;
    waiter->unmet--;
    pass_outcome(command, waiter);
    offer(waiter);
    object_release(waiter);
  }
}

void commands_finish(TaskList commands) {
  if (!commands.first) return;
  ContextState *context_state = commands.first->object.context_state;
  Inbox *inbox = commands.first->inbox;
  for (Task *task = commands.first; task; task = task->next) {
    Command *command = (Command *)task;
    if (command->conclude) command->conclude(command);
    release_uses(command);
  }

  // JS may free these commands, and with them the context, as soon as they are posted.
  Object *parent = object_retain(commands.first->object.parent);
  os_lock(&context_state->lock);
  for (Task *task = commands.first; task; task = task->next) {
    Command *command = (Command *)task;
    command->finished = true;
    command->failed = task->status != CL_SUCCESS;
    free_waiters(command);
  }
  // Posting under the lock makes JS hear of a failure before it hears of those it caused.
  inbox_post(inbox, commands);
  os_unlock(&context_state->lock);
  object_release(parent);
}
