// What every command's method does first and last, and how it names a place in memory.
#pragma once

#include "../memory/copy.h"
#include "../objects/memory.h"
#include "../objects/queue.h"

typedef struct {
  Memory *memory;
  // For an image, in pixels.
  size_t origin[3];
  // For linear memory.
  Layout layout;
} Place;

static inline Queue *queue_of(const Command *command) { return (Queue *)command->lane; }

// Reads [queue, role, count, commands to wait for...] and makes a struct that starts with a
// Command.
void *enqueue_begin(Call *call, Words *words, size_t size, Submit submit);
// Schedules the command unless the call has failed, and gives its handle. Takes the reference.
napi_value enqueue_end(Call *call, Command *command);
// A `submit` for a command that only waits its turn.
void submit_nothing(Command *command, cl_command_queue queue, cl_event *event);

// Reads a memory object of the command's context, keeps it alive, and has it prepared first.
Memory *next_used_memory(Call *call, Words *words, Command *command);
// Reads [memory, x, y, z, row pitch, slice pitch]. For linear memory x is the offset in bytes.
void next_place(Call *call, Words *words, Command *command, Place *place);
// Fails unless `extent` lies within the memory. It is in pixels of `pixel_size` bytes.
bool place_check(Call *call, Place *place, const size_t extent[3], size_t pixel_size);
// Fails if the memory's flags keep the host from reading or from writing it.
void check_host_access(Call *call, const Memory *memory, bool reads, bool writes);

static inline bool is_image(const Place *place) { return place->memory->kind == MEMORY_IMAGE; }
static inline bool is_empty(const size_t extent[3]) {
  return !extent[0] || !extent[1] || !extent[2];
}
static inline size_t pixel_size_at(const Place *place) {
  return is_image(place) ? place->memory->pixel_size : 1;
}

// A layout as the ...Rect calls take it.
typedef struct {
  size_t origin[3];
  size_t row_pitch;
  size_t slice_pitch;
} Rect;
// Fails if the ...Rect calls cannot take the place's layout.
Rect rect_of(Call *call, Place *place, const size_t box[3]);

// From fill.c and upload.c: commands that give all of new memory its first contents.
Command *create_clearing(Call *call, Queue *queue, Memory *memory);
Command *create_upload(Call *call, Queue *queue, Memory *memory);
