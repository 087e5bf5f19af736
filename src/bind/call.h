// One call from JS. Helpers record the first failure and then do nothing, so a method reads all its
// arguments and checks once. The error is thrown after the method returns: no JS runs inside one.
#pragma once

#include <node_api.h>
#include <stdbool.h>
#include <stdint.h>

#include "../process/loader.h"

typedef struct Environment Environment;

typedef enum {
  FAILURE_NONE,
  FAILURE_TYPE,
  FAILURE_RANGE,
  FAILURE_RELEASED,
  FAILURE_UNSUPPORTED,
  FAILURE_DRIVER,
  FAILURE_NODE,
} Failure;

enum { MAX_ARGUMENTS = 5 };

typedef struct {
  napi_env env;
  Environment *state;
  napi_value arguments[MAX_ARGUMENTS];
  Failure failure;
  cl_int status;
  const char *routine;
  char message[384];
} Call;

// Lists of methods end with an empty one. A method that returns NULL gives undefined.
typedef struct {
  const char *name;
  napi_value (*run)(Call *call);
} Method;

typedef struct {
  uint8_t *data;
  size_t length;
} Bytes;

// The numbers of a Float64Array, read in turn. Unlike an object's properties, they run no getters.
typedef struct {
  const double *next;
  const double *end;
} Words;

#if defined(__GNUC__) && !defined(_WIN32)
__attribute__((format(printf, 3, 4)))
#endif
// Gives NULL, for `return call_fail(...)`.
void *
call_fail(Call *call, Failure failure, const char *format, ...);
// Each of these says whether the call is still without a failure.
bool call_node(Call *call, napi_status status);
bool call_driver(Call *call, cl_int status, const char *routine);
bool call_require(Call *call, const Support *support, Need need);
// Zeroed memory.
void *call_allocate(Call *call, size_t count, size_t size);

double argument_number(Call *call, size_t index);
bool argument_flag(Call *call, size_t index);
// The caller frees it.
char *argument_text(Call *call, size_t index);
Bytes argument_bytes(Call *call, size_t index);
Words argument_words(Call *call, size_t index);
// A Uint8Array's memory as it is now: empty if it was detached or shrunk.
Bytes value_bytes(Call *call, napi_value value);

// False after a failure, since nothing more is read then.
static inline bool has_more(const Call *call, const Words *words) {
  return !call->failure && words->next != words->end;
}
size_t next_size(Call *call, Words *words);
// Skips the next word if it is 0, which stands for no object.
bool next_is_zero(Words *words);
// A count of items that follow, which is never more than there are words left.
size_t next_count(Call *call, Words *words);
// Sent as two 32-bit halves, high first.
uint64_t next_uint64(Call *call, Words *words);
void next_sizes(Call *call, Words *words, size_t sizes[3]);

napi_value make_number(Call *call, double number);
napi_value make_flag(Call *call, bool flag);
napi_value make_bigint(Call *call, uint64_t number);
napi_value make_text(Call *call, const char *text);
// An ArrayBuffer holding a copy.
napi_value make_bytes(Call *call, const void *data, size_t length);
napi_value make_record(Call *call);
napi_value make_list(Call *call);
void record_set(Call *call, napi_value record, const char *name, napi_value value);
void list_set(Call *call, napi_value list, size_t index, napi_value value);
