#include "parts.h"

#include <stdlib.h>

#include "copy.h"

// Zeroes after each part end its text, and cover a driver that reads a header without checking.
enum { PADDING_BYTES = 256 };

void next_parts(Call *call, Words *words, Bytes bytes, Parts *parts) {
  size_t count = next_count(call, words);
  parts->items = call_allocate(call, count, sizeof *parts->items);
  parts->sizes = call_allocate(call, count, sizeof *parts->sizes);
  for (size_t offset = 0; !call->failure && parts->count < count;) {
    size_t size = next_size(call, words);
    if (size > bytes.length - offset)
      call_fail(call, FAILURE_RANGE, "The addon expected more bytes");
    char *part = call_allocate(call, size + PADDING_BYTES, 1);
    if (!part) return;
    if (size) copy_bytes((uint8_t *)part, bytes.data + offset, size);
    offset += size;
    parts->sizes[parts->count] = size;
    parts->items[parts->count++] = part;
  }
}

void parts_free(Parts *parts) {
  for (size_t i = 0; i < parts->count; i++) free(parts->items[i]);
  free(parts->items);
  free(parts->sizes);
}
