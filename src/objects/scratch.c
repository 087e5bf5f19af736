#include "scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/exit.h"
#include "../runtime/os.h"
#include "methods.h"

// Drivers load once for all threads, so the first thread to ask decides.
static OsMutex lock = OS_MUTEX_INIT;
static char *folder;
// Names, each followed by a space. Each variable is set to the subfolder of its own name.
static char *variables;
static bool withdrawn;

static void set_variables(bool present) {
  const char *end;
  for (const char *at = variables; at && (end = strchr(at, ' ')); at = end + 1) {
    char name[64];
    char path[4096];
    snprintf(name, sizeof name, "%.*s", (int)(end - at), at);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    // If this fails, the driver uses its usual folder.
    (void)os_set_variable(name, present ? path : NULL);
  }
}

void scratch_withdraw_variables(void) {
  os_lock(&lock);
  if (!withdrawn) set_variables(false);
  withdrawn = true;
  os_unlock(&lock);
}

// (): { folder, variables }, or undefined if no thread has decided.
static napi_value get_scratch(Call *call) {
  os_lock(&lock);
  bool decided = folder != NULL;
  os_unlock(&lock);
  if (!decided) return NULL;
  napi_value record = make_record(call);
  record_set(call, record, "folder", make_text(call, folder));
  record_set(call, record, "variables", make_text(call, variables));
  return record;
}

// (folder or '', variables): the decision that stands. Its folder is removed at exit.
static napi_value claim_scratch(Call *call) {
  char *new_folder = argument_text(call, 0);
  char *new_variables = argument_text(call, 1);
  os_lock(&lock);
  bool first = !call->failure && !folder;
  if (first) {
    folder = new_folder;
    variables = new_variables;
    set_variables(true);
    if (*folder) {
      (void)os_folder_hold(folder);
      exit_guard_remove(folder);
    }
  }
  os_unlock(&lock);
  if (!first) {
    free(new_folder);
    free(new_variables);
  }
  return get_scratch(call);
}

static napi_value test_folder(Call *call, bool (*test)(const char *path)) {
  char *path = argument_text(call, 0);
  bool holds = !call->failure && test(path);
  free(path);
  return make_flag(call, holds);
}

static napi_value folder_is_held(Call *call) { return test_folder(call, os_folder_is_held); }

static napi_value folder_allows_code(Call *call) {
  return test_folder(call, os_folder_allows_code);
}

const Method scratch_methods[] = {{"getScratch", get_scratch},
                                  {"claimScratch", claim_scratch},
                                  {"folderIsHeld", folder_is_held},
                                  {"folderAllowsCode", folder_allows_code},
                                  {0}};
