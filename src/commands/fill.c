// Fills memory with a pattern or an image with a colour, and clears new memory.
#include <stdlib.h>
#include <string.h>

#include "place.h"

enum { MAX_PATTERN_BYTES = 128, COLOR_BYTES = 16, BLOCK_BYTES = 1 << 20 };

typedef struct {
  Command command;
  Place place;
  size_t extent[3];
  size_t pattern_size;
  _Alignas(16) uint8_t pattern[MAX_PATTERN_BYTES];
} Fill;

// OpenCL 1.1 has no fill, so blocks of the pattern are written.
static void write_pattern(Command *command, cl_command_queue queue, cl_event *event) {
  const Fill *fill = (Fill *)command;
  size_t block_size = fill->extent[0] < BLOCK_BYTES ? fill->extent[0] : BLOCK_BYTES;
  uint8_t *block = malloc(block_size);
  cl_int status = block ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  for (size_t i = 0; block && i < block_size; i++) block[i] = fill->pattern[i % fill->pattern_size];
  for (size_t done = 0; status == CL_SUCCESS && done < fill->extent[0]; done += block_size) {
    size_t left = fill->extent[0] - done;
    bool last = left <= block_size;
    status = cl.clEnqueueWriteBuffer(queue, fill->place.memory->handle, CL_TRUE,
                                     fill->place.layout.offset + done, last ? left : block_size,
                                     block, 0, NULL, last ? event : NULL);
  }
  free(block);
  command_check(command, status, "clEnqueueWriteBuffer");
}

static void write_blank_image(Command *command, cl_command_queue queue, cl_event *event) {
  const Place *place = &((Fill *)command)->place;
  void *zeroes = calloc(place->memory->size, 1);
  cl_int status = zeroes
                      ? cl.clEnqueueWriteImage(queue, place->memory->handle, CL_TRUE, place->origin,
                                               place->memory->extent, 0, 0, zeroes, 0, NULL, event)
                      : CL_OUT_OF_HOST_MEMORY;
  free(zeroes);
  command_check(command, status, "clEnqueueWriteImage");
}

