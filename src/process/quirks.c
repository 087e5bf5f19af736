#include "quirks.h"

#include <stdlib.h>
#include <string.h>

#include "loader.h"

// Gives 0 where the platform's version does not say.
static long pocl_release(cl_platform_id platform) {
  char *version = query_text(platform, NULL, CL_PLATFORM_VERSION);
  const char *release = version ? strstr(version, "PoCL ") : NULL;
  long major = release ? strtol(release + strlen("PoCL "), NULL, 10) : 0;
  free(version);
  return major;
}

static bool starts_with(cl_device_id device, cl_uint code, const char *start) {
  char *text = query_text(NULL, device, code);
  bool starts = text && strncmp(text, start, strlen(start)) == 0;
  free(text);
  return starts;
}

// It has the type and the name of a device in another process.
static bool is_remote(cl_device_id device) {
  char *version = query_text(NULL, device, CL_DEVICE_VERSION);
  bool remote = version && strstr(version, "pocl-remote");
  free(version);
  return remote;
}

static unsigned quirks_of_pocl(cl_platform_id platform, cl_device_id device) {
  unsigned quirks = QUIRK_NO_BUFFER_IMAGE_FILL | QUIRK_UNMAPS_OLDEST | QUIRK_NEEDS_PROBES;
  bool is_cpu = query_number(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
  if (is_cpu) quirks |= QUIRK_32_BIT_GROUP_COUNT;
  if (is_remote(device)) {
    return quirks | QUIRK_HIDES_REQUIRED_SIZE | QUIRK_DROPS_SUB_BUFFER_OFFSET |
           QUIRK_FIXED_VALUE_SIZES | QUIRK_NO_IMAGE_ARRAYS | QUIRK_PACKS_MAPPED_ROWS |
           QUIRK_NEEDS_ALL_DAEMONS;
  }
  if (!is_cpu) return quirks;
  quirks |= QUIRK_QUICK_RELEASE | QUIRK_CODE_PER_LOCAL_SIZE | QUIRK_PRIVATE_MEMORY_ON_STACK |
            QUIRK_TAKES_ANY_SIZE;
  if (query_number(device, CL_DEVICE_HOST_UNIFIED_MEMORY)) quirks |= QUIRK_WORKS_IN_PLACE;
  if (query_number(device, CL_DEVICE_MAX_COMPUTE_UNITS) > 1) quirks |= QUIRK_SOUND_QUEUES;
  return quirks | (pocl_release(platform) < 7 ? QUIRK_ABORTS_IF_LINK_FAILS : 0);
}

static unsigned quirks_named(const char *name, cl_platform_id platform, cl_device_id device) {
  if (strcmp(name, "Portable Computing Language") == 0) return quirks_of_pocl(platform, device);
  if (strcmp(name, "NVIDIA CUDA") == 0) {
    return QUIRK_BLOCKING_RELEASE | QUIRK_COSTLY_EVENTS | QUIRK_EVENTS_END_IN_ORDER |
           QUIRK_BLOCKING_INITIAL_DATA | QUIRK_31_BIT_RANGE | QUIRK_CALLBACKS_DEADLOCK |
           QUIRK_SOUND_QUEUES | QUIRK_NEEDS_PROBES;
  }
  if (strcmp(name, "Oclgrind") == 0) {
    return QUIRK_SINGLE_THREADED | QUIRK_LATE_LINK_ERRORS | QUIRK_CHECKS_ACCESSES;
  }
  if (strcmp(name, "rusticl") == 0 && starts_with(device, CL_DRIVER_VERSION, "22.")) {
    return QUIRK_NO_BUFFER_IMAGES | QUIRK_MAPS_FROM_FIRST_LAYER;
  }
  return 0;
}

unsigned quirks_of(cl_platform_id platform, cl_device_id device) {
  char *name = query_text(platform, NULL, CL_PLATFORM_NAME);
  unsigned quirks = name ? quirks_named(name, platform, device) : 0;
  free(name);
  return quirks;
}
