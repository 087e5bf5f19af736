// Gives new memory the array that it was created from. See memory_stage_initial_data.
#include "enqueue.h"

typedef struct {
  Command command;
  Memory *memory;
} Upload;

static void claim(Command *command) {
  Memory *memory = ((Upload *)command)->memory;
  command->may_block =
      !staging_claim(&memory->context->staging, &memory->initial_data, memory->size);
}

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  static const size_t start[3];
  Memory *memory = ((Upload *)command)->memory;
  uint8_t *bytes = staging_settle(&memory->context->staging, &memory->initial_data, memory->size);
  if (memory->kind == MEMORY_IMAGE) {
    cl_int status = cl.clEnqueueWriteImage(queue, memory->handle, CL_FALSE, start, memory->extent,
                                           0, 0, bytes, DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueWriteImage");
  } else {
    cl_int status = cl.clEnqueueWriteBuffer(queue, memory->handle, CL_FALSE, 0, memory->size, bytes,
                                            DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueWriteBuffer");
  }
}

// After a failure the copy stays, for the next use to try again.
static void free_copy(Command *command) {
  if (command->task.status != CL_SUCCESS) return;
  staging_give_back(&((Upload *)command)->memory->initial_data);
}

Command *create_upload(Call *call, Queue *queue, Memory *memory) {
  Upload *upload = command_create(call, sizeof *upload, &queue->lane, submit);
  if (!upload) return NULL;
  Command *command = &upload->command;
  upload->memory = command_use(call, command, memory, (Access){0});
  command->claim = claim;
  command->conclude = free_copy;
  command->is_plain = true;
  command->amount = memory->size;
  return command;
}