// Has the driver encode one pixel of an ordinary image, and fills the image's buffer with that.
static void fill_through_buffer(Command *command, cl_command_queue queue, cl_event *event) {
  static const size_t start[3];
  static const size_t one[3] = {1, 1, 1};
  Fill *fill = (Fill *)command;
  const Memory *image = fill->place.memory;
  _Alignas(16) uint8_t encoded[COLOR_BYTES];
  cl_image_format format = {0};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
  cl_int status = cl.clGetImageInfo(image->handle, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
  cl_mem pixel =
      status ? NULL
             : cl.clCreateImage(image->context->state.handle, 0, &format, &shape, NULL, &status);
  if (!status)
    status = cl.clEnqueueFillImage(queue, pixel, fill->pattern, start, one, 0, NULL, NULL);
  // The queue may be out of order.
  if (!status) status = cl.clFinish(queue);
  if (!status) {
    status = cl.clEnqueueReadImage(queue, pixel, CL_TRUE, start, one, 0, 0, encoded, 0, NULL, NULL);
  }
  if (pixel) (void)cl.clReleaseMemObject(pixel);
  size_t size = image->pixel_size;
  if (!status) {
    status = cl.clEnqueueFillBuffer(queue, image->root->handle, encoded, size,
                                    image->root_offset + fill->place.origin[0] * size,
                                    fill->extent[0] * size, 0, NULL, event);
  }
  command_check(command, status, "clEnqueueFillImage");
}

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  Fill *fill = (Fill *)command;
  const Memory *memory = fill->place.memory;
  size_t offset = fill->place.layout.offset;
  if (is_image(&fill->place)) {
    cl_int status = cl.clEnqueueFillImage(queue, memory->handle, fill->pattern, fill->place.origin,
                                          fill->extent, DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueFillImage");
  } else if (memory->svm) {
    cl_int status =
        cl.clEnqueueSVMMemFill(queue, memory->svm + offset, fill->pattern, fill->pattern_size,
                               fill->extent[0], DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueSVMMemFill");
  } else {
    cl_int status = cl.clEnqueueFillBuffer(queue, memory->handle, fill->pattern, fill->pattern_size,
                                           offset, fill->extent[0], DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueFillBuffer");
  }
}

// Drivers store one pattern at a time, and as a type that needs its alignment.
static void widen_pattern(Fill *fill, const Device *device) {
  const Memory *memory = fill->place.memory;
  size_t widest = device->quirks & QUIRK_WORKS_IN_PLACE ? MAX_PATTERN_BYTES : COLOR_BYTES;
  size_t offsets = fill->place.layout.offset | fill->extent[0] | (uintptr_t)memory->svm |
                   (uintptr_t)memory->root->host_storage;
  for (; fill->pattern_size < widest && offsets % (2 * fill->pattern_size) == 0;
       fill->pattern_size *= 2) {
    memcpy(fill->pattern + fill->pattern_size, fill->pattern, fill->pattern_size);
  }
}

static void choose_call(Fill *fill) {
  Command *command = &fill->command;
  const Device *device = queue_of(command)->device;
  const Memory *memory = fill->place.memory;
  if (!is_image(&fill->place)) {
    widen_pattern(fill, device);
    if (!supports(&device->support, NEED_clEnqueueFillBuffer)) command->submit = write_pattern;
  } else if (!supports(&device->support, NEED_clEnqueueFillImage)) {
    command->submit = write_blank_image;
  } else if (memory->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER &&
             device->quirks & QUIRK_NO_BUFFER_IMAGE_FILL) {
    command->submit = fill_through_buffer;
  }
  command->is_plain = command->submit == submit;
  command->may_block = !command->is_plain;
  size_t pixels = fill->extent[0] * fill->extent[1] * fill->extent[2];
  // The others wait for the device, however little they fill.
  command->amount = command->is_plain ? pixels * pixel_size_at(&fill->place) : SIZE_MAX;
}

Command *create_clearing(Call *call, Queue *queue, Memory *memory) {
  Fill *fill = command_create(call, sizeof *fill, &queue->lane, submit);
  if (!fill) return NULL;
  fill->place.memory = command_use(call, &fill->command, memory, (Access){0});
  fill->pattern_size = 1;
  size_t size = memory->size;
  // Such a block has room for the widest pattern to end in.
  if (memory->block && memory->block->is_reusable) size += -size % BLOCK_ALIGNMENT;
  size_t row[3] = {size, 1, 1};
  memcpy(fill->extent, is_image(&fill->place) ? memory->extent : row, sizeof fill->extent);
  choose_call(fill);
  return &fill->command;
}

static void check_pattern(Call *call, const Fill *fill) {
  size_t size = fill->pattern_size;
  if (is_image(&fill->place)) {
    call_require(call, &queue_of(&fill->command)->device->support, NEED_clEnqueueFillImage);
  } else if (size == 0 || size > MAX_PATTERN_BYTES || size & (size - 1)) {
    call_fail(call, FAILURE_RANGE,
              "Expected a pattern of 1, 2, 4, 8, 16, 32, 64 or 128 bytes but received %zu", size);
  } else if (fill->place.layout.offset % size || fill->extent[0] % size) {
    call_fail(call, FAILURE_RANGE,
              "Expected a byteOffset and byteLength that are multiples of the pattern's %zu bytes "
              "but received %zu and %zu",
              size, fill->place.layout.offset, fill->extent[0]);
  }
}

// The packet's bytes are a pattern or a colour.
Command *describe_fill(Call *call, Packet *packet) {
  Bytes pattern = packet->bytes;
  size_t length = packet_size(call, packet, PACKET_VALUE_BYTES);
  if (length < pattern.length) pattern.length = length;
  Fill *fill = command_create(call, sizeof *fill, &packet->queue->lane, submit);
  if (!fill) return NULL;
  fill->place = packet_place(call, packet, PACKET_TARGET);
  packet_sizes(call, packet, PACKET_EXTENT, fill->extent);
  fill->pattern_size = pattern.length;
  if (pattern.length && pattern.length <= MAX_PATTERN_BYTES) {
    memcpy(fill->pattern, pattern.data, pattern.length);
  }
  if (use_place(call, &fill->command, &fill->place, fill->extent, 1, true))
    check_pattern(call, fill);
  if (is_empty(fill->extent)) fill->command.submit = submit_nothing;
  else if (!call->failure) choose_call(fill);
  return &fill->command;
}
