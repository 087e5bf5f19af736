#include "quirks.h"

#include <stdlib.h>
#include <string.h>

static unsigned quirks_of_pocl(const char *version, bool is_cpu) {
  unsigned quirks = QUIRK_NO_BUFFER_IMAGE_FILL | QUIRK_UNMAPS_OLDEST;
  if (!is_cpu) return quirks;
  quirks |= QUIRK_QUICK_RELEASE | QUIRK_CODE_PER_LOCAL_SIZE | QUIRK_32_BIT_GROUP_COUNT |
            QUIRK_PRIVATE_MEMORY_ON_STACK | QUIRK_WORKS_IN_PLACE | QUIRK_SOUND_QUEUES;
  const char *release = version ? strstr(version, "PoCL ") : NULL;
  long major = release ? strtol(release + strlen("PoCL "), NULL, 10) : 0;
  return quirks | (major < 7 ? QUIRK_ABORTS_IF_LINK_FAILS : 0);
}

unsigned quirks_of(const char *name, const char *version, bool is_cpu) {
  if (!name) return 0;
  if (strcmp(name, "Portable Computing Language") == 0) return quirks_of_pocl(version, is_cpu);
  if (strcmp(name, "NVIDIA CUDA") == 0) {
    return QUIRK_BLOCKING_RELEASE | QUIRK_COSTLY_EVENTS | QUIRK_EVENTS_END_IN_ORDER |
           QUIRK_BLOCKING_INITIAL_DATA | QUIRK_31_BIT_RANGE | QUIRK_CALLBACKS_DEADLOCK |
           QUIRK_SOUND_QUEUES;
  }
  if (strcmp(name, "Oclgrind") == 0) {
    return QUIRK_SINGLE_THREADED | QUIRK_NO_ARGUMENT_PROBES | QUIRK_LATE_LINK_ERRORS |
           QUIRK_CHECKS_ACCESSES;
  }
  return 0;
}
