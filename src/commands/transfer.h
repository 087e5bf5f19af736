// Reads and writes between device memory and a JS array. JS can detach or shrink an array at any
// time, so the driver gets only a host array in place. Anything else goes through staging, which
// only the JS thread copies to or from the array, unless that thread can reach the device's memory.
#pragma once

#include "../objects/mapping.h"
#include "place.h"

// A few milliseconds of copying at most.
enum { PIECE_BYTES = 8 << 20 };

// How far a transfer in pieces has come.
typedef struct {
  // Of the next piece, in the transfer's extent.
  size_t position[3];
  size_t in_flight;
  cl_int status;
  const char *routine;
  // Where the JS thread copies the pieces by itself: the device's side, and any mapping of that.
  uint8_t *bytes;
  Layout layout;
  Mapping *mapping;
} Progress;

typedef struct {
  Command command;
  bool writes;
  Place place;
  size_t extent[3];
  // The extent in bytes, and all of those.
  size_t box[3];
  size_t size;
  Layout in_array;
  // One of these holds the box, packed.
  uint8_t *in_place;
  Staged staged;

  // The device's memory, where the JS thread can copy straight to or from it.
  uint8_t *direct;

  // Of a read into an ordinary array, until it has been delivered.
  Range filling;
  RangeNode among_reads;
  Ranges *reads;

  Progress progress;
} Transfer;

// A transfer through staging, with no checks. `call` may be NULL.
Transfer *transfer_create(Call *call, Queue *queue, bool writes, Place place,
                          const size_t extent[3]);
// The array of a transfer as it is now. Empty if it no longer holds the box.
Bytes transfer_array(Call *call, const Transfer *transfer);
// False if there is no memory.
bool transfer_stage(Transfer *transfer, Bytes array);
// Gives the bytes that it copied.
size_t transfer_unstage(Transfer *transfer, Bytes array);

// Copies a box between the array and the device's side, whichever way the transfer goes.
void transfer_copy(const Transfer *transfer, Bytes array, Layout in_array, uint8_t *bytes,
                   Layout layout, const size_t box[3]);

// In pieces.c: the `on_js_thread` of a transfer that is large, or must not touch its array before
// it is due.
size_t transfer_in_pieces(Call *call, Task *task);
