// PoCL compiles through files and the system's linker, and it or LLVM ends the process if either
// fails. So these look first, and give the reason why the driver must not be called, or NULL.
#pragma once

#include "functions.h"

const char *obstacle_to_build(const Program *program, size_t input_bytes);
// Sets `may_compile` at the first launch of a shape.
const char *obstacle_to_launch(const Program *program, KernelCode *code, const Shape *shape,
                               bool *may_compile);
const char *obstacle_to_export(const Program *program);
