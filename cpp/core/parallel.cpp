#include "core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>
#include <utility>

#include "core/watch.hpp"

namespace gcsi {
namespace {

// Only the calling thread can notice Ctrl-C, so it keeps looking while the others finish.
void watch_until_idle(const std::atomic<int>& busy) {
  constexpr int kSpinsBeforeSleep = 20000;
  for (int spins = 0; busy.load() > 0; ++spins) {
    check_interrupt();
    if (spins < kSpinsBeforeSleep) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
}

}  // namespace

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& task) {
  if (threads <= 1 || count <= 1 || omp_in_parallel()) {
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) check_interrupt();
      task(index);
    }
    return;
  }
  Watch* const watch = Watch::current();
  std::atomic<std::size_t> next = 0;
  std::atomic<int> busy = 0;
  std::exception_ptr failure;
  const auto guarded = [&](auto work) {
    try {
      work();
    } catch (const Abandoned&) {
      next = count;
    } catch (...) {
      next = count;
#pragma omp critical(gcsi_failure)
      if (!failure) failure = std::current_exception();
    }
  };
  const int team = static_cast<int>(std::min(count, static_cast<std::size_t>(threads)));
#pragma omp parallel num_threads(team)
  {
    Watch* const previous = std::exchange(Watch::current(), watch);
    ++busy;
    guarded([&] {
      for (std::size_t index = next++; index < count; index = next++) {
        task(index);
        check_interrupt();
      }
    });
    --busy;
    if (omp_get_thread_num() == 0) guarded([&] { watch_until_idle(busy); });
    Watch::current() = previous;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gcsi
