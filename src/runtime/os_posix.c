#include "os.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <node_api.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { THREAD_STACK_BYTES = 16 << 20, MILLION = 1000000 };

#ifdef __APPLE__
const char *const os_loader_names[] = {"libOpenCL.1.dylib",
                                       "/System/Library/Frameworks/OpenCL.framework/OpenCL", NULL};
#define CONDITION_CLOCK CLOCK_REALTIME
#else
const char *const os_loader_names[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};
#define CONDITION_CLOCK CLOCK_MONOTONIC
#endif

void *os_library_open(const char *name, char *reason, size_t reason_size) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) snprintf(reason, reason_size, "%s", dlerror());
  return library;
}

void *os_library_symbol(void *library, const char *name) { return dlsym(library, name); }

void os_mutex_init(OsMutex *mutex) { *mutex = (OsMutex)OS_MUTEX_INIT; }
void os_mutex_destroy(OsMutex *mutex) { pthread_mutex_destroy(mutex); }
void os_lock(OsMutex *mutex) { pthread_mutex_lock(mutex); }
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

bool os_thread_start(void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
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

void *os_pages_allocate(size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
  // Only a hint. A fault for each small page costs several times the copy that fills it.
  (void)madvise(pages, size, MADV_HUGEPAGE);
#endif
  return pages;
}

void os_pages_free(void *pages, size_t size) { munmap(pages, size); }

bool os_set_variable(const char *name, const char *value) {
  return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

// The kernel drops the lock however the process ends, and it works across PID namespaces.
static int lock_folder(const char *path) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
  if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) == 0) return folder;
  close(folder);
  return -1;
}

bool os_folder_hold(const char *path) { return lock_folder(path) >= 0; }

bool os_folder_is_held(const char *path) {
  int folder = lock_folder(path);
  if (folder >= 0) close(folder);
  return folder < 0;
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

static bool (*_Atomic exit_handler)(void);

#ifdef __GLIBC__
static void run_exit_handler(int code, void *unused) {
  if (atomic_load(&exit_handler)()) return;
  // Node leaves raw terminal mode in one of the handlers that are about to be skipped.
  int (*reset_terminal)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "uv_tty_reset_mode");
  if (reset_terminal) reset_terminal();
  fflush(stdout);
  _exit(code);
}
#else
// Only glibc tells a handler the exit code, so elsewhere the exit goes on either way.
static void run_exit_handler(void) { atomic_load (&exit_handler)(); }
#endif

void os_at_exit(bool (*handler)(void)) {
  atomic_store(&exit_handler, handler);
#ifdef __GLIBC__
  on_exit(run_exit_handler, NULL);
#else
  atexit(run_exit_handler);
#endif
}

// Those that LLVM takes, less SIGFPE: PoCL needs that one for kernels that divide by zero.
static const int guarded_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,
                                      SIGABRT, SIGBUS,  SIGUSR1, SIGSEGV, SIGUSR2,
                                      SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};
enum { GUARDED_COUNT = sizeof guarded_signals / sizeof *guarded_signals };
static struct sigaction noted_actions[GUARDED_COUNT];

static bool belongs_to_driver(const struct sigaction *action) {
  Dl_info handler;
  Dl_info node;
  if (!dladdr((void *)action->sa_handler, &handler)) return false;
  if (dladdr((void *)napi_get_version, &node) && handler.dli_fbase == node.dli_fbase) return false;
  return !strstr(handler.dli_fname, ".node") && !strstr(handler.dli_fname, "libuv");
}

void os_signals_note(void) {
  for (int i = 0; i < GUARDED_COUNT; i++) sigaction(guarded_signals[i], NULL, &noted_actions[i]);
}

void os_signals_restore(void) {
  for (int i = 0; i < GUARDED_COUNT; i++) {
    struct sigaction current;
    if (sigaction(guarded_signals[i], NULL, &current) != 0) continue;
    if (current.sa_handler == noted_actions[i].sa_handler) continue;
    if (belongs_to_driver(&current)) sigaction(guarded_signals[i], &noted_actions[i], NULL);
    else noted_actions[i] = current;
  }
}
