#include "enqueue.h"

#include "../bind/environment.h"

// The numbers are those of lib/commands/packet.js.
typedef enum {
  ROLE_ORDINARY,
  // Part of a transfer that holds its place in the queue by other means, so it goes straight in.
  ROLE_PIECE,
  // Waits for something that has failed already.
  ROLE_DOOMED,
  // Only its arguments are checked.
  ROLE_TRIAL,
} Role;

void submit_nothing(Command *command, cl_command_queue queue, cl_event *event) {}

void *enqueue_begin(Call *call, Words *words, size_t size, Submit submit) {
  Queue *queue = next_object(call, words, &queue_type, NULL);
  Role role = (Role)next_size(call, words);
  size_t count = next_count(call, words);
  if (!queue) return NULL;
  if (queue->on_device) call_fail(call, FAILURE_TYPE, "Only kernels can use a device-side queue");
  lane_start(call, &queue->lane);
  Command *command = command_create(call, size, &queue->lane, submit);
  if (!command) return NULL;
  command->ordered = !queue->lane.out_of_order && role != ROLE_PIECE;
  command->doomed = role == ROLE_DOOMED;
  command->trial = role == ROLE_TRIAL;
  for (size_t i = 0; i < count; i++) {
    command_wait_for(call, command,
                     next_object(call, words, &command_type, &queue->context->context_state));
  }
  return command;
}

napi_value enqueue_end(Call *call, Command *command) {
  uint64_t handle = 0;
  if (!command->trial) {
    handle = command->task.handle = handle_open(call, command);
    command_schedule(call, command);
  }
  if (!handle) task_close(call->env, &command->task.object);
  object_release(command);
  return make_number(call, (double)handle);
}

static Command *schedule_preparation(Call *call, Queue *queue, Memory *root) {
  Command *command = (root->host_copy ? create_upload : create_clearing)(call, queue, root);
  if (!command) return NULL;
  command->hidden = true;
  command_schedule(call, command);
  return command;
}

static void wait_for_preparation(Call *call, Command *command, Memory *root) {
  CommandState state = root->preparation ? command_state(root->preparation) : COMMAND_FAILED;
  if (state != COMMAND_PENDING) {
    object_release(root->preparation);
    root->needs_preparing = state == COMMAND_FAILED;
    root->preparation =
        root->needs_preparing ? schedule_preparation(call, queue_of(command), root) : NULL;
  }
  if (root->preparation) command_wait_for(call, command, root->preparation);
}

Memory *next_used_memory(Call *call, Words *words, Command *command) {
  Memory *memory = command_use(call, command, next_memory(call, words, queue_of(command)->context));
  if (memory && memory->root->needs_preparing) wait_for_preparation(call, command, memory->root);
  return memory;
}

void next_place(Call *call, Words *words, Command *command, Place *place) {
  place->memory = next_used_memory(call, words, command);
  next_sizes(call, words, place->origin);
  place->layout.offset = place->origin[0];
  place->layout.row_pitch = next_size(call, words);
  place->layout.slice_pitch = next_size(call, words);
  if (place->memory && place->memory->kind == MEMORY_PIPE) {
    call_fail(call, FAILURE_TYPE, "Only kernels can read or write a Pipe");
  }
}

bool place_check(Call *call, Place *place, const size_t extent[3], size_t pixel_size) {
  if (call->failure) return false;
  const Memory *memory = place->memory;
  if (!is_image(place)) {
    size_t box[3] = {multiply_saturating(extent[0], pixel_size), extent[1], extent[2]};
    return layout_check(call, &place->layout, box, memory->size, memory_name(memory));
  }
  const size_t *origin = place->origin;
  for (int axis = 0; axis < 3; axis++) {
    if (origin[axis] + extent[axis] <= memory->extent[axis]) continue;
    call_fail(call, FAILURE_RANGE,
              "Expected a region within the Image's [%zu, %zu, %zu] pixels but received "
              "[%zu, %zu, %zu] at origin [%zu, %zu, %zu]",
              memory->extent[0], memory->extent[1], memory->extent[2], extent[0], extent[1],
              extent[2], origin[0], origin[1], origin[2]);
  }
  return !call->failure;
}

void check_host_access(Call *call, const Memory *memory, bool reads, bool writes) {
  cl_mem_flags flags = memory->flags | memory->root->flags;
  bool cannot_read = reads && flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
  bool cannot_write = writes && flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
  if (cannot_read || cannot_write) {
    call_fail(call, FAILURE_TYPE, "The %s's hostAccess does not let the host %s it",
              memory_name(memory), cannot_read ? "read" : "write");
  }
}

Rect rect_of(Call *call, Place *place, const size_t box[3]) {
  Layout layout = place->layout;
  if (call->failure || !memory_need_handle(call, place->memory)) return (Rect){{0}, 0, 0};
  // Pitches that are not used must still be valid, and may be as large as JS likes.
  if (box[1] == 1 && box[2] == 1) layout.row_pitch = box[0];
  if (box[2] == 1) layout.slice_pitch = layout.row_pitch * box[1];
  if (layout.slice_pitch % layout.row_pitch) {
    call_fail(call, FAILURE_RANGE,
              "Expected a slice pitch that is a multiple of the row pitch of %zu but received %zu",
              layout.row_pitch, layout.slice_pitch);
  }
  size_t in_slice = layout.offset % layout.slice_pitch;
  return (Rect){{in_slice % layout.row_pitch, in_slice / layout.row_pitch,
                 layout.offset / layout.slice_pitch},
                layout.row_pitch,
                layout.slice_pitch};
}
