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

static Reader take_counted(Reader *reader, size_t width) {
  return take(reader, take_number(reader, width));
}

// PoCL copies a name into a fixed array, and then creates that file in its cache.
static bool is_safe_name(Reader name) {
  enum { LONGEST = 600 };
  if (name.left == 0 || name.left > LONGEST) return false;
  for (size_t i = 0; i + 2 < name.left; i++) {
    if (memcmp(name.data + i, "../", 3) == 0) return false;
  }
  return true;
}

static bool pocl_files_are_whole(Reader files) {
  while (files.left) {
    if (!is_safe_name(take_counted(&files, 4))) return false;
    take_counted(&files, 4);
  }
  return !files.overrun;
}

static bool pocl_kernel_is_whole(Reader *reader) {
  enum { SIZE_FIELD = 8, SMALLEST_ARGUMENT = 28 };
  uint64_t record_size = take_number(reader, SIZE_FIELD);
  if (record_size < SIZE_FIELD) return false;
  Reader record = take(reader, record_size - SIZE_FIELD);
  uint64_t files_size = take_number(&record, 8);
  uint64_t arguments_size = take_number(&record, 4);
  bool named = is_safe_name(take_counted(&record, 4));
  uint64_t argument_count = take_number(&record, 4);
  uint64_t local_count = take_number(&record, 4);
  if (!named || files_size > record.left || arguments_size > record.left - files_size) return false;
  // What lies between here and the arguments differs from version to version.
  if (take(&record, record.left - files_size - arguments_size).left < local_count * 8) return false;

  Reader arguments = take(&record, arguments_size);
  if (argument_count > arguments_size / SMALLEST_ARGUMENT) return false;
  return !record.overrun && !arguments.overrun && pocl_files_are_whole(record);
}

// The layout is that of lib/CL/pocl_binary.c in PoCL, format versions 9 to 11.
static bool pocl_is_whole(Reader reader) {
  enum { FIRST_KNOWN = 9, LAST_KNOWN = 11, HAS_GLOBALS = 1 << 1, HASH_BYTES = 41 };
  take(&reader, 16);
  uint64_t version = take_number(&reader, 4);
  uint64_t kernel_count = take_number(&reader, 4);
  uint64_t flags = take_number(&reader, 8);
  uint64_t root_count = take_number(&reader, 4);
  Reader hash = take(&reader, HASH_BYTES);
  if (reader.overrun) return false;
  if (version < FIRST_KNOWN || version > LAST_KNOWN) return true;
  if (!hash.data[0] || hash.data[HASH_BYTES - 1] || !is_safe_name(hash) || !root_count)
    return false;
  if (version > FIRST_KNOWN && flags & HAS_GLOBALS) take(&reader, 8);

  for (uint64_t i = 0; i < root_count; i++) {
    Reader files = take_counted(&reader, 8);
    if (!files.left || !pocl_files_are_whole(files)) return false;
  }
  for (uint64_t i = 0; i < kernel_count; i++) {
    if (!pocl_kernel_is_whole(&reader)) return false;
  }
  return !reader.overrun;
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

static bool ends_with(Reader text, const char *ending) {
  size_t length = strlen(ending);
  return text.left >= length && memcmp(text.data + text.left - length, ending, length) == 0;
}

// The driver ends its text with a NUL. Where a writer dropped that, the last item must be complete.
static bool ptx_is_whole(Reader text) {
  if (text.data[text.left - 1] == '\0') return true;
  while (text.left && text.data[text.left - 1] <= ' ') text.left--;
  return ends_with(text, "\n}") || ends_with(text, "// end of .metadata_section");
}

static const struct {
  const char *magic;
  bool (*is_whole)(Reader reader);
  const char *damage;
} formats[] = {
    {"poclbin", pocl_is_whole, "it is a PoCL binary that is cut short or damaged"},
    {"//\n// Generated by NVIDIA", ptx_is_whole, "it is PTX that is cut short"},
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
