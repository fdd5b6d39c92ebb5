// The only file that starts threads. Its OpenMP keeps to version 2.0, which is what MSVC has.
#include "base/parallel.hpp"

#include <atomic>
#include <chrono>
#include <ctime>
#include <exception>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace adahmm {
namespace {

constexpr auto kPollPeriod = std::chrono::milliseconds(100);
// Waking a sleeping thread takes about a third of this.
constexpr double kCyclesPerThread = 3e5;

// Subnormal numbers are slow, and far below anything that can change a result.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(read()) { write(saved_ | kFlush); }
  ~FlushSubnormals() { write(saved_); }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr std::uint64_t kFlush = 0x8040;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlush = 1 << 24;
  static std::uint64_t read() {
    std::uint64_t mode;
    __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { __asm__ __volatile__("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t kFlush = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif
  std::uint64_t saved_;
};

// Kernels look at the clock every microsecond or so, and a precise one would cost them 3%.
std::chrono::nanoseconds rough_time() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
#else
  return std::chrono::steady_clock::now().time_since_epoch();
#endif
}

struct Abandoned {};

struct Job {
  std::atomic<Index> next_task{0};
  std::atomic<int> helpers_at_work{0};
  // Tasks before a failed one still finish, so that the same error is reported every time.
  std::atomic<Index> failed_task{std::numeric_limits<Index>::max()};
  std::exception_ptr failure;
  std::mutex failure_lock;

  void record_failure(Index task) {
    const std::lock_guard<std::mutex> guard(failure_lock);
    if (task < failed_task) {
      failed_task = task;
      failure = std::current_exception();
    }
  }
};

struct Assignment {
  Job* job = nullptr;
  Index task = 0;
  bool is_caller = false;
};

thread_local Assignment assignment;
// It outlasts a job, because one call may run thousands that are each shorter than the period.
thread_local std::chrono::nanoseconds next_poll{};
void (*interrupt_poll)() = nullptr;
std::atomic<int> busy_threads{0};

void poll_if_due(Job& job) {
  if (interrupt_poll == nullptr || rough_time() < next_poll) return;
  try {
    interrupt_poll();
  } catch (...) {
    job.record_failure(-1);
  }
  next_poll = rough_time() + kPollPeriod;
}

void work(Job& job, Index tasks, int thread, const std::function<void(Index, int)>& body) {
  const FlushSubnormals mode;
  const Assignment outer = std::exchange(assignment, {&job, 0, thread == 0});
  if (thread != 0) ++job.helpers_at_work;
  for (Index task; (task = job.next_task++) < std::min(tasks, job.failed_task.load());) {
    assignment.task = task;
    try {
      check_interrupt();
      body(task, thread);
    } catch (...) {
      job.record_failure(task);
    }
  }
  if (thread != 0) --job.helpers_at_work;
  // Only the caller can see a signal, so it must keep looking while others finish.
  while (thread == 0 && job.helpers_at_work > 0) {
    poll_if_due(job);
    std::this_thread::yield();
  }
  assignment = outer;
}

#ifdef _OPENMP
// Whether Linux marks this process as forked and not yet exec'd (PF_FORKNOEXEC: see proc(5)).
bool began_as_fork() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line);
  // The flags are the seventh field after the program's name, which may hold any character.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}
#endif

// Runs member(thread) on up to `size` threads, of which the caller is number 0.
void run_team(int size, const std::function<void(int)>& member) {
#ifdef _OPENMP
  // If a parent used this runtime, GNU OpenMP would wait for ever on threads that are gone.
  static const bool is_openmp_safe = !began_as_fork();
  if (is_openmp_safe) {
#pragma omp parallel num_threads(size)
    member(omp_get_thread_num());
    return;
  }
#endif
  std::vector<std::thread> helpers;
  helpers.reserve(size - 1);
  try {
    for (int thread = 1; thread < size; ++thread) helpers.emplace_back(std::cref(member), thread);
  } catch (const std::system_error&) {
    // The threads that did start take all the tasks.
  }
  member(0);
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

int usable_threads(Threads threads) {
  if (!threads.is_default) return threads.count;
#ifdef _OPENMP
  threads.count = std::min(threads.count, omp_get_max_threads());
#endif
  return std::max(1, threads.count - busy_threads);
}

void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

void check_interrupt() {
  const Assignment now = assignment;
  if (now.job == nullptr) return;
  if (now.is_caller) poll_if_due(*now.job);
  if (now.job->failed_task < now.task) throw Abandoned{};
}

void parallel_for(Index tasks, double cycles, Threads threads,
                  const std::function<void(Index, int)>& body) {
  if (tasks == 0) return;
  const double worthwhile = std::min(static_cast<double>(tasks), 1 + cycles / kCyclesPerThread);
  const int team = static_cast<int>(std::min<double>(usable_threads(threads), worthwhile));
  Job job;
  busy_threads += team;
  if (team == 1) {
    work(job, tasks, 0, body);
  } else {
    run_team(team, [&](int thread) { work(job, tasks, thread, body); });
  }
  busy_threads -= team;
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace adahmm
