// Loads PoCL and patches its table of entry points, which every object that it makes points to.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../src/process/entries.h"
#include "faulty.h"

#define EXPORT __attribute__((visibility("default")))

cl_icd_dispatch real;
static cl_platform_id platform;
static char faults[4096];

const char *fault(const char *name) {
  size_t length = strlen(name);
  for (const char *at = faults; *at; at += strlen(at) + 1) {
    if (strncmp(at, name, length) != 0) continue;
    if (at[length] == '=') return at + length + 1;
    if (at[length] == '\0') return "";
  }
  return NULL;
}

long fault_number(const char *name) { return fault(name) ? strtol(fault(name), NULL, 10) : 0; }

void note(const char *line) {
  FILE *log = fault("log") ? fopen(fault("log"), "a") : NULL;
  if (!log) return;
  fprintf(log, "%s\n", line);
  fclose(log);
}

cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_out) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size_out) *size_out = length;
  return CL_SUCCESS;
}

// A call through a hole crashes, as it does with a real driver.
static void make_holes(cl_icd_dispatch *table) {
  const char *version = fault("version");
  int claimed = version ? (version[0] - '0') * 10 + (version[2] - '0') : 30;
  char holes[1024];
  snprintf(holes, sizeof holes, ",%s,", fault("holes") ? fault("holes") : "");
#define CLEAR(name, since, ...)                                                                    \
  if ((since) > claimed || strstr(holes, "," #name ",")) table->name = NULL;
  ENTRIES(CLEAR)
}

static void load(void) {
  snprintf(faults, sizeof faults - 1, "%s", getenv("FAULTY") ? getenv("FAULTY") : "");
  for (char *at = faults; (at = strchr(at, ';')); at++) *at = '\0';

  void *pocl = dlopen(getenv("FAULTY_REAL_DRIVER"), RTLD_NOW);
  void *(*find)(const char *) = pocl ? dlsym(pocl, "clGetExtensionFunctionAddress") : NULL;
  cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) =
      find ? find("clIcdGetPlatformIDsKHR") : NULL;
  if (!list || list(1, &platform, NULL) != CL_SUCCESS) abort();

  cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
  size_t into_page = (uintptr_t)table % (size_t)getpagesize();
  if (mprotect((char *)table - into_page, into_page + sizeof *table, PROT_READ | PROT_WRITE))
    abort();
  // Counting goes on first, so it also sees what the stand-ins make.
  add_counting(table);
  real = *table;
  add_claims(table);
  add_failures(table);
  add_timing(table);
  add_stand_ins(table);
  make_holes(table);
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  if (!platform) load();
  if (platforms && room) *platforms = platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id id, cl_platform_info code, size_t size, void *value,
                            size_t *size_out) {
  return (*(cl_icd_dispatch **)id)->clGetPlatformInfo(id, code, size, value, size_out);
}

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
  if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return list_platforms;
  return strcmp(name, "clGetPlatformInfo") == 0 ? (void *)platform_info : NULL;
}
