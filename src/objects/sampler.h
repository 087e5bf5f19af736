#pragma once

#include "../bind/object.h"

typedef struct {
  Object object;
  cl_sampler handle;
} Sampler;

extern const Type sampler_type;
