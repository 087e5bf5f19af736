#pragma once

#include "../bind/call.h"

extern const Method platform_methods[];
extern const Method icd_methods[];
extern const Method device_methods[];
extern const Method context_methods[];
extern const Method usage_methods[];
extern const Method queue_methods[];
extern const Method event_methods[];
extern const Method buffer_methods[];
extern const Method svm_methods[];
extern const Method pipe_methods[];
extern const Method image_methods[];
extern const Method sampler_methods[];
extern const Method gl_methods[];
extern const Method host_memory_methods[];
extern const Method build_methods[];
extern const Method program_methods[];
extern const Method kernel_methods[];
extern const Method function_methods[];
extern const Method trace_methods[];
