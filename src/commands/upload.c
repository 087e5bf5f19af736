// Gives new memory the array that it was created from. See memory_initial_data.
#include "enqueue.h"

typedef struct {
  Command command;
  Memory *memory;
} Upload;

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  static const size_t start[3];
  const Memory *memory = ((Upload *)command)->memory;
  if (memory->kind == MEMORY_IMAGE) {
    cl_int status = cl.clEnqueueWriteImage(queue, memory->handle, CL_FALSE, start, memory->extent,
                                           0, 0, memory->host_copy, 0, NULL, event);
    command_check(command, status, "clEnqueueWriteImage");
  } else {
    cl_int status = cl.clEnqueueWriteBuffer(queue, memory->handle, CL_FALSE, 0, memory->size,
                                            memory->host_copy, 0, NULL, event);
    command_check(command, status, "clEnqueueWriteBuffer");
  }
}

// After a failure the copy stays, for the next use to try again.
static void free_copy(Command *command) {
  if (command->task.status == CL_SUCCESS) memory_free_host_copy(((Upload *)command)->memory);
}

Command *create_upload(Call *call, Queue *queue, Memory *memory) {
  Upload *upload = command_create(call, sizeof *upload, &queue->lane, submit);
  if (!upload) return NULL;
  upload->memory = command_use(call, &upload->command, memory, (Access){0});
  upload->command.conclude = free_copy;
  return &upload->command;
}
