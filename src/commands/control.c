// Commands that move no data of their own: markers, barriers, migration and GL hand-overs.
#include <stdlib.h>

#include "enqueue.h"

// The scheduler does the ordering. The driver only hears of a marker to time it.
static void submit_marker(Command *command, cl_command_queue queue, cl_event *event) {
  if (supports(&queue_of(command)->device->support, NEED_clEnqueueMarkerWithWaitList)) {
    command_check(command, cl.clEnqueueMarkerWithWaitList(queue, 0, NULL, event),
                  "clEnqueueMarkerWithWaitList");
  } else {
    command_check(command, cl.clEnqueueMarker(queue, event), "clEnqueueMarker");
  }
}

Command *describe_marker(Call *call, Packet *packet) {
  Lane *lane = &packet->queue->lane;
  bool follows_all = packet->flags & FLAG_FOLLOWS_ALL;
  // A driver's marker would wait for everything on the queue.
  bool is_timed = lane->profiling && (follows_all || !lane->out_of_order);
  Command *command =
      command_create(call, sizeof *command, lane, is_timed ? submit_marker : submit_nothing);
  if (!command) return NULL;
  command->follows_all = follows_all && lane->out_of_order;
  command->is_barrier = packet->type == COMMAND_BARRIER;
  return command;
}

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

static Need entry_for(CommandType type, const Memory *memory) {
  if (type == COMMAND_ACQUIRE_GL) return NEED_clEnqueueAcquireGLObjects;
  if (type == COMMAND_RELEASE_GL) return NEED_clEnqueueReleaseGLObjects;
  return memory && memory->svm ? NEED_clEnqueueSVMMigrateMem : NEED_clEnqueueMigrateMemObjects;
}

Command *describe_handover(Call *call, Packet *packet) {
  size_t count = (size_t)(packet->memory.end - packet->memory.next);
  HandoverCommand *handover = command_create(call, sizeof *handover, &packet->queue->lane,
                                             count ? submit_handover : submit_nothing);
  if (!handover) return NULL;
  Command *command = &handover->command;
  const Support *support = &packet->queue->device->support;
  bool is_gl = packet->type != COMMAND_MIGRATE;
  bool discards = packet->flags & FLAG_DISCARDS;
  handover->flags = (packet->flags & FLAG_TO_HOST ? CL_MIGRATE_MEM_OBJECT_HOST : 0) |
                    (discards ? CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED : 0);
  handover->objects = call_allocate(call, count, sizeof(void *));
  command->task.dispose = dispose_handover;
  command->may_block = is_gl || !packet->queue->device->shares_host_memory;
  if (is_gl) call_require(call, support, entry_for(packet->type, NULL));

  while (handover->objects && !call->failure && handover->count < count) {
    Memory *memory = next_memory(call, &packet->memory, packet->queue->context);
    if (!memory || !use_memory(call, command, memory, memory_access(memory, discards))) break;
    Need entry = entry_for(packet->type, memory);
    call_require(call, support, entry);
    if (is_gl && !memory->from_gl) {
      call_fail(call, FAILURE_TYPE, "The %s was not created from a GL object", memory_name(memory));
    } else if (handover->count && entry != handover->entry) {
      call_fail(call, FAILURE_TYPE, "SVMBuffers cannot be migrated together with other memory");
    }
    handover->entry = entry;
    command->amount += memory->size;
    handover->objects[handover->count++] = memory->svm ? (void *)memory->svm : memory->handle;
  }
  return command;
}
