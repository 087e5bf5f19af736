// A set of byte ranges, in which any overlap is found in logarithmic time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  // Equal for all that shares an allocation. 0 if no memory is meant.
  uint64_t storage;
  size_t start;
  size_t end;
} Range;

// It lies in its owner's memory, and is all zero while it is in no set.
typedef struct RangeNode {
  Range range;
  struct RangeNode *parent;
  struct RangeNode *children[2];
  // The range that ends last, of this and all below it.
  const Range *furthest;
  uint32_t priority;
} RangeNode;

typedef struct {
  RangeNode *root;
  uint64_t random;
} Ranges;

// An empty range is not added.
void ranges_add(Ranges *ranges, RangeNode *node, Range range);
// Does nothing to a node that is in no set.
void ranges_remove(Ranges *ranges, RangeNode *node);
bool ranges_overlap(const Ranges *ranges, Range range);
