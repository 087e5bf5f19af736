#include "os.h"

#include <dlfcn.h>
#include <signal.h>
#ifdef __linux__
#include <link.h>
#endif

// Those that LLVM takes, less SIGFPE: PoCL needs that one for kernels that divide by zero.
static const int guarded_signals[] = {SIGHUP,  SIGINT,  SIGTERM, SIGQUIT, SIGILL,
                                      SIGTRAP, SIGABRT, SIGBUS,  SIGUSR1, SIGSEGV,
                                      SIGUSR2, SIGPIPE, SIGXCPU, SIGXFSZ, SIGSYS};
enum { GUARDED_COUNT = sizeof guarded_signals / sizeof *guarded_signals };
static struct sigaction noted_actions[GUARDED_COUNT];

typedef struct {
  uintptr_t address;
  // Of the loaded file that holds the address, or NULL.
  const char *path;
} Place;

#ifdef __linux__
static int find_place(struct dl_phdr_info *file, size_t size, void *data) {
  Place *place = data;
  for (size_t i = 0; i < file->dlpi_phnum; i++) {
    uintptr_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;
    if (file->dlpi_phdr[i].p_type == PT_LOAD && place->address - start < file->dlpi_phdr[i].p_memsz)
      place->path = file->dlpi_name;
  }
  return place->path != NULL;
}
#endif

static const char *file_of(void *code) {
  Place place = {(uintptr_t)code, NULL};
#ifdef __linux__
  // dladdr would also search all of Node's and LLVM's symbols, which adds 10 ms to a start.
  dl_iterate_phdr(find_place, &place);
#else
  Dl_info info;
  if (dladdr(code, &info)) place.path = info.dli_fname;
#endif
  return place.path;
}

enum { MOST_COMPILERS = 16 };
// The files that hold a copy of LLVM, whatever their names.
static const char *compilers[MOST_COMPILERS];
static size_t compiler_count;

static bool belongs_to_compiler(const char *file) {
  for (size_t i = 0; i < compiler_count; i++) {
    if (compilers[i] == file) return true;
  }
  return false;
}

// LLVM takes even the signals that ask a process to end with the flags of a crash handler.
static bool is_like_llvm(int signal, const struct sigaction *action) {
  const unsigned flags = SA_NODEFER | SA_RESETHAND | SA_ONSTACK;
  bool asks_to_end = signal == SIGHUP || signal == SIGINT || signal == SIGTERM;
  return asks_to_end && ((unsigned)action->sa_flags & flags) == flags;
}

void os_signals_note(void) {
  for (int i = 0; i < GUARDED_COUNT; i++) sigaction(guarded_signals[i], NULL, &noted_actions[i]);
}

void os_signals_restore(void) {
  struct sigaction actions[GUARDED_COUNT];
  const char *files[GUARDED_COUNT] = {0};
  // LLVM takes the signals that give it away first, so those are read last.
  for (int i = GUARDED_COUNT; i-- > 0;) {
    if (sigaction(guarded_signals[i], NULL, &actions[i]) != 0) actions[i] = noted_actions[i];
    if (actions[i].sa_handler == noted_actions[i].sa_handler) continue;
    files[i] = file_of((void *)actions[i].sa_handler);
    if (files[i] && is_like_llvm(guarded_signals[i], &actions[i]) &&
        !belongs_to_compiler(files[i]) && compiler_count < MOST_COMPILERS) {
      compilers[compiler_count++] = files[i];
    }
  }
  for (int i = 0; i < GUARDED_COUNT; i++) {
    if (belongs_to_compiler(files[i])) sigaction(guarded_signals[i], &noted_actions[i], NULL);
    else noted_actions[i] = actions[i];
  }
}
