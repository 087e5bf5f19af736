// Commands that move no data of their own: markers, barriers, migration and GL hand-overs.
#include <stdlib.h>

#include "enqueue.h"
#include "methods.h"

// The scheduler does the ordering. The driver only hears of a marker to time it.
static void submit_marker(Command *command, cl_command_queue queue, cl_event *event) {
  if (supports(&queue_of(command)->device->support, NEED_clEnqueueMarkerWithWaitList)) {
    command_check(command, cl.clEnqueueMarkerWithWaitList(queue, 0, NULL, event),
                  "clEnqueueMarkerWithWaitList");
  } else {
    command_check(command, cl.clEnqueueMarker(queue, event), "clEnqueueMarker");
  }
}

// ([header..., follows everything before it]): a task.
static napi_value marker(Call *call) {
  Words words = argument_words(call, 0);
  Command *command = enqueue_begin(call, &words, sizeof *command, submit_nothing);
  if (!command) return NULL;
  // A driver's marker would wait for everything on the queue.
  bool follows_all = next_size(call, &words) || command->ordered;
  if (follows_all && command->lane->profiling) command->submit = submit_marker;
  return enqueue_end(call, command);
}

// The numbers are those of lib/commands/device-memory.js.
typedef enum { MIGRATE, ACQUIRE_GL, RELEASE_GL } Handover;

typedef struct {
  Command command;
  Need entry;
  cl_mem_migration_flags flags;
  // Handles, or addresses of shared virtual memory.
  void **objects;
  cl_uint count;
} HandoverCommand;

static void submit_handover(Command *command, cl_command_queue queue, cl_event *event) {
  const HandoverCommand *handover = (HandoverCommand *)command;
  const cl_mem *handles = (const cl_mem *)handover->objects;
  cl_uint count = handover->count;
  cl_int status;
  switch (handover->entry) {
  case NEED_clEnqueueAcquireGLObjects:
    status = cl.clEnqueueAcquireGLObjects(queue, count, handles, 0, NULL, event);
    break;
  case NEED_clEnqueueReleaseGLObjects:
    status = cl.clEnqueueReleaseGLObjects(queue, count, handles, 0, NULL, event);
    break;
  case NEED_clEnqueueSVMMigrateMem:
    status = cl.clEnqueueSVMMigrateMem(queue, count, (const void **)handover->objects, NULL,
                                       handover->flags, 0, NULL, event);
    break;
  default:
    status = cl.clEnqueueMigrateMemObjects(queue, count, handles, handover->flags, 0, NULL, event);
  }
  command_check(command, status, need_name(handover->entry));
}

static void dispose_handover(Task *task) {
  free(((HandoverCommand *)task)->objects);
  command_dispose(task);
}

static Need entry_for(Handover kind, const Memory *memory) {
  if (kind == ACQUIRE_GL) return NEED_clEnqueueAcquireGLObjects;
  if (kind == RELEASE_GL) return NEED_clEnqueueReleaseGLObjects;
  return memory && memory->svm ? NEED_clEnqueueSVMMigrateMem : NEED_clEnqueueMigrateMemObjects;
}

// ([header..., kind, migration flags, count, memory...]): a task.
static napi_value hand_over(Call *call) {
  Words words = argument_words(call, 0);
  HandoverCommand *handover = enqueue_begin(call, &words, sizeof *handover, submit_handover);
  if (!handover) return NULL;
  Command *command = &handover->command;
  const Support *support = &queue_of(command)->device->support;
  Handover kind = (Handover)next_size(call, &words);
  handover->flags = next_size(call, &words);
  size_t count = next_count(call, &words);
  handover->objects = call_allocate(call, count, sizeof(void *));
  command->task.dispose = dispose_handover;
  if (kind != MIGRATE) call_require(call, support, entry_for(kind, NULL));
  if (!count) command->submit = submit_nothing;

  while (handover->objects && !call->failure && handover->count < count) {
    Memory *memory = next_used_memory(call, &words, command);
    if (!memory) break;
    Need entry = entry_for(kind, memory);
    call_require(call, support, entry);
    if (kind != MIGRATE && !memory->from_gl) {
      call_fail(call, FAILURE_TYPE, "The %s was not created from a GL object", memory_name(memory));
    } else if (handover->count && entry != handover->entry) {
      call_fail(call, FAILURE_TYPE, "SVMBuffers cannot be migrated together with other memory");
    }
    handover->entry = entry;
    handover->objects[handover->count++] = memory->svm ? (void *)memory->svm : memory->handle;
  }
  return enqueue_end(call, command);
}

const Method control_methods[] = {{"marker", marker}, {"handOver", hand_over}, {0}};
