// Reads and writes between device memory and a JS array. The driver gets a host array in place, and
// anything else through staging, which only the JS thread copies to or from the array.
#include "../bind/handles.h"
#include "../objects/host_memory.h"
#include "enqueue.h"
#include "methods.h"

typedef struct {
  Command command;
  bool writes;
  Place place;
  size_t extent[3];
  size_t box[3];
  size_t size;
  // Used if the place is linear memory with gaps.
  bool gapped;
  Rect rect;
  Layout in_array;
  // One of these holds the box, packed.
  uint8_t *in_place;
  Staging staging;
} Transfer;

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
  const Rect *rect = &t->rect;
  cl_int status = t->writes
                      ? cl.clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, rect->origin, start,
                                                    t->box, rect->row_pitch, rect->slice_pitch, 0,
                                                    0, host, 0, NULL, event)
                      : cl.clEnqueueReadBufferRect(queue, buffer, CL_FALSE, rect->origin, start,
                                                   t->box, rect->row_pitch, rect->slice_pitch, 0, 0,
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
  else if (transfer->gapped) submit_rect(transfer, queue, host, event);
  else if (transfer->place.memory->svm) submit_svm(transfer, queue, host, event);
  else submit_linear(transfer, queue, host, event);
}

static void free_staging(Command *command) {
  Transfer *transfer = (Transfer *)command;
  staging_give_back(pool_of(transfer), &transfer->staging);
}

static void dispose(Task *task) {
  free_staging((Command *)task);
  command_dispose(task);
}

static size_t deliver_read(Call *call, Task *task) {
  Transfer *transfer = (Transfer *)task;
  command_deliver(call, task);
  napi_value value = NULL;
  if (task->status || !task->kept ||
      !call_node(call, napi_get_reference_value(call->env, task->kept, &value))) {
    return 0;
  }
  Bytes array = value_bytes(call, value);
  if (layout_end(transfer->in_array, transfer->box) > array.length) {
    task_check(task, STATUS_HOST_MEMORY_GONE, NULL);
  } else if (!transfer->in_place) {
    copy_box(array.data, transfer->in_array, transfer->staging.data, layout_packed(transfer->box),
             transfer->box);
  }
  size_t copied = transfer->staging.size;
  free_staging(&transfer->command);
  return copied;
}

static void attach_array(Call *call, Transfer *transfer, Object *host_array, Bytes array) {
  Command *command = &transfer->command;
  if (host_array && layout_is_packed(transfer->in_array, transfer->box)) {
    command_use(call, command, host_array);
    transfer->in_place = array.data + transfer->in_array.offset;
  }
  command->task.dispose = dispose;
  if (!transfer->writes) {
    command->task.deliver = deliver_read;
    call_node(call, napi_create_reference(call->env, call->arguments[1], 1, &command->task.kept));
  } else if (!transfer->in_place) {
    command->conclude = free_staging;
    if (staging_take(pool_of(transfer), transfer->size, &transfer->staging)) {
      copy_box(transfer->staging.data, layout_packed(transfer->box), array.data, transfer->in_array,
               transfer->box);
    } else {
      call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
    }
  }
}

static void describe(Call *call, Words *words, Transfer *transfer, Bytes array) {
  Command *command = &transfer->command;
  Place *place = &transfer->place;
  size_t *box = transfer->box;
  transfer->writes = next_size(call, words);
  next_place(call, words, command, place);
  next_sizes(call, words, transfer->extent);
  transfer->in_array.offset = next_size(call, words);
  transfer->in_array.row_pitch = next_size(call, words);
  transfer->in_array.slice_pitch = next_size(call, words);
  Object *host_array = next_host_array(call, words, queue_of(command)->context, array);
  if (call->failure || !place_check(call, place, transfer->extent, 1)) return;
  check_host_access(call, place->memory, !transfer->writes, transfer->writes);

  box[0] = transfer->extent[0] * pixel_size_at(place);
  box[1] = transfer->extent[1];
  box[2] = transfer->extent[2];
  transfer->size = box[0] * box[1] * box[2];
  if (!layout_check(call, &transfer->in_array, box, array.length, "array")) return;
  if (!transfer->size) {
    command->submit = submit_nothing;
    return;
  }
  transfer->gapped = !is_image(place) && !layout_is_packed(place->layout, box);
  if (transfer->gapped) transfer->rect = rect_of(call, place, box);
  if (!call->failure && !command->trial) attach_array(call, transfer, host_array, array);
}

// ([header..., writes, place..., extent × 3, the array's offset, row pitch and slice pitch,
//   host array or 0], array): a task.
static napi_value transfer_array(Call *call) {
  Words words = argument_words(call, 0);
  Bytes array = argument_bytes(call, 1);
  Transfer *transfer = enqueue_begin(call, &words, sizeof *transfer, submit);
  if (!transfer) return NULL;
  describe(call, &words, transfer, array);
  return enqueue_end(call, &transfer->command);
}

const Method transfer_methods[] = {{"transfer", transfer_array}, {0}};
