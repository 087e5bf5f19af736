#include "os.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

bool os_file_exists(const char *path) {
  wchar_t wide[PATH_CHARACTERS];
  return os_widen(path, wide) && GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES;
}

FILE *os_file_create(const char *path) {
  wchar_t wide[PATH_CHARACTERS];
  return os_widen(path, wide) ? _wfopen(wide, L"wbN") : NULL;
}

bool os_file_rename(const char *from, const char *to) {
  wchar_t wide_from[PATH_CHARACTERS];
  wchar_t wide_to[PATH_CHARACTERS];
  return os_widen(from, wide_from) && os_widen(to, wide_to) &&
         MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING);
}

void os_file_remove(const char *path) {
  wchar_t wide[PATH_CHARACTERS];
  if (os_widen(path, wide)) DeleteFileW(wide);
}

// The temporary folder is the user's own, and what is made in it inherits that.
bool os_folder_make(const char *path) {
  wchar_t wide[PATH_CHARACTERS];
  return os_widen(path, wide) && CreateDirectoryW(wide, NULL);
}

bool os_folder_is_own(const char *path) { return os_file_exists(path); }

bool os_folder_is_empty(const char *path) {
  char pattern[PATH_CHARACTERS];
  wchar_t wide[PATH_CHARACTERS];
  WIN32_FIND_DATAW entry;
  snprintf(pattern, sizeof pattern, "%s\\*", path);
  HANDLE search = os_widen(pattern, wide) ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
  if (search == INVALID_HANDLE_VALUE) return true;
  while (entry.cFileName[0] == L'.' && FindNextFileW(search, &entry)) continue;
  FindClose(search);
  return entry.cFileName[0] == L'.';
}

// While a folder is open like this, nobody can open it for deletion.
static HANDLE open_folder(const char *path, DWORD access) {
  wchar_t wide[PATH_CHARACTERS];
  if (!os_widen(path, wide)) return INVALID_HANDLE_VALUE;
  return CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

// A process must let go of a folder before it can remove it.
typedef struct Hold {
  struct Hold *next;
  _Atomic(HANDLE) folder;
  char path[PATH_CHARACTERS];
} Hold;
static _Atomic(Hold *) holds;

void os_folder_hold(const char *path) {
  Hold *hold = calloc(1, sizeof *hold);
  if (!hold) return;
  snprintf(hold->path, sizeof hold->path, "%s", path);
  hold->folder = open_folder(path, FILE_LIST_DIRECTORY);
  while (!atomic_compare_exchange_weak(&holds, &hold->next, hold)) continue;
}

static void let_go(const char *path) {
  for (Hold *hold = holds; hold; hold = hold->next) {
    if (strcmp(hold->path, path) != 0) continue;
    HANDLE folder = atomic_exchange(&hold->folder, INVALID_HANDLE_VALUE);
    if (folder != INVALID_HANDLE_VALUE) CloseHandle(folder);
  }
}

bool os_folder_is_held(const char *path) {
  HANDLE folder = open_folder(path, DELETE);
  if (folder == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_SHARING_VIOLATION;
  CloseHandle(folder);
  return false;
}

bool os_folder_alias(const char *path, char *alias, size_t size) { return false; }

bool os_folder_allows_code(const char *path) { return true; }

// Links are removed, and not followed. `path` has room for PATH_CHARACTERS, and is put back.
static bool remove_tree(wchar_t *path) {
  size_t length = wcslen(path);
  WIN32_FIND_DATAW entry;
  if (length + 2 + MAX_PATH >= PATH_CHARACTERS) return false;
  wcscpy(path + length, L"\\*");
  HANDLE search = FindFirstFileW(path, &entry);
  for (bool found = search != INVALID_HANDLE_VALUE; found; found = FindNextFileW(search, &entry)) {
    if (wcscmp(entry.cFileName, L".") == 0 || wcscmp(entry.cFileName, L"..") == 0) continue;
    wcscpy(path + length + 1, entry.cFileName);
    if (!(entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)) DeleteFileW(path);
    else if (entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) RemoveDirectoryW(path);
    else remove_tree(path);
  }
  if (search != INVALID_HANDLE_VALUE) FindClose(search);
  path[length] = L'\0';
  return RemoveDirectoryW(path) || GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES;
}

void os_folder_remove(const char *path) {
  wchar_t wide[PATH_CHARACTERS];
  let_go(path);
  if (!os_widen(path, wide)) return;
  // The saver's children hold their files for a moment after it has ended.
  for (int tries = 0; tries < 10 && !remove_tree(wide); tries++) Sleep(20);
}

// PoCL for Windows links by itself, and what it does without room is not known. So nothing is
// refused on its behalf.
bool os_has_linker(void) { return true; }
bool os_folder_has_match(const char *path, const char *pattern) { return true; }
FolderFitness os_folder_try(const char *path, size_t bytes, size_t file_count) {
  return FOLDER_FIT;
}
