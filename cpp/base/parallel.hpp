// Threads, interrupts and the floating-point mode.
//
// Callers cut their work into tasks by the data alone and combine results in task order, so the
// bits never depend on the number of threads.
#pragma once

#include <functional>

#include "base/types.hpp"

namespace adahmm {

struct Threads {
  int count;
  // A default count also yields to OpenMP's own limit, and to calls running on other threads.
  bool is_default;
};

// How many threads a large job would get now.
int usable_threads(Threads threads);
bool has_openmp();

// Runs body(task, thread) for each task, with subnormals flushed to zero. `thread` is below
// threads.count. Jobs of few `cycles` stay on the calling thread. If tasks throw, the exception of
// the earliest is rethrown here.
void parallel_for(Index tasks, double cycles, Threads threads,
                  const std::function<void(Index, int)>& body);

// Long tasks call this often. It throws once the job has been interrupted.
void check_interrupt();

// `poll` throws to interrupt a job. It is called on the job's own thread, ten times a second.
void set_interrupt_poll(void (*poll)());

// Each thread's own scratch space, made on first use.
template <class T>
class PerThread {
 public:
  PerThread(Threads threads, std::function<std::unique_ptr<T>()> make)
      : items_(threads.count), make_(std::move(make)) {}
  T& operator[](int thread) {
    if (!items_[thread]) items_[thread] = make_();
    return *items_[thread];
  }

 private:
  std::vector<std::unique_ptr<T>> items_;
  std::function<std::unique_ptr<T>()> make_;
};

}  // namespace adahmm
