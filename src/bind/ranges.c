// An interval tree, ordered by storage and start, and balanced by random priorities (a treap).
#include "ranges.h"

static bool starts_before(const Range *a, const Range *b) {
  return a->storage != b->storage ? a->storage < b->storage : a->start < b->start;
}

static bool ends_after(const Range *range, uint64_t storage, size_t offset) {
  return range->storage != storage ? range->storage > storage : range->end > offset;
}

static void update_furthest(RangeNode *node) {
  node->furthest = &node->range;
  for (int side = 0; side < 2; side++) {
    const RangeNode *child = node->children[side];
    if (child && ends_after(child->furthest, node->furthest->storage, node->furthest->end)) {
      node->furthest = child->furthest;
    }
  }
}

static RangeNode **slot_of(Ranges *ranges, const RangeNode *node) {
  RangeNode *parent = node->parent;
  return parent ? &parent->children[parent->children[1] == node] : &ranges->root;
}

static void rotate_up(Ranges *ranges, RangeNode *node) {
  RangeNode *parent = node->parent;
  bool side = parent->children[1] == node;
  RangeNode *inner = node->children[!side];
  *slot_of(ranges, parent) = node;
  node->parent = parent->parent;
  node->children[!side] = parent;
  parent->parent = node;
  parent->children[side] = inner;
  if (inner) inner->parent = parent;
  update_furthest(parent);
}

void ranges_add(Ranges *ranges, RangeNode *node, Range range) {
  if (range.start >= range.end) return;
  ranges->random = ranges->random * 6364136223846793005 + 1442695040888963407;
  *node = (RangeNode){.range = range, .priority = (uint32_t)(ranges->random >> 32)};
  RangeNode **slot = &ranges->root;
  while (*slot) {
    node->parent = *slot;
    slot = &node->parent->children[!starts_before(&range, &node->parent->range)];
  }
  *slot = node;
  while (node->parent && node->priority > node->parent->priority) rotate_up(ranges, node);
  for (; node; node = node->parent) update_furthest(node);
}

void ranges_remove(Ranges *ranges, RangeNode *node) {
  if (!node->furthest) return;
  RangeNode **children = node->children;
  while (children[0] && children[1]) {
    rotate_up(ranges, children[children[1]->priority > children[0]->priority]);
  }
  RangeNode *child = children[!children[0]];
  *slot_of(ranges, node) = child;
  if (child) child->parent = node->parent;
  for (RangeNode *above = node->parent; above; above = above->parent) update_furthest(above);
  *node = (RangeNode){0};
}

bool ranges_overlap(const Ranges *ranges, Range range) {
  for (const RangeNode *node = ranges->root; node && range.start < range.end;) {
    const Range *own = &node->range;
    if (own->storage == range.storage && own->start < range.end && range.start < own->end) {
      return true;
    }
    // If one on the left reaches this far and yet does not overlap, all on the right start too
    // late.
    const RangeNode *left = node->children[0];
    node = node->children[!left || !ends_after(left->furthest, range.storage, range.start)];
  }
  return false;
}
