#include "query.h"

#include <stdlib.h>

#include "handles.h"

enum { MAX_KNOWN_SIZE = 3 * sizeof(size_t), SHORT_ANSWER_BYTES = 256 };

// Most answers are short, and then one call is enough. Wine also writes through the NULL with which
// one would ask for a size. Gives NULL for a longer answer or a failure.
static napi_value try_short_answer(Call *call, Object *object, Query query) {
  uint64_t value[SHORT_ANSWER_BYTES / sizeof(uint64_t)] = {0};
  size_t size = SIZE_MAX;
  query.value = value;
  query.size = sizeof value;
  query.size_out = &size;
  bool fits = object->type->query(call, object, &query) == CL_SUCCESS && size <= sizeof value;
  return fits && !call->failure ? make_bytes(call, value, size) : NULL;
}

// ([object, code, device or 0, index, size or 0 to ask the driver, input...]): an ArrayBuffer.
static napi_value info(Call *call) {
  Words words = argument_words(call, 0);
  Object *object = next_object(call, &words, NULL, NULL);
  Query query = {.code = (cl_uint)next_size(call, &words)};
  query.device = next_optional_object(call, &words, NULL, NULL);
  query.index = (cl_uint)next_size(call, &words);
  size_t size = next_size(call, &words);
  query.input_count = next_count(call, &words);
  if (call->failure) return NULL;
  if (!object->type->query || query.input_count > 3 || size > MAX_KNOWN_SIZE) {
    return call_fail(call, FAILURE_TYPE, "A %s has no such query", object->type->name);
  }
  for (size_t i = 0; i < query.input_count; i++) query.input[i] = next_size(call, &words);

  if (!size) {
    napi_value answer = try_short_answer(call, object, query);
    if (answer || call->failure) return answer;
    query.size_out = &size;
    cl_int status = object->type->query(call, object, &query);
    call_driver(call, status, query.routine);
  }
  // Zeroed, since a few queries take the value as an array of pointers to write through.
  query.value = call_allocate(call, size, 1);
  query.size = size;
  query.size_out = NULL;
  if (query.value && size) {
    cl_int status = object->type->query(call, object, &query);
    call_driver(call, status, query.routine);
  }
  napi_value bytes = call->failure ? NULL : make_bytes(call, query.value, size);
  free(query.value);
  return bytes;
}

const Method query_methods[] = {{"info", info}, {0}};
