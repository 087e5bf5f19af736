#include "loader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os.h"

cl_icd_dispatch cl;
// The headers' table has no place for it.
static SuggestLocalSize loader_suggester;

typedef struct {
  const char *name;
  const char *symbol;
  size_t offset;
  int version;
  const char *extension;
  cl_uint capability;
  const char *purpose;
} Requirement;

#define FEATURE_ROW(name, entry, ...)                                                              \
  {#name, #entry, offsetof(cl_icd_dispatch, entry), __VA_ARGS__},
#define ENTRY_ROW(name, ...) FEATURE_ROW(name, name, __VA_ARGS__)
static const Requirement requirements[NEED_COUNT] = {ENTRIES(ENTRY_ROW) FEATURES(FEATURE_ROW)};

static void *entry_of(const cl_icd_dispatch *table, const Requirement *requirement) {
  void *entry;
  memcpy(&entry, (const char *)table + requirement->offset, sizeof entry);
  return entry;
}

static bool is_essential(const Requirement *requirement) {
  return requirement->version == 11 && !requirement->extension && !requirement->capability;
}

const char *loader_open(const char *name) {
  static char reason[512];
  char later_reason[1];
  void *library = os_library_open(*name ? name : os_loader_names[0], reason, sizeof reason);
  for (size_t i = 1; !library && !*name && os_loader_names[i]; i++) {
    library = os_library_open(os_loader_names[i], later_reason, sizeof later_reason);
  }
  if (!library) return reason;

  for (size_t i = 0; i < NEED_COUNT; i++) {
    void *entry = os_library_symbol(library, requirements[i].symbol);
    if (!entry && is_essential(&requirements[i])) {
      snprintf(reason, sizeof reason, "%s is not an OpenCL 1.1 library: it has no %s",
               *name ? name : os_loader_names[0], requirements[i].symbol);
      return reason;
    }
    memcpy((char *)&cl + requirements[i].offset, &entry, sizeof entry);
  }
  loader_suggester =
      (SuggestLocalSize)os_library_symbol(library, "clGetKernelSuggestedLocalWorkSize");
  return NULL;
}

static cl_int query(cl_platform_id platform, cl_device_id device, cl_uint code, size_t size,
                    void *value, size_t *size_out) {
  return device ? cl.clGetDeviceInfo(device, code, size, value, size_out)
                : cl.clGetPlatformInfo(platform, code, size, value, size_out);
}

// Zeroes follow the answer, so it reads as text or as a number of any width.
char *query_text(cl_platform_id platform, cl_device_id device, cl_uint code) {
  size_t size = 0;
  if (query(platform, device, code, 0, NULL, &size) != CL_SUCCESS) size = 0;
  char *text = calloc(size + sizeof(cl_ulong), 1);
  if (text && size && query(platform, device, code, size, text, NULL) != CL_SUCCESS) {
    memset(text, 0, size);
  }
  return text;
}

static cl_ulong first_number(cl_platform_id platform, cl_device_id device, cl_uint code) {
  cl_ulong number = 0;
  char *bytes = query_text(platform, device, code);
  if (bytes) memcpy(&number, bytes, sizeof number);
  free(bytes);
  return number;
}

cl_ulong query_number(cl_device_id device, cl_uint code) {
  return first_number(NULL, device, code);
}

static int query_version(cl_platform_id platform, cl_device_id device, cl_uint code) {
  char *text = query_text(platform, device, code);
  int version = 10;
  if (text && strlen(text) >= 10 && strncmp(text, "OpenCL ", 7) == 0) {
    version = (text[7] - '0') * 10 + (text[9] - '0');
  }
  free(text);
  return version;
}

static bool lists_word(const char *list, const char *word) {
  size_t length = strlen(word);
  for (const char *at = list; at && (at = strstr(at, word)); at += length) {
    if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0')) return true;
  }
  return false;
}

// A loader jumps through the driver's table unchecked, so look for holes before it does.
static const cl_icd_dispatch *driver_table(cl_platform_id platform) {
  char *extensions = query_text(platform, NULL, CL_PLATFORM_EXTENSIONS);
  const cl_icd_dispatch *table =
      lists_word(extensions, "cl_khr_icd") ? *(const cl_icd_dispatch **)platform : NULL;
  free(extensions);
  // Since cl_khr_icd 2.0 a driver may leave the whole table for the loader to replace.
  return table && table->clCreateContext ? table : NULL;
}

static bool has_capability(cl_platform_id platform, cl_device_id device, cl_uint code) {
  bool of_platform = code < CL_DEVICE_TYPE;
  return first_number(platform, of_platform ? NULL : device, code) != 0;
}

void support_detect(Support *support, cl_platform_id platform, cl_device_id device) {
  int platform_version = query_version(platform, NULL, CL_PLATFORM_VERSION);
  int device_version = query_version(NULL, device, CL_DEVICE_VERSION);
  support->version = platform_version < device_version ? platform_version : device_version;
  // FPGA toolkits claim 1.0 and have what is used of 1.1; their table of entries decides.
  int version = support->version < 11 ? 11 : support->version;
  const cl_icd_dispatch *table = driver_table(platform);
  char *extensions = query_text(NULL, device, CL_DEVICE_EXTENSIONS);

  for (size_t i = 0; i < NEED_COUNT; i++) {
    const Requirement *needs = &requirements[i];
    Lack lack = LACKS_NOTHING;
    if (version < needs->version) lack = LACKS_VERSION;
    else if (needs->extension && !lists_word(extensions, needs->extension)) lack = LACKS_EXTENSION;
    else if (needs->capability && !has_capability(platform, device, needs->capability))
      lack = LACKS_CAPABILITY;
    else if (!entry_of(&cl, needs)) lack = LACKS_LOADER_SYMBOL;
    // Only the loader has clGetPlatformIDs.
    else if (table && i != NEED_clGetPlatformIDs && !entry_of(table, needs))
      lack = LACKS_DRIVER_ENTRY;
    support->lacks[i] = (unsigned char)lack;
  }
  free(extensions);
}

// The extension comes first, since it needs no new loader.
SuggestLocalSize support_find_suggester(const Support *support, cl_platform_id platform) {
  if (supports(support, NEED_SUGGESTED_LOCAL_SIZE)) {
    return (SuggestLocalSize)cl.clGetExtensionFunctionAddressForPlatform(
        platform, "clGetKernelSuggestedLocalWorkSizeKHR");
  }
  return support->version >= 31 ? loader_suggester : NULL;
}

void support_explain(const Support *support, Need need, char *text, size_t size) {
  const Requirement *needs = &requirements[need];
  char reason[128] = "";
  switch ((Lack)support->lacks[need]) {
  case LACKS_VERSION:
    snprintf(reason, sizeof reason, "the device has OpenCL %d.%d", support->version / 10,
             support->version % 10);
    break;
  case LACKS_EXTENSION:
    snprintf(reason, sizeof reason, "the device lacks that extension");
    break;
  case LACKS_CAPABILITY:
    snprintf(reason, sizeof reason, "the device says that it lacks this optional feature");
    break;
  case LACKS_LOADER_SYMBOL:
    snprintf(reason, sizeof reason, "the OpenCL loader is too old to have %s", needs->symbol);
    break;
  case LACKS_DRIVER_ENTRY:
    snprintf(reason, sizeof reason, "the driver leaves out %s", needs->symbol);
    break;
  case LACKS_NOTHING:
    break;
  }
  snprintf(text, size, "No support for %s: it needs OpenCL %d.%d%s%s, and %s", needs->purpose,
           needs->version / 10, needs->version % 10, needs->extension ? " with " : "",
           needs->extension ? needs->extension : "", reason);
}

bool support_find_need(const char *name, Need *need) {
  for (size_t i = 0; i < NEED_COUNT; i++) {
    if (strcmp(requirements[i].name, name) != 0) continue;
    *need = (Need)i;
    return true;
  }
  return false;
}

const char *need_name(Need need) { return requirements[need].symbol; }
