// A list of texts or byte strings from JS, copied so that any thread can read them.
#pragma once

#include "../bind/call.h"

typedef struct {
  char **items;
  size_t *sizes;
  size_t count;
} Parts;

// Reads a count and that many sizes, and cuts `bytes` accordingly.
void next_parts(Call *call, Words *words, Bytes bytes, Parts *parts);
void parts_free(Parts *parts);

static inline Bytes part_bytes(const Parts *parts, size_t index) {
  return (Bytes){(uint8_t *)parts->items[index], parts->sizes[index]};
}
