#include "command.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/environment.h"
#include "report.h"
#include "runner.h"

static ContextState *state_of(const Command *command) { return command->task.object.context_state; }

static void release_waiters(Wait *wait) {
  for (Wait *next; wait; wait = next) {
    next = wait->next;
    object_release(wait->waiter);
  }
}

// A handle closes when JS has heard of the end, or as the JS thread ends.
static void close_command(napi_env env, Object *object) {
  Command *command = (Command *)object;
  task_close(env, object);
  report_forget(command);
  Phase phase = PHASE_ENDED;
  if (!command->task.is_collected) {
    os_lock(&state_of(command)->lock);
    phase = command->phase;
    command->is_closed = true;
    os_unlock(&state_of(command)->lock);
  }
  if (phase == PHASE_ENDED) {
    release_waiters(command->waiters);
    command->waiters = NULL;
  } else if (!command->lane) {
    user_event_set(command, CL_INVALID_EVENT);
  } else if (phase == PHASE_ON_JS_THREAD) {
    command_resume(command, STATUS_CANCELLED, NULL);
  }
}

const Type command_type = {
    .name = "Event", .destroy = task_destroy, .destroys_inline = true, .on_close = close_command};

static void release_uses(Command *command) {
  for (size_t i = command->use_count; i-- > 0;) {
    object_release(command->uses[i].object);
    command->uses[i].object = NULL;
  }
}

void command_dispose(Task *task) {
  Command *command = (Command *)task;
  release_uses(command);
  object_release(command->whole);
  if (command->uses != command->inline_uses) free(command->uses);
  for (size_t i = 0; i < command->wait_count; i++) object_release(command->waits[i].on);
  free(command->waits);
}

uint64_t storage_create(void) {
  // No address has the top bit.
  static atomic_uint_least64_t last = 1ULL << 63;
  return ++last;
}

void submit_nothing(Command *command, cl_command_queue queue, cl_event *event) {}

static Command *create(Call *call, Inbox *inbox, size_t size, void *parent) {
  Command *command = task_create(call, inbox, &command_type, size, parent);
  if (!command) return NULL;
  command->task.dispose = command_dispose;
  command->task.deliver = report_deliver;
  command->uses = command->inline_uses;
  command->use_capacity = INLINE_USES;
  return command;
}

void *command_create(Call *call, size_t size, Lane *lane, Submit submit) {
  Command *command = create(call, lane->runner->inbox, size, lane);
  if (!command) return NULL;
  command->lane = lane;
  command->submit = submit;
  return command;
}

Command *user_event_create(Call *call, void *context) {
  return create(call, call->state->inbox, sizeof(Command), context);
}

static void end_one(Command *command) {
  TaskList one = {0};
  tasks_push(&one, &command->task);
  commands_end(one);
}

void user_event_set(Command *event, cl_int status) {
  command_check(event, status, "UserEvent");
  end_one(object_retain(event));
}

void *command_use(Call *call, Command *command, void *object, Access access) {
  if (call && call->failure) return NULL;
  if (call && command->use_count == command->use_capacity) {
    Use *uses = call_allocate(call, command->use_capacity * 2, sizeof *uses);
    if (!uses) return NULL;
    memcpy(uses, command->uses, command->use_count * sizeof *uses);
    if (command->uses != command->inline_uses) free(command->uses);
    command->uses = uses;
    command->use_capacity *= 2;
  }
  command->uses[command->use_count++] = (Use){object_retain(object), access};
  return object;
}

bool command_wait_for(Call *call, Command *command, Command *other, bool is_listed) {
  if (call && call->failure) return false;
  size_t count = command->wait_count;
  bool is_full = (count & (count - 1)) == 0; // The capacity is always a power of two.
  if (is_full) {
    Wait *grown = realloc(command->waits, (count ? count * 2 : 1) * sizeof *grown);
    if (!grown) return call && call_driver(call, CL_OUT_OF_HOST_MEMORY, "realloc");
    command->waits = grown;
  }
  command->waits[command->wait_count++] =
      (Wait){.on = object_retain(other), .waiter = command, .is_listed = is_listed};
  return true;
}

