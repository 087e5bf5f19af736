#include "os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MILLION = 1000000 };

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
const char *const os_loader_names[] = {"libOpenCL.1.dylib",
                                       "/System/Library/Frameworks/OpenCL.framework/OpenCL", NULL};
#define CONDITION_CLOCK CLOCK_REALTIME
#else
const char *const os_loader_names[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};
#define CONDITION_CLOCK CLOCK_MONOTONIC
#endif

void *os_library_open(const char *name, char *reason, size_t reason_size) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (!library) snprintf(reason, reason_size, "%s", dlerror());
  return library;
}

void *os_library_symbol(void *library, const char *name) { return dlsym(library, name); }

void os_mutex_init(OsMutex *mutex) { *mutex = (OsMutex)OS_MUTEX_INIT; }
void os_mutex_destroy(OsMutex *mutex) { pthread_mutex_destroy(mutex); }

// Most locks are held for less time than it takes to fall asleep.
void os_lock(OsMutex *mutex) {
  enum { TRIES = 100 };
  for (int i = 0; i < TRIES; i++) {
    if (pthread_mutex_trylock(mutex) == 0) return;
  }
  pthread_mutex_lock(mutex);
}

void os_unlock(OsMutex *mutex) { pthread_mutex_unlock(mutex); }

bool os_condition_init(OsCondition *condition) {
  pthread_condattr_t attributes;
  if (pthread_condattr_init(&attributes) != 0) return false;
#ifndef __APPLE__
  pthread_condattr_setclock(&attributes, CONDITION_CLOCK);
#endif
  int error = pthread_cond_init(condition, &attributes);
  pthread_condattr_destroy(&attributes);
  return error == 0;
}

void os_condition_wake_all(OsCondition *condition) { pthread_cond_broadcast(condition); }

static uint64_t microseconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * MILLION + (uint64_t)now.tv_nsec / 1000;
}

static struct timespec to_timespec(uint64_t microseconds) {
  return (struct timespec){(time_t)(microseconds / MILLION), (long)(microseconds % MILLION) * 1000};
}

void os_condition_wait(OsCondition *condition, OsMutex *mutex, uint64_t microseconds) {
  if (microseconds == OS_FOREVER) {
    pthread_cond_wait(condition, mutex);
    return;
  }
  struct timespec deadline = to_timespec(microseconds_of(CONDITION_CLOCK) + microseconds);
  pthread_cond_timedwait(condition, mutex, &deadline);
}

bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_t thread;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int error = pthread_create(&thread, &attributes, run, argument);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

void os_yield(void) { sched_yield(); }

void os_sleep(uint64_t microseconds) {
  struct timespec duration = to_timespec(microseconds);
  nanosleep(&duration, NULL);
}

uint64_t os_microseconds(void) { return microseconds_of(CLOCK_MONOTONIC); }

unsigned os_core_count(void) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (unsigned)CPU_COUNT(&allowed);
#endif
  long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? (unsigned)count : 1;
}

