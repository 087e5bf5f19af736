#include "place.h"

Layout packet_layout(Call *call, const Packet *packet, size_t field) {
  return (Layout){.offset = packet_size(call, packet, field + PLACE_ORIGIN),
                  .row_pitch = packet_size(call, packet, field + PLACE_ROW_PITCH),
                  .slice_pitch = packet_size(call, packet, field + PLACE_SLICE_PITCH)};
}

Place packet_place(Call *call, const Packet *packet, size_t field) {
  Words handle = packet_field(packet, field + PLACE_MEMORY);
  Place place = {.memory = next_memory(call, &handle, packet->queue->context),
                 .layout = packet_layout(call, packet, field)};
  packet_sizes(call, packet, field + PLACE_ORIGIN, place.origin);
  if (place.memory && place.memory->kind == MEMORY_PIPE) {
    call_fail(call, FAILURE_TYPE, "Only kernels can read or write a Pipe");
  }
  return place;
}

static void check_region(Call *call, const Place *place, const size_t extent[3]) {
  const size_t *whole = place->memory->extent;
  const size_t *origin = place->origin;
  for (int axis = 0; axis < 3; axis++) {
    if (origin[axis] + extent[axis] <= whole[axis]) continue;
    call_fail(call, FAILURE_RANGE,
              "Expected a region within the Image's [%zu, %zu, %zu] pixels but received "
              "[%zu, %zu, %zu] at origin [%zu, %zu, %zu]",
              whole[0], whole[1], whole[2], extent[0], extent[1], extent[2], origin[0], origin[1],
              origin[2]);
  }
}

bool use_place(Call *call, Command *command, Place *place, const size_t extent[3],
               size_t pixel_size, bool writes) {
  if (call->failure) return false;
  Memory *memory = place->memory;
  Access access = memory_access(memory, writes);
  if (is_image(place)) {
    check_region(call, place, extent);
  } else {
    size_t box[3] = {multiply_saturating(extent[0], pixel_size), extent[1], extent[2]};
    layout_check(call, &place->layout, box, memory->size, memory_name(memory));
    access.range.end = access.range.start + layout_end(place->layout, box);
    access.range.start += place->layout.offset;
  }
  return use_memory(call, command, memory, access) && !call->failure;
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

// Pitches that are not used must still be valid, and may be as large as JS likes.
static Layout without_unused_pitches(Layout layout, const size_t box[3]) {
  if (box[1] == 1 && box[2] == 1) layout.row_pitch = box[0];
  if (box[2] == 1) layout.slice_pitch = layout.row_pitch * box[1];
  return layout;
}

void check_rect(Call *call, const Place *place, const size_t box[3]) {
  if (!memory_need_handle(call, place->memory)) return;
  Layout layout = without_unused_pitches(place->layout, box);
  if (layout.slice_pitch % layout.row_pitch) {
    call_fail(call, FAILURE_RANGE,
              "Expected a slice pitch that is a multiple of the row pitch of %zu but received %zu",
              layout.row_pitch, layout.slice_pitch);
  }
}

Rect rect_of(Layout layout, const size_t box[3]) {
  layout = without_unused_pitches(layout, box);
  size_t in_slice = layout.offset % layout.slice_pitch;
  return (Rect){{in_slice % layout.row_pitch, in_slice / layout.row_pitch,
                 layout.offset / layout.slice_pitch},
                layout.row_pitch,
                layout.slice_pitch};
}
