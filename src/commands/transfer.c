#include "transfer.h"

#include <string.h>

#include "../bind/environment.h"
#include "../objects/host_memory.h"
#include "../schedule/report.h"

static StagingPool *pool_of(const Transfer *transfer) {
  return &queue_of(&transfer->command)->context->staging;
}

static void submit_image(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  cl_mem image = t->place.memory->handle;
  const size_t *origin = t->place.origin;
  cl_int status = t->writes ? cl.clEnqueueWriteImage(queue, image, CL_FALSE, origin, t->extent, 0,
                                                     0, host, 0, NULL, event)
                            : cl.clEnqueueReadImage(queue, image, CL_FALSE, origin, t->extent, 0, 0,
                                                    host, 0, NULL, event);
  command_check(&t->command, status, t->writes ? "clEnqueueWriteImage" : "clEnqueueReadImage");
}

static void submit_rect(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  static const size_t start[3];
  cl_mem buffer = t->place.memory->handle;
  Rect rect = rect_of(t->place.layout, t->box);
  cl_int status = t->writes
                      ? cl.clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, rect.origin, start,
                                                    t->box, rect.row_pitch, rect.slice_pitch, 0, 0,
                                                    host, 0, NULL, event)
                      : cl.clEnqueueReadBufferRect(queue, buffer, CL_FALSE, rect.origin, start,
                                                   t->box, rect.row_pitch, rect.slice_pitch, 0, 0,
                                                   host, 0, NULL, event);
  command_check(&t->command, status,
                t->writes ? "clEnqueueWriteBufferRect" : "clEnqueueReadBufferRect");
}

static void submit_svm(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  void *shared = t->place.memory->svm + t->place.layout.offset;
  cl_int status = cl.clEnqueueSVMMemcpy(queue, CL_FALSE, t->writes ? shared : host,
                                        t->writes ? host : shared, t->size, 0, NULL, event);
  command_check(&t->command, status, "clEnqueueSVMMemcpy");
}

static void submit_linear(Transfer *t, cl_command_queue queue, void *host, cl_event *event) {
  cl_mem buffer = t->place.memory->handle;
  size_t offset = t->place.layout.offset;
  cl_int status =
      t->writes
          ? cl.clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, t->size, host, 0, NULL, event)
          : cl.clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, t->size, host, 0, NULL, event);
  command_check(&t->command, status, t->writes ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer");
}

static bool has_gaps(const Transfer *transfer) {
  return !is_image(&transfer->place) && !layout_is_packed(transfer->place.layout, transfer->box);
}

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  Transfer *transfer = (Transfer *)command;
  // Pinning is too slow for the JS thread, so a write that found none pins for the next one.
  if (!transfer->in_place && !transfer->staging.pooled) {
    staging_reserve(pool_of(transfer), transfer->size);
  }
  if (!transfer->in_place && !transfer->writes &&
      !staging_take(pool_of(transfer), transfer->size, &transfer->staging)) {
    command_check(command, CL_OUT_OF_HOST_MEMORY, "malloc");
    return;
  }
  void *host = transfer->in_place ? transfer->in_place : transfer->staging.data;
  if (is_image(&transfer->place)) submit_image(transfer, queue, host, event);
  else if (has_gaps(transfer)) submit_rect(transfer, queue, host, event);
  else if (transfer->place.memory->svm) submit_svm(transfer, queue, host, event);
  else submit_linear(transfer, queue, host, event);
}

static void free_staging(Command *command) {
  Transfer *transfer = (Transfer *)command;
  staging_give_back(pool_of(transfer), &transfer->staging);
}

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

bool transfer_stage(Transfer *transfer, Bytes array) {
  if (!staging_take(pool_of(transfer), transfer->size, &transfer->staging)) return false;
  copy_box(transfer->staging.data, layout_packed(transfer->box), array.data, transfer->in_array,
           transfer->box);
  return true;
}

size_t transfer_unstage(Transfer *transfer, Bytes array) {
  copy_box(array.data, transfer->in_array, transfer->staging.data, layout_packed(transfer->box),
           transfer->box);
  free_staging(&transfer->command);
  return transfer->size;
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
    else if (transfer->staging.data) copied = transfer_unstage(transfer, array);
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

// Staging is copied at the call or at the delivery. That is too early or too late for an array that
// other commands can write meanwhile, and too long for a large one.
static void choose_path(Call *call, Transfer *transfer, ArrayOwner owner, Bytes array) {
  Command *command = &transfer->command;
  Access access = access_to_array(call, transfer, owner, array);
  command_use(call, command, owner.object, access);
  if (owner.is_host_array && layout_is_packed(transfer->in_array, transfer->box)) {
    transfer->in_place = array.data + transfer->in_array.offset;
  } else if (owner.object || transfer->size > PIECE_BYTES ||
             (transfer->writes && ranges_overlap(&call->state->to_be_filled, access.range))) {
    command->on_js_thread = transfer_in_pieces;
    command->submit = submit_nothing;
  } else if (transfer->writes && !transfer_stage(transfer, array)) {
    call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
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
  if (!transfer->size) command->submit = submit_nothing;
  if (transfer->size && has_gaps(transfer)) check_rect(call, &transfer->place, transfer->box);
  if (transfer->size && !call->failure) choose_path(call, transfer, owner, packet->bytes);
  return command;
}
