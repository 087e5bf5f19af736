// Copies between host memories, with strides, and on several cores when there is much to copy.
#pragma once

#include "../bind/call.h"

// Where the rows of a box lie in linear memory, in bytes.
typedef struct {
  size_t offset;
  size_t row_pitch;
  size_t slice_pitch;
} Layout;

// A box is its bytes per row, its rows and its slices.
Layout layout_packed(const size_t box[3]);
bool layout_is_packed(Layout layout, const size_t box[3]);
// The offset just past the box's last byte, or SIZE_MAX if that overflows.
size_t layout_end(Layout layout, const size_t box[3]);
// Gives pitches of 0 their packed values, and fails unless the box lies within `size` bytes.
bool layout_check(Call *call, Layout *layout, const size_t box[3], size_t size, const char *name);
size_t multiply_saturating(size_t a, size_t b);

// Neither checks a range.
void copy_bytes(uint8_t *target, const uint8_t *source, size_t length);
void copy_box(uint8_t *target, Layout target_layout, const uint8_t *source, Layout source_layout,
              const size_t box[3]);
