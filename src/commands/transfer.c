#include "transfer.h"

#include <string.h>

#include "../bind/environment.h"
#include "../objects/host_memory.h"
#include "../schedule/report.h"

// From these sizes, a copy saved is worth more than what keeps a transfer from the driver costs.
enum { COPIED_AT_CALL_BYTES = 128 << 10, COPIED_WHEN_DUE_BYTES = 256 << 10 };

static Staging *staging_of(const Transfer *transfer) {
  return &queue_of(&transfer->command)->context->staging;
}

static void submit_image(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  Command *command = &t->command;
  cl_mem image = t->place.memory->handle;
  const size_t *origin = t->place.origin;
  cl_int status = t->writes ? cl.clEnqueueWriteImage(queue, image, CL_FALSE, origin, t->extent, 0,
                                                     0, host, DEVICE_WAITS(command), event)
                            : cl.clEnqueueReadImage(queue, image, CL_FALSE, origin, t->extent, 0, 0,
                                                    host, DEVICE_WAITS(command), event);
  command_check(command, status, t->writes ? "clEnqueueWriteImage" : "clEnqueueReadImage");
}

static void submit_rect(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  Command *command = &t->command;
  static const size_t start[3];
  cl_mem buffer = t->place.memory->handle;
  Rect rect = rect_of(t->place.layout, t->box);
  cl_int status = t->writes
                      ? cl.clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, rect.origin, start,
                                                    t->box, rect.row_pitch, rect.slice_pitch, 0, 0,
                                                    host, DEVICE_WAITS(command), event)
                      : cl.clEnqueueReadBufferRect(queue, buffer, CL_FALSE, rect.origin, start,
                                                   t->box, rect.row_pitch, rect.slice_pitch, 0, 0,
                                                   host, DEVICE_WAITS(command), event);
  command_check(command, status,
                t->writes ? "clEnqueueWriteBufferRect" : "clEnqueueReadBufferRect");
}

static void submit_svm(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  Command *command = &t->command;
  void *shared = t->place.memory->svm + t->place.layout.offset;
  cl_int status =
      cl.clEnqueueSVMMemcpy(queue, CL_FALSE, t->writes ? shared : host, t->writes ? host : shared,
                            t->size, DEVICE_WAITS(command), event);
  command_check(command, status, "clEnqueueSVMMemcpy");
}

static void submit_linear(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  Command *command = &t->command;
  cl_mem buffer = t->place.memory->handle;
  size_t offset = t->place.layout.offset;
  cl_int status = t->writes ? cl.clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, t->size,
                                                      host, DEVICE_WAITS(command), event)
                            : cl.clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, t->size, host,
                                                     DEVICE_WAITS(command), event);
  command_check(command, status, t->writes ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer");
}

static bool has_gaps(const Transfer *transfer) {
  return !is_image(&transfer->place) && !layout_is_packed(transfer->place.layout, transfer->box);
}

