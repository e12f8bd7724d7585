#include "mcmc/archive.hpp"

#include <algorithm>
#include <utility>

namespace gcsi {

Archive::Archive(std::size_t dimensions, std::size_t chains, std::vector<double> initial)
    : dimensions_(dimensions),
      chains_(chains),
      rows_(std::move(initial)),
      initial_rows_(rows_.size() / dimensions),
      stride_(std::clamp<std::size_t>(chains / 8, 1, 4)) {}

void Archive::record(const std::vector<double>& positions) {
  if (++waited_ < stride_) return;
  waited_ = 0;
  rows_.insert(rows_.end(), positions.begin(), positions.end());
  const std::size_t capacity = std::max({std::size_t{4096}, 20 * dimensions_, 8 * chains_});
  if (history().count < capacity) return;
  const std::size_t kept = snapshots() / 2;
  for (std::size_t index = 0; index < kept; ++index) {
    std::copy_n(snapshot(2 * index + 1), positions.size(), snapshot(index));
  }
  rows_.resize((initial_rows_ + kept * chains_) * dimensions_);
  stride_ *= 2;
}

void Archive::forget(std::size_t generations) {
  const std::size_t fewest_rows = std::max<std::size_t>(32, 4 * dimensions_);
  const std::size_t kept = std::max(generations / stride_, fewest_rows / chains_ + 1);
  if (snapshots() < kept) return;
  rows_.erase(rows_.begin(), rows_.begin() + (snapshot(snapshots() - kept) - rows_.data()));
  initial_rows_ = 0;
}

void Archive::copy_chain(std::size_t from, std::size_t to) {
  for (std::size_t index = 0; index < snapshots(); ++index) {
    double* const states = snapshot(index);
    std::copy_n(states + from * dimensions_, dimensions_, states + to * dimensions_);
  }
}

}  // namespace gcsi
