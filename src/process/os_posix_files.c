#include "os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool os_file_exists(const char *path) { return access(path, F_OK) == 0; }
FILE *os_file_create(const char *path) { return fopen(path, "wbe"); }
bool os_file_rename(const char *from, const char *to) { return rename(from, to) == 0; }
void os_file_remove(const char *path) { unlink(path); }

bool os_folder_make(const char *path) { return mkdir(path, S_IRWXU) == 0; }

bool os_folder_is_own(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool os_folder_is_empty(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return true;
  const struct dirent *entry = readdir(folder);
  while (entry && entry->d_name[0] == '.') entry = readdir(folder);
  bool empty = !entry;
  closedir(folder);
  return empty;
}

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

// The kernel drops the lock however the process ends, and it works across PID namespaces.
void os_folder_hold(const char *path) {
  int folder = open_folder(path);
  if (folder < 0) return;
  // Another process has the lock to itself for a moment, as it asks whether the folder is held.
  for (int tries = 0; tries < 20; tries++, os_sleep(500)) {
    if (flock(folder, LOCK_SH | LOCK_NB) == 0) return;
    if (errno != EWOULDBLOCK) break;
  }
  close(folder);
}

bool os_folder_is_held(const char *path) {
  int folder = open_folder(path);
  if (folder < 0) return false;
  bool held = flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // A child that is being started shares the lock until it has closed its copy of the folder.
  flock(folder, LOCK_UN);
  close(folder);
  return held;
}

bool os_folder_alias(const char *path, char *alias, size_t size) {
  // High enough that other files seldom have it.
  enum { USUAL_NUMBER = 1000 };
  static int number = -1;
  int folder = open_folder(path);
  if (folder < 0) return false;
  bool points = number >= 0 ? dup2(folder, number) >= 0 && fcntl(number, F_SETFD, FD_CLOEXEC) == 0
                            : (number = fcntl(folder, F_DUPFD_CLOEXEC, USUAL_NUMBER)) >= 0;
  close(folder);
  snprintf(alias, size, "/proc/self/fd/%d", number);
  return points && os_file_exists(alias);
}

bool os_folder_allows_code(const char *path) {
#ifdef ST_NOEXEC
  struct statvfs volume;
  return statvfs(path, &volume) == 0 && !(volume.f_flag & ST_NOEXEC);
#else
  return access(path, X_OK) == 0;
#endif
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  remove(path);
  return 0;
}

void os_folder_remove(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

bool os_folder_has_match(const char *path, const char *pattern) {
  char whole[2 * PATH_MAX];
  size_t length = 0;
  // The folder's own name is no pattern.
  for (; *path && length < PATH_MAX; path++) {
    if (strchr("*?[\\", *path)) whole[length++] = '\\';
    whole[length++] = *path;
  }
  snprintf(whole + length, sizeof whole - length, "/%s", pattern);
  glob_t matches = {0};
  bool found = glob(whole, GLOB_NOSORT, NULL, &matches) == 0;
  globfree(&matches);
  return found;
}

static void make_with_parents(const char *path) {
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s/", path);
  for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    (void)os_folder_make(copy);
    *slash = '/';
  }
}

// Gives errno's value, or 0.
static int try_to_open(const char *path, size_t file_count) {
  enum { MOST_FILES_TRIED = 64 };
  char name[PATH_MAX];
  snprintf(name, sizeof name, "%s/trial-XXXXXX", path);
  int file = mkostemp(name, O_CLOEXEC);
  if (file < 0) return errno;
  unlink(name);
  // A quota shows only in a write.
  int error = write(file, "", 1) < 0 ? errno : 0;
  int copies[MOST_FILES_TRIED];
  size_t count = 0;
  while (!error && count + 1 < file_count && count < MOST_FILES_TRIED) {
    copies[count] = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copies[count] < 0) error = errno;
    else count++;
  }
  while (count > 0) close(copies[--count]);
  close(file);
  return error;
}

FolderFitness os_folder_try(const char *path, size_t bytes, size_t file_count) {
  if (!os_file_exists(path)) make_with_parents(path);
  int error = try_to_open(path, file_count);
  if (error == EMFILE || error == ENFILE) return FOLDER_NO_DESCRIPTORS;
  if (error) return error == ENOSPC || error == EDQUOT ? FOLDER_FULL : FOLDER_UNWRITABLE;
  struct statvfs volume;
  // A file system that has no fixed size says that it has no blocks.
  if (statvfs(path, &volume) != 0 || volume.f_blocks == 0) return FOLDER_FIT;
  uint64_t blocks = geteuid() == 0 ? volume.f_bfree : volume.f_bavail;
  return blocks * volume.f_frsize < bytes ? FOLDER_FULL : FOLDER_FIT;
}

static bool has_linker_in(const char *folders) {
  for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
    char path[PATH_MAX];
    length = strcspn(folders, ":");
    snprintf(path, sizeof path, "%.*s/ld", (int)length, folders);
    if (access(path, X_OK) == 0) return true;
  }
  return false;
}

bool os_has_linker(void) { return has_linker_in("/usr/bin") || has_linker_in(getenv("PATH")); }
