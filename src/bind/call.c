#include "call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SAFE_INTEGER 9007199254740991.0

void *call_fail(Call *call, Failure failure, const char *format, ...) {
  if (call->failure) return NULL;
  call->failure = failure;
  va_list values;
  va_start(values, format);
  vsnprintf(call->message, sizeof call->message, format, values);
  va_end(values);
  return NULL;
}

bool call_node(Call *call, napi_status status) {
  if (status != napi_ok) call_fail(call, FAILURE_NODE, "Node-API failed with status %d", status);
  return !call->failure;
}

bool call_driver(Call *call, cl_int status, const char *routine) {
  if (status != CL_SUCCESS && !call->failure) {
    call_fail(call, FAILURE_DRIVER, "%s", "");
    call->status = status;
    call->routine = routine;
  }
  return !call->failure;
}

bool call_require(Call *call, const Support *support, Need need) {
  if (!call->failure && !supports(support, need)) {
    call->failure = FAILURE_UNSUPPORTED;
    call->routine = need_name(need);
    support_explain(support, need, call->message, sizeof call->message);
  }
  return !call->failure;
}

void *call_allocate(Call *call, size_t count, size_t size) {
  if (call->failure) return NULL;
  void *memory = calloc(count ? count : 1, size);
  if (!memory) call_driver(call, CL_OUT_OF_HOST_MEMORY, "calloc");
  return memory;
}

static bool expect(Call *call, bool holds, const char *expected) {
  if (!holds) call_fail(call, FAILURE_TYPE, "The addon expected %s", expected);
  return !call->failure;
}

double argument_number(Call *call, size_t index) {
  double number = 0;
  napi_status status = napi_get_value_double(call->env, call->arguments[index], &number);
  return expect(call, status == napi_ok, "a number") ? number : 0;
}

bool argument_flag(Call *call, size_t index) {
  bool flag = false;
  napi_status status = napi_get_value_bool(call->env, call->arguments[index], &flag);
  return expect(call, status == napi_ok, "a boolean") && flag;
}

char *argument_text(Call *call, size_t index) {
  size_t length = 0;
  napi_value value = call->arguments[index];
  expect(call, napi_get_value_string_utf8(call->env, value, NULL, 0, &length) == napi_ok, "text");
  char *text = call_allocate(call, length + 1, 1);
  if (text) call_node(call, napi_get_value_string_utf8(call->env, value, text, length + 1, NULL));
  return text;
}

static void *typed_array(Call *call, napi_value value, napi_typedarray_type wanted,
                         size_t *length) {
  napi_typedarray_type type = napi_int8_array;
  void *data = NULL;
  napi_status status = napi_get_typedarray_info(call->env, value, &type, length, &data, NULL, NULL);
  if (!expect(call, status == napi_ok && type == wanted, "another typed array") || !data) {
    *length = 0;
  }
  return *length ? data : NULL;
}

Bytes value_bytes(Call *call, napi_value value) {
  Bytes bytes = {0};
  bytes.data = typed_array(call, value, napi_uint8_array, &bytes.length);
  return bytes;
}

Bytes argument_bytes(Call *call, size_t index) { return value_bytes(call, call->arguments[index]); }

Words argument_words(Call *call, size_t index) {
  size_t length = 0;
  const double *data = typed_array(call, call->arguments[index], napi_float64_array, &length);
  return (Words){data, data ? data + length : NULL};
}

size_t next_size(Call *call, Words *words) {
  if (!expect(call, words->next != words->end, "more numbers")) return 0;
  double number = *words->next++;
  bool fits = number >= 0 && number <= MAX_SAFE_INTEGER && number <= (double)SIZE_MAX;
  if (!fits) call_fail(call, FAILURE_RANGE, "Expected a size or offset but received %g", number);
  return fits ? (size_t)number : 0;
}

bool next_is_zero(Words *words) {
  bool zero = words->next != words->end && *words->next == 0;
  if (zero) words->next++;
  return zero;
}

size_t next_count(Call *call, Words *words) {
  size_t count = next_size(call, words);
  return count && expect(call, count <= (size_t)(words->end - words->next), "a list") ? count : 0;
}

uint64_t next_uint64(Call *call, Words *words) {
  uint64_t high = next_size(call, words);
  return high << 32 | (uint32_t)next_size(call, words);
}

void next_sizes(Call *call, Words *words, size_t sizes[3]) {
  for (int i = 0; i < 3; i++) sizes[i] = next_size(call, words);
}

napi_value make_number(Call *call, double number) {
  napi_value value = NULL;
  call_node(call, napi_create_double(call->env, number, &value));
  return value;
}

napi_value make_flag(Call *call, bool flag) {
  napi_value value = NULL;
  call_node(call, napi_get_boolean(call->env, flag, &value));
  return value;
}

napi_value make_bigint(Call *call, uint64_t number) {
  napi_value value = NULL;
  call_node(call, napi_create_bigint_uint64(call->env, number, &value));
  return value;
}

napi_value make_text(Call *call, const char *text) {
  napi_value value = NULL;
  call_node(call, napi_create_string_utf8(call->env, text ? text : "", NAPI_AUTO_LENGTH, &value));
  return value;
}

napi_value make_bytes(Call *call, const void *data, size_t length) {
  napi_value value = NULL;
  void *copy = NULL;
  if (call_node(call, napi_create_arraybuffer(call->env, length, &copy, &value)) && length) {
    memcpy(copy, data, length);
  }
  return value;
}

napi_value make_record(Call *call) {
  napi_value value = NULL;
  call_node(call, napi_create_object(call->env, &value));
  return value;
}

napi_value make_list(Call *call) {
  napi_value value = NULL;
  call_node(call, napi_create_array(call->env, &value));
  return value;
}

// Defining a property, unlike assigning it, cannot reach a setter on a prototype.
void record_set(Call *call, napi_value record, const char *name, napi_value value) {
  if (call->failure || !value) return;
  napi_property_descriptor property = {
      .utf8name = name, .value = value, .attributes = napi_default_jsproperty};
  call_node(call, napi_define_properties(call->env, record, 1, &property));
}

void list_set(Call *call, napi_value list, size_t index, napi_value value) {
  char name[24];
  snprintf(name, sizeof name, "%zu", index);
  record_set(call, list, name, value);
}
