#include "local_size.h"

// A group is a loop, which vectorizes best in multiples of this.
enum { VECTOR_WIDTH = 8, SMALLEST_SPLIT_GROUP = 4 * VECTOR_WIDTH };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t largest_divisor(size_t number, size_t limit) {
  if (number <= limit) return number;
  if (number % limit == 0) return limit;
  size_t best = 1;
  for (size_t divisor = 2; divisor < limit && divisor * divisor <= number; divisor++) {
    if (number % divisor) continue;
    if (number / divisor <= limit) return number / divisor;
    best = divisor;
  }
  return best;
}

// The largest group of at most `limit` work-items, filled from the first axis. Gives its size.
static size_t fill(const Device *device, size_t limit, const size_t global[3], size_t local[3]) {
  size_t items = 1;
  for (int axis = 0; axis < 3; axis++) {
    size_t room = smaller(limit / items, device->max_work_item_sizes[axis]);
    bool vectorizes = axis == 0 && global[0] % VECTOR_WIDTH == 0 && room >= VECTOR_WIDTH;
    size_t step = vectorizes ? VECTOR_WIDTH : 1;
    local[axis] = room ? step * largest_divisor(global[axis] / step, room / step) : 1;
    items *= local[axis];
  }
  return items;
}

void local_size_choose(const Device *device, size_t limit, const size_t global[3],
                       size_t local[3]) {
  // Each core gets a group, unless that would make groups too small to be worth it.
  size_t cores = device->compute_units ? device->compute_units : 1;
  size_t share = global[0] * global[1] * global[2] / cores;
  if (share < SMALLEST_SPLIT_GROUP) share = SMALLEST_SPLIT_GROUP;
  if (share >= limit || fill(device, share, global, local) < SMALLEST_SPLIT_GROUP) {
    fill(device, limit, global, local);
  }
}
