#include "threads.h"

#include "waker.h"

enum { LONGEST_IDLE_MICROSECONDS = 1000000 };

static OsMutex lock = OS_MUTEX_INIT;
static Link waiting = {&waiting, &waiting};
static size_t waiting_count;
static size_t idle_count;
static size_t thread_count;
static Waker *waker;

// With the lock held. NULL once the thread has been idle for long.
static Work *wait_for_work(void) {
  uint64_t end = os_microseconds() + LONGEST_IDLE_MICROSECONDS;
  while (list_is_empty(&waiting)) {
    uint64_t now = os_microseconds();
    if (now >= end) return NULL;
    unsigned seen = waker_count(waker);
    os_unlock(&lock);
    waker_wait(waker, seen, end - now);
    os_lock(&lock);
  }
  Work *work = CONTAINER_OF(waiting.next, Work, link);
  list_remove(&work->link);
  waiting_count--;
  return work;
}

static void *serve(void *unused) {
  os_lock(&lock);
  for (Work *work; (work = wait_for_work()); idle_count++) {
    idle_count--;
    void (*run)(Work *) = work->run;
    os_unlock(&lock);
    run(work);
    os_lock(&lock);
  }
  idle_count--;
  thread_count--;
  os_unlock(&lock);
  return NULL;
}

bool threads_run(Work *work, void (*run)(Work *work)) {
  os_lock(&lock);
  if (!waker) waker = waker_create();
  if (waker && waiting_count >= idle_count && os_thread_start(serve, NULL, OS_USUAL_STACK_BYTES)) {
    idle_count++;
    thread_count++;
  }
  bool taken = thread_count > 0;
  if (taken) {
    work->run = run;
    list_append(&waiting, &work->link);
    waiting_count++;
    waker_nudge(waker);
  }
  os_unlock(&lock);
  return taken;
}