static cl_int status_after(const Command *failed, const char **routine) {
  bool is_internal = !failed->task.handle;
  *routine = is_internal ? failed->task.routine : NULL;
  return is_internal ? failed->task.status : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

void command_fail_after(Command *command, const Command *failed) {
  command->task.status = status_after(failed, &command->task.routine);
}

// With the lock held.
static void pass_failure(const Command *ended, Command *waiter) {
  if (!ended->has_failed || waiter->wait_status) return;
  waiter->wait_status = status_after(ended, &waiter->wait_routine);
}

static bool follows_anyway(const Command *command, const Command *other) {
  return command->is_ordered && command->lane == other->lane &&
         (other->is_preparation || (other->is_ordered && command->generation == other->generation));
}

// With the lock held.
static void link_wait(Wait *wait) {
  Command *other = wait->on;
  bool has_ended = other->phase == PHASE_ENDED;
  pass_failure(other, wait->waiter);
  // Until JS has heard of a command, it may yet be cancelled or be named as a cause.
  if (has_ended && !other->task.handle) return;
  if (!has_ended && !follows_anyway(wait->waiter, other)) {
    wait->unmet = other;
    wait->waiter->unmet_count++;
  }
  wait->next = other->waiters;
  other->waiters = wait;
  object_retain(wait->waiter);
}

void command_offer(Command *command) {
  if (command->phase != PHASE_WAITING) return;
  if (command->unmet_count > MOST_DEVICE_WAITS && !command->wait_status) return;
  if (!command->in_lane.next) list_append(&command->lane->ready, &command->in_lane);
  lane_offer(command->lane);
}

// With the lock held, as a command joins the lane. JS may not get to its step for long.
static void give_first_to_driver(Lane *lane) {
  Command *first = CONTAINER_OF(lane->in_order.next, Command, in_lane);
  if (!first->can_skip_js_thread || first->phase != PHASE_ON_JS_THREAD) return;
  if (inbox_is_closed(first->task.inbox)) return;
  inbox_withdraw(&first->task);
  // The lane has another reference.
  object_release(first);
  first->phase = PHASE_WAITING;
}

void command_schedule(Command *command) {
  Lane *lane = command->lane;
  if (command->task.handle) report_remember(command);
  object_retain(command);
  if (command->has_run) {
    end_one(command);
    return;
  }
  os_lock(&state_of(command)->lock);
  for (size_t i = 0; i < command->wait_count; i++) link_wait(&command->waits[i]);
  if (command->is_ordered) {
    list_append(&lane->in_order, &command->in_lane);
    give_first_to_driver(lane);
    // Even one that must wait may be behind a failure, and then it fails at once.
    lane_offer(lane);
  } else {
    command_offer(command);
  }
  os_unlock(&state_of(command)->lock);

  for (size_t i = 0; i < command->wait_count; i++) {
    object_release(command->waits[i].on);
    command->waits[i].on = NULL;
  }
}

void command_resume(Command *command, cl_int status, const char *routine) {
  os_lock(&state_of(command)->lock);
  bool is_held = command->phase == PHASE_ON_JS_THREAD;
  // Nothing is ahead of it in the driver. Only a failure needs the runner, to fail those behind it.
  bool ends_here = is_held && status == CL_SUCCESS;
  if (ends_here) {
    command->phase = PHASE_SUBMITTED;
  } else if (is_held) {
    command->phase = PHASE_WAITING;
    command->wait_status = status;
    command->wait_routine = routine;
    command_offer(command);
  }
  os_unlock(&state_of(command)->lock);
  if (ends_here) end_one(command);
}

bool command_has_ended(Command *command) {
  os_lock(&state_of(command)->lock);
  bool has_ended = command->phase == PHASE_ENDED;
  os_unlock(&state_of(command)->lock);
  return has_ended;
}

void command_fail_users(Command *preparation) {
  os_lock(&state_of(preparation)->lock);
  preparation->has_failed = true;
  for (Wait *wait = preparation->waiters; wait; wait = wait->next) {
    Command *user = wait->waiter;
    if (wait->unmet || user->is_cancelled) continue;
    if (user->phase == PHASE_WAITING) pass_failure(preparation, user);
    if (user->phase == PHASE_SUBMITTED) {
      task_check(&user->task, preparation->task.status, preparation->task.routine);
    }
  }
  os_unlock(&state_of(preparation)->lock);
}

// With the lock held.
static void unblock_waiters(Command *command) {
  for (Wait *wait = command->waiters; wait; wait = wait->next) {
    if (!wait->unmet) continue;
    wait->unmet = NULL;
    wait->waiter->unmet_count--;
    pass_failure(command, wait->waiter);
    command_offer(wait->waiter);
  }
}

// With the lock held. Waiters that stayed could form a cycle, or a chain too long to free.
static void move_waiters(Command *command, Wait **list) {
  for (Wait *wait; (wait = command->waiters);) {
    command->waiters = wait->next;
    wait->next = *list;
    *list = wait;
  }
}

static void trade_lane_for_context(Command *command) {
  Object *lane = command->task.object.parent;
  command->task.object.parent = object_retain(lane->parent);
  object_release(lane);
}

void commands_end(TaskList commands) {
  if (!commands.first) return;
  ContextState *state = commands.first->object.context_state;
  Inbox *inbox = commands.first->inbox;
  for (Task *task = commands.first; task; task = task->next) {
    Command *command = (Command *)task;
    if (command->conclude) command->conclude(command);
    release_uses(command);
  }

  // JS may free these commands, and with them the context, as soon as they are posted.
  Object *parent = object_retain(commands.first->object.parent);
  object_retain(inbox);
  os_lock(&state->lock);
  TaskList for_js = {0};
  TaskList of_no_interest = {0};
  Wait *needless = NULL;
  for (Task *task; (task = tasks_shift(&commands));) {
    Command *command = (Command *)task;
    command->phase = PHASE_ENDED;
    command->has_failed = task->status != CL_SUCCESS;
    unblock_waiters(command);
    if (command->lane) lane_note_end(command);
    if (!task->handle || command->is_closed) move_waiters(command, &needless);
    tasks_push(task->handle || task->deliver != report_deliver ? &for_js : &of_no_interest, task);
  }
  // Posting under the lock makes JS hear of a failure before it hears of those that it caused.
  TaskList unheard = inbox_try_post(inbox, for_js);
  os_unlock(&state->lock);
  release_waiters(needless);
  for (Task *task = of_no_interest.first; task; task = task->next) {
    if (((Command *)task)->outlives_lane) trade_lane_for_context((Command *)task);
  }
  tasks_release(unheard);
  tasks_release(of_no_interest);
  object_release(inbox);
  object_release(parent);
}
