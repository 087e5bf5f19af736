#include "binary_check.h"

#include <stdbool.h>
#include <string.h>

// Reading past the end gives zeroes and sets `overrun`.
typedef struct {
  const uint8_t *data;
  size_t left;
  bool overrun;
} Reader;

static Reader take(Reader *reader, uint64_t length) {
  if (length > reader->left) {
    *reader = (Reader){.overrun = true};
    return *reader;
  }
  Reader part = {reader->data, (size_t)length, false};
  if (length) reader->data += length;
  reader->left -= (size_t)length;
  return part;
}

static uint64_t take_number(Reader *reader, size_t width) {
  Reader part = take(reader, width);
  uint64_t number = 0;
  for (size_t i = 0; i < part.left; i++) number |= (uint64_t)part.data[i] << (8 * i);
  return number;
}

// After the magic number come blocks, each with its length in words. Names are in the last kind.
static bool bitcode_is_whole(Reader reader) {
  enum { MODULE_BLOCK = 8, STRING_TABLE_BLOCK = 23, IDENTIFICATION_BLOCK = 13 };
  bool has_module = false;
  bool needs_names = false;
  take(&reader, 4);
  while (reader.left >= 8) {
    uint64_t block = take_number(&reader, 4) >> 2 & 0xff;
    take(&reader, take_number(&reader, 4) * 4);
    has_module |= block == MODULE_BLOCK;
    if (block == IDENTIFICATION_BLOCK) needs_names = true;
    if (block == STRING_TABLE_BLOCK) needs_names = false;
  }
  return has_module && !needs_names && !reader.overrun;
}

// Each instruction states its length in words, and a module ends with the end of a function.
static bool spirv_is_whole(Reader reader) {
  enum { HEADER_BYTES = 20, FUNCTION_END = 56 };
  uint64_t opcode = 0;
  take(&reader, HEADER_BYTES);
  while (reader.left) {
    opcode = take_number(&reader, 2);
    uint64_t words = take_number(&reader, 2);
    if (!words) return false;
    take(&reader, (words - 1) * 4);
  }
  return opcode == FUNCTION_END && !reader.overrun;
}

static const struct {
  const char *magic;
  bool (*is_whole)(Reader reader);
  const char *damage;
} formats[] = {
    {"BC\xC0\xDE", bitcode_is_whole, "it is LLVM bitcode that is cut short or damaged"},
    {"\x03\x02\x23\x07", spirv_is_whole, "it is a SPIR-V module that is cut short or damaged"},
};

const char *binary_damage(const uint8_t *data, size_t length) {
  if (length == 0) return "it is empty";
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    size_t magic_length = strlen(formats[i].magic);
    if (memcmp(data, formats[i].magic, length < magic_length ? length : magic_length) != 0)
      continue;
    return formats[i].is_whole((Reader){data, length, false}) ? NULL : formats[i].damage;
  }
  return NULL;
}
