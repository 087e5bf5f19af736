// Info queries. The addon gives raw bytes; the classes in lib/objects/ name and decode them.
#pragma once

#include "object.h"

struct Query {
  cl_uint code;
  // Optional: the device that a query of a program or kernel is about.
  Object *device;
  // A kernel argument's position.
  cl_uint index;
  // The input of a sub-group query.
  size_t input[3];
  size_t input_count;

  // The last three arguments of every clGet…Info.
  size_t size;
  void *value;
  size_t *size_out;
  const char *routine;
};

// Calls one of the clGet…Info functions with the arguments that come before `code`.
#define QUERY(query, function, ...)                                                                \
  ((query)->routine = #function,                                                                   \
   cl.function(__VA_ARGS__, (query)->code, (query)->size, (query)->value, (query)->size_out))

extern const Method query_methods[];
