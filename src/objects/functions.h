// PoCL runs a kernel through a work-group function, which it loads from a file: a generic one, or
// one for the launch's shape. For the cache's programs this writes those files just before they
// are needed, and asks the saver for a function of its own for each shape that takes much time.
#pragma once

#include "kernel.h"

// What PoCL specializes a function for.
typedef struct {
  size_t local[3];
  bool has_offset;
  // The largest of the global sizes.
  size_t width;
} Shape;

enum { SHAPE_NAME_BYTES = 96 };

// As PoCL names the function's folder.
void name_shape(const Shape *shape, char name[SHAPE_NAME_BYTES]);
// Equal exactly where the names are.
uint64_t shape_hash(const Shape *shape);

// NULL unless the cache looks after the program on `devices.items[index]`.
Functions *functions_of(const Program *program, size_t index);
void functions_destroy(Program *program);

// Before a launch: gives the kernels to run it with, or NULL if a file could not be written. Sets
// `counts` if the launch's time should be reported.
Spares *functions_prepare(Functions *functions, KernelCode *code, const Shape *shape, bool *counts);
// After one: says whether the saver has now been asked for the shape.
bool functions_count(Functions *functions, const KernelCode *code, const Shape *shape,
                     uint64_t microseconds);