// A fault for each small page costs several times the copy that fills it.
void os_pages_expect_writes(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
  enum { HUGE_PAGE_BYTES = 2 << 20 };
  size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES;
  if (size < skipped + HUGE_PAGE_BYTES) return;
  size_t length = (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
  (void)madvise((char *)memory + skipped, length, MADV_HUGEPAGE);
#endif
}

void *os_pages_allocate(size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return NULL;
  os_pages_expect_writes(pages, size);
  return pages;
}

void *os_aligned_allocate(size_t size, size_t alignment) {
  void *memory = NULL;
  return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

void os_aligned_free(void *memory) { free(memory); }

void os_pages_free(void *pages, size_t size) { munmap(pages, size); }

bool os_set_variable(const char *name, const char *value) {
  return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

char *os_environment(size_t *size) {
  char *list = NULL;
  FILE *stream = open_memstream(&list, size);
  if (!stream) return NULL;
  for (char **variable = environ; variable && *variable; variable++) {
    if (**variable) fwrite(*variable, 1, strlen(*variable) + 1, stream);
  }
  fputc('\0', stream);
  if (fclose(stream) == 0) return list;
  free(list);
  return NULL;
}

static char **split_list(char *list) {
  size_t count = 0;
  for (const char *item = list; *item; item += strlen(item) + 1) count++;
  char **items = calloc(count + 1, sizeof *items);
  for (size_t i = 0; items && i < count; i++, list += strlen(list) + 1) items[i] = list;
  return items;
}

static pid_t spawn(char **arguments, char **environment, posix_spawn_file_actions_t *actions) {
  posix_spawnattr_t attributes;
  if (posix_spawnattr_init(&attributes) != 0) return 0;
  sigset_t none;
  sigemptyset(&none);
  int error = posix_spawnattr_setsigmask(&attributes, &none);
  error |= posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  for (int file = 0; file < 3; file++) {
    error |= posix_spawn_file_actions_addopen(actions, file, "/dev/null", O_RDWR, 0);
  }
  pid_t process = 0;
  if (!error)
    error = posix_spawn(&process, *arguments, actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  return error ? 0 : process;
}

uintptr_t os_process_start(char *arguments, char *environment) {
  char **argument_items = split_list(arguments);
  char **environment_items = split_list(environment);
  posix_spawn_file_actions_t actions;
  pid_t process = 0;
  if (argument_items && *argument_items && environment_items &&
      posix_spawn_file_actions_init(&actions) == 0) {
    process = spawn(argument_items, environment_items, &actions);
    posix_spawn_file_actions_destroy(&actions);
  }
  free(argument_items);
  free(environment_items);
  return (uintptr_t)process;
}

void os_process_kill(uintptr_t process) { kill(-(pid_t)process, SIGKILL); }

void os_process_wait(uintptr_t process) {
  while (waitpid((pid_t)process, NULL, 0) < 0 && errno == EINTR) continue;
}

// Copies of the addon share no variable, but can all lock a folder that is the process's own.
static int lock_folder(const char *path, int how) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int error = folder < 0 ? errno : EINTR;
  while (error == EINTR) error = flock(folder, how) == 0 ? 0 : errno;
  if (!error) return folder;
  if (folder >= 0) close(folder);
  errno = error;
  return -1;
}

uintptr_t os_process_lock(void) { return (uintptr_t)lock_folder("/proc/self", LOCK_EX) + 1; }

void os_process_unlock(uintptr_t lock) {
  if (!lock) return;
  // A child that is being started has a copy of the folder, so closing it is not enough.
  flock((int)(lock - 1), LOCK_UN);
  close((int)(lock - 1));
}

static const char CLAIM[] = "/proc/self/task";

bool os_process_is_claimed(void) { return os_folder_is_held(CLAIM); }

bool os_process_claim(void) {
  if (os_process_is_claimed()) return false;
  os_folder_hold(CLAIM);
  return true;
}

void os_stdout_block(void) {
  int flags = fcntl(STDOUT_FILENO, F_GETFL);
  if (flags >= 0 && flags & O_NONBLOCK) (void)fcntl(STDOUT_FILENO, F_SETFL, flags & ~O_NONBLOCK);
}

static bool (*_Atomic exit_handler)(void);

// For an exit that goes on either way, since only glibc's on_exit tells a handler the code.
static void run_plain_exit_handler(void) { atomic_load (&exit_handler)(); }

#ifdef __GLIBC__
static void run_exit_handler(int code, void *unused) {
  if (atomic_load(&exit_handler)()) return;
  // Node leaves raw terminal mode in one of the handlers that are about to be skipped.
  int (*reset_terminal)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "uv_tty_reset_mode");
  if (reset_terminal) reset_terminal();
  fflush(stdout);
  _exit(code);
}
#endif

void os_at_exit(bool (*handler)(void)) {
  atomic_store(&exit_handler, handler);
#ifdef __GLIBC__
  on_exit(run_exit_handler, NULL);
  // Bun ends in that way.
  at_quick_exit(run_plain_exit_handler);
#else
  atexit(run_plain_exit_handler);
#endif
}
