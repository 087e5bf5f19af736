// Memory that JS can see but not take away: host arrays, mappings and fine-grained SVM.
#pragma once

#include "memory.h"

// What a JS array lies in, if commands can write that without the JS thread.
typedef struct {
  // A host array or SVM. NULL for an ordinary array.
  Object *object;
  bool is_host_array;
  // Of the array's first byte.
  uint64_t storage;
  size_t offset;
} ArrayOwner;

// Reads a handle or 0. That object counts only if it is the context's and holds all of `array`.
ArrayOwner next_array_owner(Call *call, Words *words, const Context *context, Bytes array);
