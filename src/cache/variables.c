#include "variables.h"

#include <stdlib.h>
#include <string.h>

#include "../process/os.h"
#include "scratch.h"

// Drivers load once for all threads, so the first thread to ask decides.
static OsMutex lock = OS_MUTEX_INIT;
// Names, each followed by a space. Each is set to the scratch folder's subfolder of its own name.
static char *redirected;
static char *at_load;
static size_t at_load_size;
static bool withdrawn;

static void set_variables(bool present) {
  const char *end;
  for (const char *at = redirected; at && (end = strchr(at, ' ')); at = end + 1) {
    char name[64];
    char path[SCRATCH_PATH_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)(end - at), at);
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    // If this fails, the driver uses its usual folder.
    (void)os_set_variable(name, present ? path : NULL);
  }
}

void variables_withdraw(void) {
  os_lock(&lock);
  if (!withdrawn) set_variables(false);
  withdrawn = true;
  os_unlock(&lock);
}

// Drivers take their folders once, so another copy of the package must not count on its own.
static void redirect_unless_another_copy_has(void) {
  if (os_process_is_claimed()) {
    *redirected = '\0';
    return;
  }
  uintptr_t among_copies = os_process_lock();
  if (os_process_claim()) set_variables(true);
  else *redirected = '\0';
  os_process_unlock(among_copies);
}

// (names): points them at the scratch folder, unless another thread has decided.
static napi_value redirect_variables(Call *call) {
  char *names = argument_text(call, 0);
  if (names && *names && !scratch_folder()) call_fail(call, FAILURE_TYPE, "There is no scratch");
  os_lock(&lock);
  if (!call->failure && !redirected) {
    at_load = os_environment(&at_load_size);
    if (call_driver(call, at_load ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc")) {
      redirected = names;
      names = NULL;
      redirect_unless_another_copy_has();
    }
  }
  os_unlock(&lock);
  free(names);
  return NULL;
}

// (): { redirected, environment } as of the drivers' loading, or undefined before it.
static napi_value variables_at_load(Call *call) {
  os_lock(&lock);
  bool decided = redirected != NULL;
  os_unlock(&lock);
  if (!decided) return NULL;
  napi_value record = make_record(call);
  record_set(call, record, "redirected", make_text(call, redirected));
  record_set(call, record, "environment", make_bytes(call, at_load, at_load_size));
  return record;
}

// (): the environment as it is now.
static napi_value read_environment(Call *call) {
  size_t size = 0;
  os_lock(&lock);
  char *list = os_environment(&size);
  os_unlock(&lock);
  if (!call_driver(call, list ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc")) return NULL;
  napi_value bytes = make_bytes(call, list, size);
  free(list);
  return bytes;
}

const Method variable_methods[] = {{"redirectVariables", redirect_variables},
                                   {"variablesAtLoad", variables_at_load},
                                   {"environment", read_environment},
                                   {0}};
