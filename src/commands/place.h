// The part of a buffer or an image that a command works on.
#pragma once

#include "enqueue.h"

typedef struct {
  Memory *memory;
  // For an image, in pixels.
  size_t origin[3];
  // For linear memory.
  Layout layout;
} Place;

// `field` is PACKET_SOURCE or PACKET_TARGET.
Place packet_place(Call *call, const Packet *packet, size_t field);
Layout packet_layout(Call *call, const Packet *packet, size_t field);
// Fails unless `extent` lies within the memory, which the command then uses. The extent is in
// pixels of `pixel_size` bytes.
bool use_place(Call *call, Command *command, Place *place, const size_t extent[3],
               size_t pixel_size, bool writes);
// Fails if the memory's flags keep the host from reading or from writing it.
void check_host_access(Call *call, const Memory *memory, bool reads, bool writes);

static inline bool is_image(const Place *place) { return place->memory->kind == MEMORY_IMAGE; }
static inline size_t pixel_size_at(const Place *place) {
  return is_image(place) ? place->memory->pixel_size : 1;
}

// A layout as the ...Rect calls take it.
typedef struct {
  size_t origin[3];
  size_t row_pitch;
  size_t slice_pitch;
} Rect;

// Fails if the ...Rect calls cannot take the place.
void check_rect(Call *call, const Place *place, const size_t box[3]);
Rect rect_of(Layout layout, const size_t box[3]);
