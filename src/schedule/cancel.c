#include "cancel.h"

#include "../bind/handles.h"
#include "jobs.h"
#include "lane.h"

enum { BUCKETS = 1024 };

typedef struct {
  Call *call;
  napi_value handles;
  size_t count;
  // What the cancelled commands could have written, by its storage.
  Access *written[BUCKETS];
} Cancelling;

static bool contains(const Access *outer, const Access *inner) {
  return outer->storage == inner->storage && outer->start <= inner->start &&
         inner->end <= outer->end;
}

static void note_writes(Cancelling *cancelling, Command *command) {
  for (size_t i = 0; i < command->use_count; i++) {
    Access *access = &command->uses[i].access;
    Access **bucket = &cancelling->written[storage_hash(access->storage) % BUCKETS];
    if (!access->writes || (*bucket && contains(*bucket, access))) continue;
    access->next_written = *bucket;
    *bucket = access;
  }
}

static bool uses_written_memory(const Cancelling *cancelling, const Command *command) {
  for (size_t i = 0; i < command->use_count; i++) {
    const Access *access = &command->uses[i].access;
    const Access *written = cancelling->written[storage_hash(access->storage) % BUCKETS];
    for (; written; written = written->next_written) {
      if (accesses_overlap(written, access)) return true;
    }
  }
  return false;
}

// With the lock held. Others rely on this command for their order, so it keeps the waits that its
// queue gave it.
static void drop_listed_waits(Command *command) {
  command->unmet_count = 0;
  for (size_t i = 0; i < command->wait_count; i++) {
    Wait *wait = &command->waits[i];
    wait->is_unmet &= !wait->is_listed;
    command->unmet_count += wait->is_unmet;
  }
  command_offer(command);
}

// Ends a command that is still waiting, which frees its memory at once.
static void withdraw(Command *command) {
  ContextState *state = command->task.object.context_state;
  TaskList withdrawn = {0};
  os_lock(&state->lock);
  if (command->phase == PHASE_WAITING) {
    if (command->always_runs || command->follows_all || command->is_barrier) {
      drop_listed_waits(command);
    } else {
      command->phase = PHASE_SUBMITTED;
      list_remove(&command->in_lane);
      tasks_push(&withdrawn, &command->task);
      lane_wake(command->lane);
    }
  }
  os_unlock(&state->lock);
  commands_end(withdrawn);
}

static void mark_cancelled(Cancelling *cancelling, Command *command) {
  Call *call = cancelling->call;
  list_set(call, cancelling->handles, cancelling->count++,
           make_number(call, (double)command->task.handle));
  note_writes(cancelling, command);
  for (Wait *wait = command->waiters; wait; wait = wait->next) {
    wait->waiter->must_be_cancelled |= wait->is_listed;
  }
}

static Command *in_context_at(Link *link) { return CONTAINER_OF(link, Command, in_context); }

static void cancel_from(Cancelling *cancelling, Command *first) {
  Link *list = &first->task.object.context_state->unreported;
  Link *last = &first->in_context;
  for (Link *link = last; link != list; link = link->next) {
    Command *command = in_context_at(link);
    if (command->is_cancelled) continue;
    if (!command->must_be_cancelled && !uses_written_memory(cancelling, command)) continue;
    command->must_be_cancelled = true;
    mark_cancelled(cancelling, command);
    last = link;
  }
  // From the last to the first, or the end of one could send another that needs it to the driver.
  for (Link *link = last; link != first->in_context.previous; link = link->previous) {
    Command *command = in_context_at(link);
    if (command->is_cancelled || !command->must_be_cancelled) continue;
    command->is_cancelled = true;
    withdraw(command);
    if (command->on_reject) command->on_reject(command);
  }
}

// NULL unless it is a command that can still be cancelled.
static Command *find_command(Call *call, uint64_t handle) {
  Command *command = handle_find(call, handle, &command_type);
  return command && command->lane && !command->is_cancelled ? command : NULL;
}

// ([tasks, oldest first...]): the handles of the commands whose promises must reject now. Those are
// the given ones, and all that wait for one or use memory that one could have written. Each is
// still reported when it has really ended.
static napi_value cancel(Call *call) {
  Words given = argument_words(call, 0);
  for (Words words = given; has_more(call, &words);) {
    uint64_t handle = next_size(call, &words);
    Job *job = handle_find(call, handle, &job_type);
    Command *command = find_command(call, handle);
    if (job) job_cancel(job);
    if (command) command->must_be_cancelled = true;
  }
  Cancelling cancelling = {.call = call, .handles = make_list(call)};
  while (has_more(call, &given)) {
    Command *command = find_command(call, next_size(call, &given));
    if (command) cancel_from(&cancelling, command);
  }
  return cancelling.handles;
}

const Method cancel_methods[] = {{"cancel", cancel}, {0}};
