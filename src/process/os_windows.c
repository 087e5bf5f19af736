#include "os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const os_loader_names[] = {"OpenCL.dll", NULL};

bool os_widen(const char *text, wchar_t wide[PATH_CHARACTERS]) {
  ZeroMemory(wide, PATH_CHARACTERS * sizeof *wide);
  return MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, PATH_CHARACTERS - 1) > 0;
}

void *os_library_open(const char *name, char *reason, size_t reason_size) {
  wchar_t wide[PATH_CHARACTERS];
  HMODULE library =
      os_widen(name, wide) ? LoadLibraryExW(wide, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS) : NULL;
  if (!library) snprintf(reason, reason_size, "%s: Windows error %lu", name, GetLastError());
  return library;
}

void *os_library_symbol(void *library, const char *name) {
  return (void *)GetProcAddress(library, name);
}

void os_mutex_init(OsMutex *mutex) { InitializeSRWLock(mutex); }
void os_mutex_destroy(OsMutex *mutex) {}
void os_lock(OsMutex *mutex) { AcquireSRWLockExclusive(mutex); }
void os_unlock(OsMutex *mutex) { ReleaseSRWLockExclusive(mutex); }

bool os_condition_init(OsCondition *condition) {
  InitializeConditionVariable(condition);
  return true;
}

void os_condition_wake_all(OsCondition *condition) { WakeAllConditionVariable(condition); }

static DWORD to_milliseconds(uint64_t microseconds) {
  return microseconds == OS_FOREVER ? INFINITE : (DWORD)((microseconds + 999) / 1000);
}

void os_condition_wait(OsCondition *condition, OsMutex *mutex, uint64_t microseconds) {
  SleepConditionVariableSRW(condition, mutex, to_milliseconds(microseconds), 0);
}

typedef struct {
  void *(*run)(void *);
  void *argument;
} ThreadStart;

static DWORD WINAPI run_thread(void *data) {
  ThreadStart start = *(ThreadStart *)data;
  free(data);
  start.run(start.argument);
  return 0;
}

bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes) {
  // Threads outlive the worker that loaded the addon, so its code must stay mapped.
  HMODULE self;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (LPCWSTR)(const void *)os_loader_names, &self);
  ThreadStart *start = malloc(sizeof *start);
  if (!start) return false;
  *start = (ThreadStart){run, argument};
  HANDLE thread =
      CreateThread(NULL, stack_bytes, run_thread, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread) CloseHandle(thread);
  else free(start);
  return thread != NULL;
}

// A driver's threads get the stack size that node.exe states.
void os_kernel_stacks_begin(void) {}
void os_kernel_stacks_end(void) {}
size_t os_kernel_stack_bytes(void) { return OS_USUAL_STACK_BYTES; }

void os_yield(void) { SwitchToThread(); }
void os_sleep(uint64_t microseconds) { Sleep(to_milliseconds(microseconds)); }

uint64_t os_microseconds(void) {
  LARGE_INTEGER ticks;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return (uint64_t)((double)ticks.QuadPart * 1e6 / (double)frequency.QuadPart);
}

unsigned os_core_count(void) {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwNumberOfProcessors;
}

void os_pages_expect_writes(void *memory, size_t size) {}

void *os_pages_allocate(size_t size) {
  return VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

void *os_aligned_allocate(size_t size, size_t alignment) {
  return _aligned_malloc(size, alignment);
}

void os_aligned_free(void *memory) { _aligned_free(memory); }

void os_pages_free(void *pages, size_t size) { VirtualFree(pages, 0, MEM_RELEASE); }

bool os_set_variable(const char *name, const char *value) {
  wchar_t wide_name[PATH_CHARACTERS];
  wchar_t wide_value[PATH_CHARACTERS];
  return os_widen(name, wide_name) && os_widen(value ? value : "", wide_value) &&
         _wputenv_s(wide_name, wide_value) == 0;
}

char *os_environment(size_t *size) {
  wchar_t *wide = GetEnvironmentStringsW();
  if (!wide) return NULL;
  const wchar_t *end = wide;
  while (*end) end += wcslen(end) + 1;
  int length = (int)(end + 1 - wide);
  *size = (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, length, NULL, 0, NULL, NULL);
  char *list = calloc(*size + 1, 1);
  if (list) WideCharToMultiByte(CP_UTF8, 0, wide, length, list, (int)*size, NULL, NULL);
  FreeEnvironmentStringsW(wide);
  return list;
}

uintptr_t os_process_start(char *arguments, char *environment) {
  // The arguments are paths and numbers, which hold no quotation marks.
  char line[PATH_CHARACTERS] = "";
  for (const char *item = arguments; *item; item += strlen(item) + 1) {
    size_t used = strlen(line);
    snprintf(line + used, sizeof line - used, "\"%s\" ", item);
  }
  const char *end = environment;
  while (*end) end += strlen(end) + 1;
  int length = (int)(end + 1 - environment);
  wchar_t *variables = calloc((size_t)length + 1, sizeof *variables);
  wchar_t wide_line[PATH_CHARACTERS];
  STARTUPINFOW startup = {.cb = sizeof startup};
  PROCESS_INFORMATION started = {0};
  DWORD flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP | CREATE_UNICODE_ENVIRONMENT;
  if (variables && MultiByteToWideChar(CP_UTF8, 0, environment, length, variables, length) &&
      os_widen(line, wide_line) &&
      CreateProcessW(NULL, wide_line, NULL, NULL, FALSE, flags, variables, NULL, &startup,
                     &started)) {
    CloseHandle(started.hThread);
  }
  free(variables);
  return (uintptr_t)started.hProcess;
}

// Node puts its children in a job that ends with it.
void os_process_kill(uintptr_t process) { TerminateProcess((HANDLE)process, 1); }

void os_process_wait(uintptr_t process) {
  WaitForSingleObject((HANDLE)process, INFINITE);
  CloseHandle((HANDLE)process);
}

enum { NAME_BYTES = 64 };

static const char *name_in_process(const char *purpose, char name[NAME_BYTES]) {
  snprintf(name, NAME_BYTES, "opencl-napi-%s-%lu", purpose, GetCurrentProcessId());
  return name;
}

uintptr_t os_process_lock(void) {
  char name[NAME_BYTES];
  HANDLE mutex = CreateMutexA(NULL, FALSE, name_in_process("lock", name));
  if (mutex) WaitForSingleObject(mutex, INFINITE);
  return (uintptr_t)mutex;
}

void os_process_unlock(uintptr_t lock) {
  if (!lock) return;
  ReleaseMutex((HANDLE)lock);
  CloseHandle((HANDLE)lock);
}

bool os_process_claim(void) {
  char name[NAME_BYTES];
  return !CreateMutexA(NULL, FALSE, name_in_process("claim", name)) ||
         GetLastError() != ERROR_ALREADY_EXISTS;
}

bool os_process_is_claimed(void) {
  char name[NAME_BYTES];
  HANDLE mutex = OpenMutexA(SYNCHRONIZE, FALSE, name_in_process("claim", name));
  if (mutex) CloseHandle(mutex);
  return mutex != NULL;
}

// Node's pipes are blocking on Windows.
void os_stdout_block(void) {}

static bool (*exit_handler)(void);
static void run_exit_handler(void) { exit_handler(); }

void os_at_exit(bool (*handler)(void)) {
  exit_handler = handler;
  atexit(run_exit_handler);
}

// Node does not use C signal handlers on Windows.
void os_signals_note(void) {}
void os_signals_restore(void) {}
