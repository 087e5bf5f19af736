// The trace's file, which all threads share. It is a whole JSON array after every write, so it
// opens however the process ends.
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../bind/call.h"
#include "../process/os.h"
#include "methods.h"

static const char END[] = "\n]\n";
enum { END_BYTES = sizeof END - 1 };

static OsMutex lock = OS_MUTEX_INIT;
static FILE *file;
static bool is_full;
static atomic_uint row_count;

// In one call, so that a kill cannot come between the text and the end.
static bool write_with_end(const char *start, const char *text) {
  size_t length = strlen(start) + strlen(text) + END_BYTES;
  char *whole = malloc(length + 1);
  if (whole) snprintf(whole, length + 1, "%s%s%s", start, text, END);
  bool written = whole && fwrite(whole, 1, length, file) == length;
  free(whole);
  return written;
}

// The disk is full, but what was half written can be written over.
static void end_at(const fpos_t *place, size_t length) {
  if (fsetpos(file, place) != 0 || fputs(END, file) < 0) return;
  while (length-- && fputc(' ', file) != EOF) continue;
}

// (path, first event): why it cannot be opened, or undefined. The first call decides.
static napi_value open_trace(Call *call) {
  char *path = argument_text(call, 0);
  char *first = argument_text(call, 1);
  int error = 0;
  os_lock(&lock);
  if (!call->failure && !file) {
    file = os_file_create(path);
    if (file) setbuf(file, NULL);
    if (!file || !write_with_end("[\n", first) || fseek(file, -END_BYTES, SEEK_END) != 0)
      error = errno;
    is_full = file && error;
  }
  os_unlock(&lock);
  free(path);
  free(first);
  return error ? make_text(call, strerror(error)) : NULL;
}

// (events, each after a comma): why they cannot be written, or undefined.
static napi_value add_to_trace(Call *call) {
  char *text = argument_text(call, 0);
  int error = 0;
  fpos_t place;
  os_lock(&lock);
  bool is_ready = text && file && !is_full && fseek(file, -END_BYTES, SEEK_END) == 0 &&
                  fgetpos(file, &place) == 0;
  if (is_ready && !write_with_end("", text)) {
    error = errno;
    is_full = true;
    end_at(&place, strlen(text));
  }
  os_unlock(&lock);
  free(text);
  return error ? make_text(call, strerror(error)) : NULL;
}

static napi_value new_trace_row(Call *call) {
  return make_number(call, atomic_fetch_add(&row_count, 1) + 1);
}

const Method trace_methods[] = {
    {"openTrace", open_trace}, {"addToTrace", add_to_trace}, {"newTraceRow", new_trace_row}, {0}};
