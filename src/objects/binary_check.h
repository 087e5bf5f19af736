// Drivers trust the lengths inside a binary: a truncated one aborts, crashes or hangs them.
#pragma once

#include <stddef.h>
#include <stdint.h>

// NULL if the bytes are whole, or in a format that is not known here. Otherwise, what is wrong.
const char *binary_damage(const uint8_t *data, size_t length);
