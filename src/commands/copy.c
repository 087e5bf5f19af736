// Copies between any two of buffers, shared virtual memory and images.
#include "place.h"

typedef struct {
  Command command;
  Place source;
  Place target;
  size_t extent[3];
} Copy;

static size_t size_of(const Copy *copy) {
  return copy->extent[0] * copy->extent[1] * copy->extent[2];
}

static void submit_linear(Command *command, cl_command_queue queue, cl_event *event) {
  const Copy *copy = (Copy *)command;
  cl_int status = cl.clEnqueueCopyBuffer(
      queue, copy->source.memory->handle, copy->target.memory->handle, copy->source.layout.offset,
      copy->target.layout.offset, size_of(copy), DEVICE_WAITS(command), event);
  command_check(command, status, "clEnqueueCopyBuffer");
}

static void submit_svm(Command *command, cl_command_queue queue, cl_event *event) {
  const Copy *copy = (Copy *)command;
  cl_int status =
      cl.clEnqueueSVMMemcpy(queue, CL_FALSE, copy->target.memory->svm + copy->target.layout.offset,
                            copy->source.memory->svm + copy->source.layout.offset, size_of(copy),
                            DEVICE_WAITS(command), event);
  command_check(command, status, "clEnqueueSVMMemcpy");
}

static void submit_rect(Command *command, cl_command_queue queue, cl_event *event) {
  const Copy *copy = (Copy *)command;
  Rect from = rect_of(copy->source.layout, copy->extent);
  Rect to = rect_of(copy->target.layout, copy->extent);
  cl_int status = cl.clEnqueueCopyBufferRect(
      queue, copy->source.memory->handle, copy->target.memory->handle, from.origin, to.origin,
      copy->extent, from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch,
      DEVICE_WAITS(command), event);
  command_check(command, status, "clEnqueueCopyBufferRect");
}

static void submit_image(Command *command, cl_command_queue queue, cl_event *event) {
  const Copy *copy = (Copy *)command;
  const Place *from = &copy->source;
  const Place *to = &copy->target;
  cl_mem source = from->memory->handle;
  cl_mem target = to->memory->handle;
  if (!is_image(to)) {
    cl_int status = cl.clEnqueueCopyImageToBuffer(queue, source, target, from->origin, copy->extent,
                                                  to->layout.offset, DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueCopyImageToBuffer");
  } else if (!is_image(from)) {
    cl_int status =
        cl.clEnqueueCopyBufferToImage(queue, source, target, from->layout.offset, to->origin,
                                      copy->extent, DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueCopyBufferToImage");
  } else {
    cl_int status = cl.clEnqueueCopyImage(queue, source, target, from->origin, to->origin,
                                          copy->extent, DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueCopyImage");
  }
}

static bool ranges_meet(size_t a, size_t b, size_t length) {
  return a < b + length && b < a + length;
}

static bool images_overlap(const Copy *copy) {
  bool overlap = copy->source.memory == copy->target.memory;
  for (int axis = 0; axis < 3; axis++) {
    overlap &=
        ranges_meet(copy->source.origin[axis], copy->target.origin[axis], copy->extent[axis]);
  }
  return overlap;
}

static bool bytes_overlap(const Copy *copy) {
  const Memory *source = copy->source.memory;
  const Memory *target = copy->target.memory;
  return source->root == target->root &&
         ranges_meet(source->root_offset + copy->source.layout.offset,
                     target->root_offset + copy->target.layout.offset, size_of(copy));
}

static void *refuse_overlap(Call *call) {
  return call_fail(call, FAILURE_RANGE, "The source and the target of a copy overlap");
}

// PoCL crashes on any but a plain copy of a sub-buffer, or of a 1D image over a buffer. Both are
// only bytes of the root buffer, which the command keeps alive through them.
static void move_to_root(Place *place) {
  Memory *memory = place->memory;
  if (is_image(place)) {
    if (memory->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER) return;
    place->layout.offset = place->origin[0] * memory->pixel_size;
  }
  place->layout.offset += memory->root_offset;
  place->memory = memory->root;
}

static void choose_linear_call(Call *call, Copy *copy) {
  Place *source = &copy->source;
  Place *target = &copy->target;
  if (!layout_is_packed(source->layout, copy->extent) ||
      !layout_is_packed(target->layout, copy->extent)) {
    move_to_root(source);
    move_to_root(target);
    check_rect(call, source, copy->extent);
    check_rect(call, target, copy->extent);
    copy->command.submit = submit_rect;
  } else if (bytes_overlap(copy)) {
    refuse_overlap(call);
  } else if (source->memory->svm && target->memory->svm) {
    copy->command.submit = submit_svm;
  } else if (memory_need_handle(call, source->memory) && memory_need_handle(call, target->memory)) {
    copy->command.submit = submit_linear;
  }
}

static void choose_image_call(Call *call, Copy *copy, size_t pixel_size) {
  size_t box[3] = {copy->extent[0] * pixel_size, copy->extent[1], copy->extent[2]};
  Place *places[] = {&copy->source, &copy->target};
  if (images_overlap(copy)) refuse_overlap(call);
  for (int i = 0; i < 2; i++) {
    if (is_image(places[i]) ? pixel_size_at(places[i]) != pixel_size
                            : !layout_is_packed(places[i]->layout, box)) {
      call_fail(call, FAILURE_TYPE,
                "An image can only be copied to or from packed pixels of its size");
    }
    move_to_root(places[i]);
    memory_need_handle(call, places[i]->memory);
  }
  copy->command.submit = submit_image;
  if (is_image(&copy->source) || is_image(&copy->target)) return;
  copy->extent[0] = box[0];
  choose_linear_call(call, copy);
}

// The extent is in pixels if either side is an image.
Command *describe_copy(Call *call, Packet *packet) {
  Copy *copy = command_create(call, sizeof *copy, &packet->queue->lane, submit_nothing);
  if (!copy) return NULL;
  Command *command = &copy->command;
  copy->source = packet_place(call, packet, PACKET_SOURCE);
  copy->target = packet_place(call, packet, PACKET_TARGET);
  packet_sizes(call, packet, PACKET_EXTENT, copy->extent);
  if (call->failure) return command;
  bool has_image = is_image(&copy->source) || is_image(&copy->target);
  size_t pixel_size = pixel_size_at(is_image(&copy->source) ? &copy->source : &copy->target);
  if (use_place(call, command, &copy->source, copy->extent, pixel_size, false) &&
      use_place(call, command, &copy->target, copy->extent, pixel_size, true) &&
      !is_empty(copy->extent)) {
    command->amount = size_of(copy) * pixel_size;
    if (has_image) choose_image_call(call, copy, pixel_size);
    else choose_linear_call(call, copy);
    command->is_plain = true;
  }
  return command;
}
