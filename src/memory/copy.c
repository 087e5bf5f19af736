#include "copy.h"

#include <stdatomic.h>
#include <string.h>

#include "../process/waker.h"

// One core copies at a fraction of what memory, and the bus to a GPU, can take.
enum {
  SHARED_COPY_BYTES = 2 << 20,
  SHARE_BYTES = 256 << 10,
  MAX_HELPERS = 7,
  HELPER_SPIN_MICROSECONDS = 200,
};

static atomic_flag in_use = ATOMIC_FLAG_INIT;
static Waker *waker;
static atomic_size_t bytes_unfinished;
static OsMutex lock = OS_MUTEX_INIT;
static struct {
  uint8_t *target;
  const uint8_t *source;
  size_t length;
} unclaimed;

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

static bool copy_one_share(void) {
  os_lock(&lock);
  size_t length = unclaimed.length < SHARE_BYTES ? unclaimed.length : SHARE_BYTES;
  uint8_t *target = unclaimed.target;
  const uint8_t *source = unclaimed.source;
  unclaimed.target += length;
  unclaimed.source += length;
  unclaimed.length -= length;
  os_unlock(&lock);
  if (!length) return false;
  memmove(target, source, length);
  atomic_fetch_sub(&bytes_unfinished, length);
  return true;
}

static void *help(void *unused) {
  for (;;) {
    unsigned seen = waker_count(waker);
    if (!copy_one_share()) waker_wait(waker, seen, HELPER_SPIN_MICROSECONDS, OS_FOREVER);
  }
  return NULL;
}

// The caller copies whatever no helper takes, so it does not matter if one fails to start.
static void call_helpers(void) {
  if (!waker && (waker = waker_create())) {
    unsigned helpers = os_core_count() / 2;
    for (unsigned i = 0; i < helpers && i < MAX_HELPERS; i++)
      (void)os_thread_start(help, NULL, OS_USUAL_STACK_BYTES);
  }
  if (waker) waker_nudge(waker);
}

void copy_bytes(uint8_t *target, const uint8_t *source, size_t length) {
  if (length < SHARED_COPY_BYTES || atomic_flag_test_and_set(&in_use)) {
    if (length) memmove(target, source, length);
    return;
  }
  atomic_store(&bytes_unfinished, length);
  os_lock(&lock);
  unclaimed.target = target;
  unclaimed.source = source;
  unclaimed.length = length;
  os_unlock(&lock);
  call_helpers();
  while (atomic_load(&bytes_unfinished) > 0) {
    if (!copy_one_share()) os_yield();
  }
  atomic_flag_clear(&in_use);
}

void copy_box(uint8_t *target, Layout target_layout, const uint8_t *source, Layout source_layout,
              const size_t box[3]) {
  if (!box[0] || !box[1] || !box[2]) return;
  target += target_layout.offset;
  source += source_layout.offset;
  if (layout_is_packed(target_layout, box) && layout_is_packed(source_layout, box)) {
    copy_bytes(target, source, box[0] * box[1] * box[2]);
    return;
  }
  for (size_t z = 0; z < box[2]; z++) {
    for (size_t y = 0; y < box[1]; y++) {
      copy_bytes(target + z * target_layout.slice_pitch + y * target_layout.row_pitch,
                 source + z * source_layout.slice_pitch + y * source_layout.row_pitch, box[0]);
    }
  }
}
