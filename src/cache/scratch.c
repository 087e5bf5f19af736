#include "scratch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../process/exit.h"
#include "../process/os.h"
#include "saver.h"

// One file is written at a time, so they can all have the same temporary name.
static OsMutex lock = OS_MUTEX_INIT;
static char *_Atomic folder;

const char *scratch_folder(void) { return atomic_load(&folder); }

static bool path_of(const char *name, char path[SCRATCH_PATH_BYTES]) {
  const char *root = scratch_folder();
  return root && snprintf(path, SCRATCH_PATH_BYTES, "%s/%s", root, name) < SCRATCH_PATH_BYTES;
}

// A cleaner of temporary files may have removed it, and another user may then have taken its name.
static bool keep_folder(void) {
  const char *root = scratch_folder();
  if (os_folder_make(root)) os_folder_hold(root);
  return os_folder_is_own(root);
}

bool scratch_has(const char *name) {
  char path[SCRATCH_PATH_BYTES];
  return path_of(name, path) && os_folder_is_own(scratch_folder()) && os_file_exists(path);
}

bool scratch_is_empty(const char *name) {
  char path[SCRATCH_PATH_BYTES];
  return !path_of(name, path) || os_folder_is_empty(path);
}

static void make_parents(char *path) {
  for (char *slash = path + strlen(scratch_folder()); (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    (void)os_folder_make(path);
    *slash = '/';
  }
}

static bool write_file(const char *path, const Bytes *pieces, size_t count) {
  FILE *file = os_file_create(path);
  if (!file) return false;
  bool whole = true;
  for (size_t i = 0; i < count; i++) {
    whole &= fwrite(pieces[i].data, 1, pieces[i].length, file) == pieces[i].length;
  }
  return fclose(file) == 0 && whole;
}

bool scratch_write(const char *name, const Bytes *pieces, size_t count) {
  char path[SCRATCH_PATH_BYTES];
  char temporary[SCRATCH_PATH_BYTES];
  if (!path_of(name, path) || !path_of("writing", temporary) || !keep_folder()) return false;
  os_lock(&lock);
  make_parents(path);
  bool written = write_file(temporary, pieces, count) && os_file_rename(temporary, path);
  if (!written) os_file_remove(temporary);
  os_unlock(&lock);
  return written;
}

static void remove_at_exit(void) {
  if (!saver_leave()) os_folder_remove(scratch_folder());
}

// (new folder or ''): the folder of the first thread that gave one, made again if it has gone. It
// is removed at exit.
static napi_value claim_scratch(Call *call) {
  char *offered = argument_text(call, 0);
  char *none = NULL;
  if (offered && *offered && atomic_compare_exchange_strong(&folder, &none, offered)) {
    os_folder_hold(offered);
    exit_set_last_step(remove_at_exit);
    exit_guard_arm();
  } else {
    free(offered);
  }
  if (!scratch_folder()) return NULL;
  if (!keep_folder()) {
    call_fail(call, FAILURE_NODE, "The scratch folder %s was removed, and cannot be made again",
              scratch_folder());
  }
  return make_text(call, scratch_folder());
}

// (): a path to the folder that does not change from run to run, or undefined.
static napi_value steady_scratch(Call *call) {
  char alias[64];
  os_lock(&lock);
  bool exists = scratch_folder() && os_folder_alias(scratch_folder(), alias, sizeof alias);
  os_unlock(&lock);
  return exists ? make_text(call, alias) : NULL;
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

static napi_value with_folder(Call *call, void (*act)(const char *path)) {
  char *path = argument_text(call, 0);
  if (!call->failure) act(path);
  free(path);
  return NULL;
}

// (path): until this process removes it, or ends.
static napi_value hold_folder(Call *call) { return with_folder(call, os_folder_hold); }
static napi_value remove_folder(Call *call) { return with_folder(call, os_folder_remove); }

const Method scratch_methods[] = {{"claimScratch", claim_scratch},
                                  {"steadyScratch", steady_scratch},
                                  {"holdFolder", hold_folder},
                                  {"removeFolder", remove_folder},
                                  {"folderIsHeld", folder_is_held},
                                  {"folderAllowsCode", folder_allows_code},
                                  {0}};
