#include "copy.h"

#include <stdatomic.h>
#include <string.h>

#include "../process/waker.h"

// One core copies at a fraction of what memory, and the bus to a GPU, can take.
enum {
  SHARED_COPY_BYTES = 512 << 10,
  SHARE_BYTES = 128 << 10,
  HELPER_SPIN_MICROSECONDS = 200,
};

// Each crew joins in from its size, since waking a thread costs as much as copying a share.
typedef struct {
  size_t least_bytes;
  unsigned most_helpers;
  // It takes so many cores for each helper.
  unsigned cores;
  Waker *waker;
} Crew;

typedef struct {
  uint8_t *target;
  Layout target_layout;
  const uint8_t *source;
  Layout source_layout;
  size_t box[3];
} BoxCopy;

static Crew crews[] = {{SHARED_COPY_BYTES, 2, 4, NULL}, {2 << 20, 5, 2, NULL}};
static atomic_flag in_use = ATOMIC_FLAG_INIT;
static atomic_size_t bytes_unfinished;
static OsMutex lock = OS_MUTEX_INIT;
static const BoxCopy *shared;
static size_t shared_bytes;
static size_t claimed_bytes;

size_t multiply_saturating(size_t a, size_t b) { return b && a > SIZE_MAX / b ? SIZE_MAX : a * b; }

static size_t add_saturating(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }

Layout layout_packed(const size_t box[3]) {
  return (Layout){0, box[0], multiply_saturating(box[0], box[1])};
}

bool layout_is_packed(Layout layout, const size_t box[3]) {
  Layout packed = layout_packed(box);
  return (box[1] <= 1 || layout.row_pitch == packed.row_pitch) &&
         (box[2] <= 1 || layout.slice_pitch == packed.slice_pitch);
}

size_t layout_end(Layout layout, const size_t box[3]) {
  if (!box[0] || !box[1] || !box[2]) return layout.offset;
  size_t end = add_saturating(layout.offset, box[0]);
  end = add_saturating(end, multiply_saturating(layout.row_pitch, box[1] - 1));
  return add_saturating(end, multiply_saturating(layout.slice_pitch, box[2] - 1));
}

bool layout_check(Call *call, Layout *layout, const size_t box[3], size_t size, const char *name) {
  if (!layout->row_pitch) layout->row_pitch = box[0];
  size_t slice = multiply_saturating(layout->row_pitch, box[1]);
  if (!layout->slice_pitch) layout->slice_pitch = slice;
  size_t end = layout_end(*layout, box);
  if (layout->row_pitch < box[0]) {
    call_fail(call, FAILURE_RANGE,
              "Expected a row pitch of at least %zu bytes for the %s but received %zu", box[0],
              name, layout->row_pitch);
  } else if (layout->slice_pitch < slice) {
    call_fail(call, FAILURE_RANGE,
              "Expected a slice pitch of at least %zu bytes for the %s but received %zu", slice,
              name, layout->slice_pitch);
  } else if (end > size) {
    call_fail(call, FAILURE_RANGE,
              "Expected a range within the %s's %zu bytes but received bytes %zu to %zu", name,
              size, layout->offset, end);
  }
  return !call->failure;
}

// `start` and `end` count the bytes of the box, as if it were packed.
static void copy_part(const BoxCopy *copy, size_t start, size_t end) {
  const Layout *to = &copy->target_layout;
  const Layout *from = &copy->source_layout;
  size_t x = start % copy->box[0];
  size_t y = start / copy->box[0] % copy->box[1];
  size_t z = start / copy->box[0] / copy->box[1];
  for (size_t length; start < end; start += length, x = 0) {
    length = copy->box[0] - x < end - start ? copy->box[0] - x : end - start;
    memmove(copy->target + to->offset + z * to->slice_pitch + y * to->row_pitch + x,
            copy->source + from->offset + z * from->slice_pitch + y * from->row_pitch + x, length);
    if (++y < copy->box[1]) continue;
    y = 0;
    z++;
  }
}

static bool copy_one_share(void) {
  os_lock(&lock);
  const BoxCopy *copy = shared;
  size_t start = claimed_bytes;
  size_t end = claimed_bytes =
      shared_bytes - start > SHARE_BYTES ? start + SHARE_BYTES : shared_bytes;
  os_unlock(&lock);
  if (start == end) return false;
  copy_part(copy, start, end);
  atomic_fetch_sub(&bytes_unfinished, end - start);
  return true;
}

static void *help(void *waker) {
  // Where cores are few, the kernel that follows a copy needs this one.
  uint64_t spin = os_core_count() < CORES_TO_SPARE ? 0 : HELPER_SPIN_MICROSECONDS;
  for (;;) {
    unsigned seen = waker_count(waker);
    if (copy_one_share() || waker_poll(waker, seen, spin)) continue;
    waker_wait(waker, seen, OS_FOREVER);
  }
  return NULL;
}

// The caller copies whatever no helper takes, so it does not matter if one fails to start.
static void call_crew(Crew *crew) {
  if (!crew->waker && (crew->waker = waker_create())) {
    unsigned helpers = os_core_count() / crew->cores;
    for (unsigned i = 0; i < helpers && i < crew->most_helpers; i++) {
      (void)os_thread_start(help, crew->waker, OS_USUAL_STACK_BYTES);
    }
  }
  if (crew->waker) waker_nudge(crew->waker);
}

static void copy_together(const BoxCopy *copy, size_t size) {
  atomic_store(&bytes_unfinished, size);
  os_lock(&lock);
  shared = copy;
  shared_bytes = size;
  claimed_bytes = 0;
  os_unlock(&lock);
  for (size_t i = 0; i < sizeof crews / sizeof *crews; i++) {
    if (size >= crews[i].least_bytes) call_crew(&crews[i]);
  }
  while (atomic_load(&bytes_unfinished) > 0) {
    if (!copy_one_share()) spin_once();
  }
}

void copy_box(uint8_t *target, Layout target_layout, const uint8_t *source, Layout source_layout,
              const size_t box[3]) {
  size_t size = box[0] * box[1] * box[2];
  if (!size) return;
  BoxCopy copy = {target, target_layout, source, source_layout, {size, 1, 1}};
  if (!layout_is_packed(target_layout, box) || !layout_is_packed(source_layout, box)) {
    memcpy(copy.box, box, sizeof copy.box);
  }
  if (size < SHARED_COPY_BYTES || atomic_flag_test_and_set(&in_use)) {
    copy_part(&copy, 0, size);
    return;
  }
  copy_together(&copy, size);
  atomic_flag_clear(&in_use);
}

void copy_bytes(uint8_t *target, const uint8_t *source, size_t length) {
  size_t box[3] = {length, 1, 1};
  copy_box(target, layout_packed(box), source, layout_packed(box), box);
}
