#include "report.h"

#include "lane.h"

static Command *in_queue_at(Link *link) { return CONTAINER_OF(link, Command, in_queue); }

void report_remember(Command *command) {
  Lane *lane = command->lane;
  command->generation = lane->failures_reported;
  list_append(&command->task.object.context_state->unreported, &command->in_context);
  list_append(&lane->unreported, &command->in_queue);
  if (command->is_barrier) list_append(&lane->barriers, &command->among_barriers);
}

void report_forget(Command *command) {
  list_remove(&command->among_barriers);
  list_remove(&command->in_context);
  list_remove(&command->in_queue);
}

void report_add_queue_waits(Call *call, Command *command) {
  Lane *lane = command->lane;
  if (!command->follows_all) {
    if (list_is_empty(&lane->barriers)) return;
    Command *barrier = CONTAINER_OF(lane->barriers.previous, Command, among_barriers);
    command_wait_for(call, command, barrier, false);
    return;
  }
  for (Link *link = lane->unreported.previous; link != &lane->unreported; link = link->previous) {
    command_wait_for(call, command, in_queue_at(link), false);
    // It stands for all before it, which keeps a marker's cost flat.
    if (in_queue_at(link)->follows_all) break;
  }
}

size_t report_deliver(Call *call, Task *task) {
  Command *command = (Command *)task;
  if (task->status && command->on_reject && !command->is_cancelled) command->on_reject(command);
  if (task->handle && !task->result && (task->status || command->has_times)) {
    task->result = report_result;
  }
  return 0;
}

typedef struct {
  Call *call;
  napi_value dependents;
  size_t count;
  uint64_t cause;
  bool is_passed_on;
} Blame;

static bool is_observed(const Command *command) {
  return !command->is_cancelled && !command->is_unobserved;
}

// Whether a promise that the caller has will reject because its queue orders it after this command.
static bool has_observed_follower(const Command *command) {
  Link *list = &command->lane->unreported;
  bool holds_all = command->is_ordered || command->is_barrier;
  for (Link *link = command->in_queue.next; link != list; link = link->next) {
    const Command *next = in_queue_at(link);
    if (next->generation != command->generation) return false;
    if (!holds_all && !next->follows_all) continue;
    if (is_observed(next)) return true;
    holds_all |= next->is_barrier;
  }
  return false;
}

static void blame_for_waiters(Blame *blame, const Command *failed) {
  for (Wait *wait = failed->waiters; wait; wait = wait->next) {
    Command *waiter = wait->waiter;
    if (!waiter->task.handle || (waiter->is_cancelled && !wait_outlasts_cancelling(wait))) continue;
    bool is_unreported = waiter->in_context.next != NULL;
    if (is_unreported && !waiter->cause) {
      waiter->cause = blame->cause;
      list_set(blame->call, blame->dependents, blame->count++,
               make_number(blame->call, (double)waiter->task.handle));
    }
    if (blame->is_passed_on) continue;
    // One that has rejected already may have done so for another reason.
    bool rejects_with_it = is_unreported || waiter->cause == blame->cause;
    blame->is_passed_on = waiter->is_cancelled ? is_unreported && has_observed_follower(waiter)
                                               : rejects_with_it && !waiter->is_unobserved;
  }
}

// One fault of the driver's can fail several commands, each with the same call and status.
static uint64_t own_cause(const Command *command) {
  const Task *task = &command->task;
  if (!command->lane || !task->routine) return task->handle;
  return (uintptr_t)task->routine ^ (uint64_t)task->status << 48;
}

static void add_failure(Call *call, Command *command, napi_value result) {
  Lane *lane = command->lane;
  bool follows_failure = command->is_ordered && command->generation < lane->failures_reported;
  if (follows_failure) command->cause = lane->last_cause;
  if (!command->cause) command->cause = own_cause(command);
  Blame blame = {.call = call, .dependents = make_list(call), .cause = command->cause};
  if (command->is_ordered) {
    // Now that JS hears of it, new commands start afresh.
    lane->failures_reported += !follows_failure;
    lane->last_cause = command->cause;
    blame.is_passed_on = !command->is_cancelled && has_observed_follower(command);
  }
  blame_for_waiters(&blame, command);
  bool is_lost = atomic_load(&command->task.object.context_state->is_lost);
  record_set(call, result, "dependents", blame.dependents);
  record_set(call, result, "followsFailure", make_flag(call, follows_failure));
  record_set(call, result, "isPassedOn", make_flag(call, blame.is_passed_on));
  record_set(call, result, "isLost", make_flag(call, is_lost));
}

napi_value report_result(Call *call, Task *task) {
  static const char *const names[PROFILE_TIMES] = {"queued", "submit", "start", "end"};
  Command *command = (Command *)task;
  napi_value result = make_record(call);
  if (command->has_failed) add_failure(call, command, result);
  if (!command->has_times) return result;
  napi_value profile = make_record(call);
  for (int i = 0; i < PROFILE_TIMES; i++) {
    record_set(call, profile, names[i], make_bigint(call, command->times[i]));
  }
  record_set(call, result, "profile", profile);
  return result;
}