static void claim(Command *command) {
  Transfer *transfer = (Transfer *)command;
  Staging *staging = staging_of(transfer);
  bool is_pinned = transfer->in_place || staging_claim(staging, &transfer->staged, transfer->size);
  command->may_block = !is_pinned || (staging->pins && transfer->place.memory->svm);
}

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  Transfer *transfer = (Transfer *)command;
  void *host = transfer->in_place;
  if (!host) host = staging_settle(staging_of(transfer), &transfer->staged, transfer->size);
  if (!command_check(command, host ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc")) return;
  if (is_image(&transfer->place)) submit_image(transfer, queue, host, event);
  else if (has_gaps(transfer)) submit_rect(transfer, queue, host, event);
  else if (transfer->place.memory->svm) submit_svm(transfer, queue, host, event);
  else submit_linear(transfer, queue, host, event);
}

static void free_staging(Command *command) { staging_give_back(&((Transfer *)command)->staged); }

static void dispose(Task *task) {
  Transfer *transfer = (Transfer *)task;
  free_staging(&transfer->command);
  object_release(transfer->progress.mapping);
  command_dispose(task);
}

Transfer *transfer_create(Call *call, Queue *queue, bool writes, Place place,
                          const size_t extent[3]) {
  Transfer *transfer = command_create(call, sizeof *transfer, &queue->lane, submit);
  if (!transfer) return NULL;
  transfer->command.task.dispose = dispose;
  if (writes) transfer->command.conclude = free_staging;
  transfer->writes = writes;
  transfer->place = place;
  memcpy(transfer->extent, extent, sizeof transfer->extent);
  memcpy(transfer->box, extent, sizeof transfer->box);
  transfer->box[0] *= pixel_size_at(&place);
  transfer->size = transfer->box[0] * extent[1] * extent[2];
  transfer->command.amount = transfer->size;
  transfer->command.claim = claim;
  transfer->command.is_plain = true;
  return transfer;
}

Bytes transfer_array(Call *call, const Transfer *transfer) {
  napi_value value = NULL;
  napi_ref kept = transfer->command.task.kept;
  if (!kept || !call_node(call, napi_get_reference_value(call->env, kept, &value))) {
    return (Bytes){0};
  }
  Bytes array = value_bytes(call, value);
  return layout_end(transfer->in_array, transfer->box) <= array.length ? array : (Bytes){0};
}

void transfer_copy(const Transfer *transfer, Bytes array, Layout in_array, uint8_t *bytes,
                   Layout layout, const size_t box[3]) {
  if (transfer->writes) copy_box(bytes, layout, array.data, in_array, box);
  else copy_box(array.data, in_array, bytes, layout, box);
}

static void copy_staged(const Transfer *transfer, Bytes array) {
  transfer_copy(transfer, array, transfer->in_array, transfer->staged.block->memory.host,
                layout_packed(transfer->box), transfer->box);
}

bool transfer_stage(Transfer *transfer, Bytes array) {
  transfer->staged.block = staging_take(staging_of(transfer), transfer->size);
  if (transfer->staged.block) copy_staged(transfer, array);
  return transfer->staged.block != NULL;
}

size_t transfer_unstage(Transfer *transfer, Bytes array) {
  copy_staged(transfer, array);
  free_staging(&transfer->command);
  return transfer->size;
}

static void copy_at_call(Call *call, Command *command) {
  const Transfer *transfer = (Transfer *)command;
  transfer_copy(transfer, argument_bytes(call, 1), transfer->in_array, transfer->direct,
                transfer->place.layout, transfer->box);
  command->has_run = true;
}

static void remember_read(Call *call, Command *command) {
  Transfer *transfer = (Transfer *)command;
  transfer->reads = &call->state->to_be_filled;
  ranges_add(transfer->reads, &transfer->among_reads, transfer->filling);
}

static void forget_read(Command *command) {
  Transfer *transfer = (Transfer *)command;
  ranges_remove(transfer->reads, &transfer->among_reads);
}

static size_t deliver_read(Call *call, Task *task) {
  Transfer *transfer = (Transfer *)task;
  size_t copied = 0;
  forget_read(&transfer->command);
  if (!task->status && !transfer->command.is_cancelled) {
    Bytes array = transfer_array(call, transfer);
    if (!array.data) task_check(task, STATUS_ARRAY_GONE, NULL);
    else if (transfer->staged.block) copied = transfer_unstage(transfer, array);
  }
  free_staging(&transfer->command);
  return copied + report_deliver(call, task);
}

static Access access_to_array(Call *call, const Transfer *transfer, ArrayOwner owner, Bytes array) {
  if (!owner.object) {
    call_node(call, napi_get_typedarray_info(call->env, call->arguments[1], NULL, NULL, NULL, NULL,
                                             &owner.offset));
    owner.storage = (uintptr_t)array.data - owner.offset;
  }
  Range range = {.storage = owner.storage,
                 .start = owner.offset + transfer->in_array.offset,
                 .end = owner.offset + layout_end(transfer->in_array, transfer->box)};
  return (Access){.range = range, .writes = !transfer->writes};
}

// Only the driver's own copy has a profile, and an array that lies in the same memory needs
// staging.
static uint8_t *reachable_bytes(const Transfer *transfer, Bytes array) {
  const Memory *memory = transfer->place.memory;
  uint8_t *bytes = memory_bytes_in_place(memory);
  uintptr_t start = (uintptr_t)bytes;
  bool overlaps =
      (uintptr_t)array.data < start + memory->size && start < (uintptr_t)array.data + array.length;
  return overlaps || transfer->command.lane->profiling ? NULL : bytes;
}

static void keep_from_driver(Command *command) {
  command->submit = submit_nothing;
  command->claim = NULL;
  command->is_plain = false;
}

// Staging is copied at the call or at the delivery. That is too early or too late for an array that
// other commands can write meanwhile, and too long for a large one.
static void choose_path(Call *call, Transfer *transfer, ArrayOwner owner, const Packet *packet) {
  Command *command = &transfer->command;
  Bytes array = packet->bytes;
  Access access = access_to_array(call, transfer, owner, array);
  command_use(call, command, owner.object, access);
  transfer->direct = reachable_bytes(transfer, array);
  bool is_being_filled = ranges_overlap(&call->state->to_be_filled, access.range);
  if (owner.is_host_array && layout_is_packed(transfer->in_array, transfer->box)) {
    transfer->in_place = array.data + transfer->in_array.offset;
  } else if (owner.object || transfer->size > PIECE_BYTES ||
             (transfer->writes && is_being_filled)) {
    command->on_js_thread = transfer_in_pieces;
    keep_from_driver(command);
  } else if (transfer->direct && transfer->size >= COPIED_AT_CALL_BYTES && packet->is_due &&
             !command->wait_count && !is_being_filled) {
    command->on_enqueue = copy_at_call;
    return;
  } else if (transfer->writes) {
    if (!transfer_stage(transfer, array)) call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
  } else if (transfer->direct && transfer->size >= COPIED_WHEN_DUE_BYTES) {
    command->on_js_thread = transfer_in_pieces;
    command->can_skip_js_thread = true;
  }
  if (!transfer->writes) command->task.deliver = deliver_read;
  if (!transfer->writes && !owner.object) {
    transfer->filling = access.range;
    command->on_enqueue = remember_read;
    command->on_reject = forget_read;
  }
  if (!transfer->writes || command->on_js_thread) {
    call_node(call, napi_create_reference(call->env, call->arguments[1], 1, &command->task.kept));
  }
}

// The packet's bytes are the array.
Command *describe_transfer(Call *call, Packet *packet) {
  bool writes = packet->type == COMMAND_WRITE;
  size_t array_side = writes ? PACKET_SOURCE : PACKET_TARGET;
  size_t extent[3];
  packet_sizes(call, packet, PACKET_EXTENT, extent);
  Place place = packet_place(call, packet, writes ? PACKET_TARGET : PACKET_SOURCE);
  Words handle = packet_field(packet, array_side + PLACE_MEMORY);
  ArrayOwner owner = next_array_owner(call, &handle, packet->queue->context, packet->bytes);
  Transfer *transfer = transfer_create(call, packet->queue, writes, place, extent);
  if (!transfer) return NULL;
  Command *command = &transfer->command;
  transfer->in_array = packet_layout(call, packet, array_side);
  if (!use_place(call, command, &transfer->place, extent, 1, writes)) return command;
  check_host_access(call, place.memory, !writes, writes);
  layout_check(call, &transfer->in_array, transfer->box, packet->bytes.length, "array");
  if (!transfer->size) keep_from_driver(command);
  if (transfer->size && has_gaps(transfer)) check_rect(call, &transfer->place, transfer->box);
  if (packet->flags & FLAG_NEW_ARRAY)
    os_pages_expect_writes(packet->bytes.data, packet->bytes.length);
  if (transfer->size && !call->failure) choose_path(call, transfer, owner, packet);
  return command;
}
