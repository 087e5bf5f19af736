// Everything that differs between operating systems.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
typedef SRWLOCK OsMutex;
typedef CONDITION_VARIABLE OsCondition;
#define OS_MUTEX_INIT SRWLOCK_INIT
enum { PATH_CHARACTERS = 1024 };
// Leaves a second NUL after the text, as SHFileOperation wants.
bool os_widen(const char *text, wchar_t wide[PATH_CHARACTERS]);
#else
#include <pthread.h>
typedef pthread_mutex_t OsMutex;
typedef pthread_cond_t OsCondition;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#endif

#define OS_FOREVER UINT64_MAX

// The ICD loader's usual names, best first, ending in NULL.
extern const char *const os_loader_names[];
// On failure, gives NULL and writes the system's reason.
void *os_library_open(const char *name, char *reason, size_t reason_size);
void *os_library_symbol(void *library, const char *name);

void os_mutex_init(OsMutex *mutex);
void os_mutex_destroy(OsMutex *mutex);
void os_lock(OsMutex *mutex);
void os_unlock(OsMutex *mutex);
bool os_condition_init(OsCondition *condition);
void os_condition_wake_all(OsCondition *condition);
void os_condition_wait(OsCondition *condition, OsMutex *mutex, uint64_t microseconds);

// Deep enough for a compiler.
enum { OS_USUAL_STACK_BYTES = 16 << 20 };

// Starts a detached thread.
bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes);
// Threads that a driver starts between these two get stacks of `os_kernel_stack_bytes`, which cost
// only addresses until they are used. Pairs may overlap.
void os_kernel_stacks_begin(void);
void os_kernel_stacks_end(void);
size_t os_kernel_stack_bytes(void);
void os_yield(void);
void os_sleep(uint64_t microseconds);
uint64_t os_microseconds(void);
unsigned os_core_count(void);

// Memory that starts on a page, and is quick to touch for the first time. NULL if there is none.
void *os_pages_allocate(size_t size);
// A hint that all of some new memory will be written.
void os_pages_expect_writes(void *memory, size_t size);
void os_pages_free(void *pages, size_t size);
// As `malloc` and `free`, at a multiple of a power of two.
void *os_aligned_allocate(size_t size, size_t alignment);
void os_aligned_free(void *memory);

// Sets a variable for the whole process; a NULL value removes it.
bool os_set_variable(const char *name, const char *value);

// The process's variables as NAME=value texts, each ended by a NUL, and then one more NUL. The
// caller frees them.
char *os_environment(size_t *size);

// Starts a program in a process group of its own, with no input or output. Both lists are laid out
// as `os_environment`'s. Gives 0 on failure.
uintptr_t os_process_start(char *arguments, char *environment);
void os_process_wait(uintptr_t process);
// With all that it has started.
void os_process_kill(uintptr_t process);

// A lock that all copies of the addon in this process share. 0 if the system has none.
uintptr_t os_process_lock(void);
void os_process_unlock(uintptr_t lock);
// True for the first copy of the addon that asks.
bool os_process_claim(void);
bool os_process_is_claimed(void);

void os_stdout_block(void);
// Whether there is an `ld` where Clang looks for one.
bool os_has_linker(void);

bool os_file_exists(const char *path);
FILE *os_file_create(const char *path);
bool os_file_rename(const char *from, const char *to);
void os_file_remove(const char *path);

// Makes a folder that only this user can enter. False if it exists already, or cannot be made.
bool os_folder_make(const char *path);
bool os_folder_is_own(const char *path);
// A missing folder is empty.
bool os_folder_is_empty(const char *path);
// Marks a folder as in use until the process ends. Any number of processes may.
void os_folder_hold(const char *path);
bool os_folder_is_held(const char *path);
// Writes a path to the folder that is the same in each run of a program, where the system has one.
// There is one such path, for the last folder given. The caller keeps these calls from overlapping.
bool os_folder_alias(const char *path, char *alias, size_t size);
bool os_folder_allows_code(const char *path);
void os_folder_remove(const char *path);
// `pattern` is relative, and may have asterisks.
bool os_folder_has_match(const char *path, const char *pattern);

typedef enum { FOLDER_FIT, FOLDER_FULL, FOLDER_NO_DESCRIPTORS, FOLDER_UNWRITABLE } FolderFitness;
// Whether so many files, with so many bytes in all, can be open there. A missing folder is made.
FolderFitness os_folder_try(const char *path, size_t bytes, size_t file_count);

// Runs `handler` at exit, before all handlers registered so far. If it returns false the process
// ends at once, with the same exit code, and the others do not run.
void os_at_exit(bool (*handler)(void));

// Notes the process's signal handlers. `os_signals_restore` then undoes what LLVM changed, and
// notes what anyone else changed. The caller keeps these calls from overlapping.
void os_signals_note(void);
void os_signals_restore(void);
