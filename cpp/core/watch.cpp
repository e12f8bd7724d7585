#include "core/watch.hpp"

#include <utility>

namespace gcsi {

Watch::Watch(std::function<void(double)> poll)
    : poll_(std::move(poll)), outer_(std::exchange(current(), this)) {}

Watch::~Watch() { current() = outer_; }

Watch*& Watch::current() {
  thread_local Watch* watch = nullptr;
  return watch;
}

void Watch::check() {
  if (stopped_.load(std::memory_order_relaxed)) throw Abandoned{};
  if (std::this_thread::get_id() != owner_) return;
  const auto now = Clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(100)) return;
  last_poll_ = now;
  try {
    poll_(fraction_.load(std::memory_order_relaxed));
  } catch (...) {
    stopped_ = true;
    throw;
  }
}

}  // namespace gcsi
