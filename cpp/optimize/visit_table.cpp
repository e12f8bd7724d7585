// Sources that improved in the same generation share a level, and the paper gives a tie to the best
// source. Applied to a whole generation at once, that sends every bird to the same one, whereas
// birds that move in turn follow those just before them. So the latest tie is settled among the
// nearest few, counting backwards round the flock. Taking the best of those still favours near
// copies of good sources, and traps the flock sooner than the original; novelty over rank does not.
#include "optimize/visit_table.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <numeric>

#include "core/kernel.hpp"

namespace gcsi {
namespace {

using Stamp = VisitTable::Stamp;

// Fewer neighbours converge more slowly than birds that move in turn; more cost time for nothing.
constexpr std::size_t kLeastNeighbours = 4, kMostNeighbours = 16, kBirdsPerNeighbour = 12;

// Leaves rank to decide between sources of no novelty, as those of the starting flock are.
constexpr double kLeastNovelty = 1e-200;

constexpr std::size_t kBlock = 16;

GCSI_KERNEL Stamp earliest(const Stamp* stamps, std::size_t count) noexcept {
  Stamp least = stamps[0];
  for (std::size_t i = 0; i < count; ++i) least = std::min(least, stamps[i]);
  return least;
}

// How far before each value the greatest of the last `window` lies. Works on whole blocks.
GCSI_KERNEL void find_greatest(const double* values, std::size_t count, std::size_t window,
                               std::int64_t* lags) noexcept {
  for (std::size_t first = 0; first < count; first += kBlock) {
    double most[kBlock] = {};
    std::int64_t best[kBlock] = {};
    for (std::size_t lag = 0; lag < window; ++lag) {
      const double* const earlier = values + first - lag;
#pragma omp simd
      for (std::size_t j = 0; j < kBlock; ++j) {
        best[j] = earlier[j] > most[j] ? static_cast<std::int64_t>(lag) : best[j];
        most[j] = earlier[j] > most[j] ? earlier[j] : most[j];
      }
    }
    std::copy_n(best, kBlock, lags + first);
  }
}

constexpr std::uint64_t bit_of(std::size_t bird) { return std::uint64_t{1} << bird % 64; }

std::size_t first_bird(std::size_t word, std::uint64_t birds) {
  return 64 * word + static_cast<std::size_t>(std::countr_zero(birds));
}

}  // namespace

VisitTable::VisitTable(std::size_t birds)
    : birds_(birds),
      words_((birds + 63) / 64),
      neighbours_(std::clamp(birds / kBirdsPerNeighbour, kLeastNeighbours, kMostNeighbours)),
      improved_(birds),
      visited_(birds * birds),
      strangers_(birds * words_),
      order_(birds),
      aims_(birds),
      fresh_(birds),
      kept_(birds),
      novelty_(birds),
      appeal_(birds),
      circle_(neighbours_ + birds + kBlock),
      lags_(birds + kBlock),
      targets_(birds),
      favourites_(birds + 1),
      parties_(65) {
  std::iota(aims_.begin(), aims_.end(), 0);
  // A bird is always at its own source, which therefore ranks last.
  for (std::size_t bird = 0; bird < birds; ++bird) {
    visited_[bird * birds + bird] = std::numeric_limits<Stamp>::max();
  }
}

std::span<const std::uint32_t> VisitTable::fly(Stamp iteration, std::span<const double> values,
                                               std::span<const std::uint64_t> guided) {
  admit_fresh_sources(iteration, values);
  aim_at_fresh_sources();
  if (const auto fresh = fresh_.members(); fresh.empty()) {
    std::size_t depth = 0;
    for (std::size_t word = 0; word < words_; ++word) {
      depth = std::max(depth, aim_at_older_sources(word, guided[word] & flock(word)));
    }
    drop_exhausted_sources(depth);
  } else if (fresh.size() == 1) {
    aim_at_older_sources(fresh[0] / 64, guided[fresh[0] / 64] & bit_of(fresh[0]));
  }

  std::iota(targets_.begin(), targets_.end(), 0);
  const std::size_t size = birds_, words = words_;
  for (std::size_t word = 0; word < words; ++word) {
    for (std::uint64_t birds = guided[word] & flock(word); birds; birds &= birds - 1) {
      const std::size_t bird = first_bird(word, birds), target = targets_[bird] = aims_[bird];
      visited_[bird * size + target] = iteration;
      strangers_[target * words + word] &= ~bit_of(bird);
    }
  }
  return targets_;
}

void VisitTable::admit_fresh_sources(Stamp iteration, std::span<const double> values) {
  const auto is_fresh = [=, stamps = improved_.data()](std::size_t source) {
    return stamps[source] == iteration - 1;
  };
  const auto fresh = fresh_.choose(0, birds_, is_fresh);
  if (fresh.empty()) return;
  const auto older = kept_.choose(std::span(order_).first(listed_), std::not_fn(is_fresh));
  std::ranges::copy(older, std::ranges::copy(sort_(fresh, values), order_.begin()).out);
  listed_ = fresh.size() + older.size();
  for (std::uint32_t place = 0; place < fresh.size(); ++place) {
    const std::size_t source = order_[place];
    appeal_[source] = (novelty_[source] + kLeastNovelty) / (place + 1);
    std::uint64_t* const strangers = &strangers_[source * words_];
    std::fill_n(strangers, words_ - 1, flock(0));
    strangers[words_ - 1] = flock(words_ - 1);
    strangers[source / 64] &= ~bit_of(source);
  }
}

// Nobody can have visited a source that has just improved, so those outrank all others and the
// usual choice needs no look at the table.
void VisitTable::aim_at_fresh_sources() {
  const auto fresh = fresh_.members();
  const std::size_t count = fresh.size(), window = std::min(neighbours_, count);
  if (count == 0) return std::iota(aims_.begin(), aims_.end(), 0);

  double* const appeals = &circle_[window];
  for (std::size_t i = 0; i < count; ++i) appeals[i] = appeal_[fresh[i]];
  std::copy_n(appeals + count - window, window, circle_.begin());
  find_greatest(appeals, count, window, lags_.data());
  const auto favourite = [&](std::size_t last) {
    const auto lag = static_cast<std::size_t>(lags_[last]);
    return fresh[last >= lag ? last - lag : last + count - lag];
  };

  // The birds after one fresh source, up to and including the next, have the same neighbours.
  for (std::size_t i = 0; i < count; ++i) favourites_[i + 1] = favourite(i);
  favourites_[0] = favourites_[count];
  const Stamp latest = improved_[fresh[0]];
  const std::uint32_t* shared = favourites_.data();
#pragma GCC unroll 4
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    aims_[bird] = *shared;
    shared += improved_[bird] == latest;
  }

  // With so few, the most appealing source is its own bird's neighbour too.
  if (count > 1 && count == window) {
    find_greatest(appeals, count, count - 1, lags_.data());
    for (std::size_t i = 0; i < count; ++i) aims_[fresh[i]] = favourite((i > 0 ? i : count) - 1);
  }
}

// Which sources claim birds, and how many, is random, so neither loop branches on it.
std::size_t VisitTable::aim_at_older_sources(std::size_t word, std::uint64_t birds) {
  const std::uint64_t* const strangers = &strangers_[word];
  const std::size_t words = words_, listed = listed_;
  std::uint64_t left = birds;
  std::size_t depth = 0;
  for (Party* party = parties_.data(); left && depth < listed; ++depth) {
    const std::size_t source = order_[depth];
    const std::uint64_t claimed = left & strangers[source * words];
    *party = {claimed, source};
    party += claimed != 0;
    left ^= claimed;
  }
  std::uint64_t unplaced = birds ^ left;
  for (const Party* party = parties_.data(); unplaced;) {
    const std::uint64_t waiting = party->birds & unplaced;
    aims_[first_bird(word, waiting)] = static_cast<std::uint32_t>(party->source);
    unplaced ^= waiting & (0 - waiting);
    party += (waiting & (waiting - 1)) == 0;
  }
  aim_at_longest_unvisited(word, left);
  return depth;
}

void VisitTable::aim_at_longest_unvisited(std::size_t word, std::uint64_t birds) {
  for (; birds; birds &= birds - 1) {
    const std::size_t bird = first_bird(word, birds);
    const Stamp* const row = &visited_[bird * birds_];
    aims_[bird] =
        static_cast<std::uint32_t>(std::find(row, row + birds_, earliest(row, birds_)) - row);
  }
}

void VisitTable::drop_exhausted_sources(std::size_t depth) {
  const auto exhausted = [&](std::size_t source) {
    const std::span strangers(&strangers_[source * words_], words_);
    return std::reduce(strangers.begin(), strangers.end(), std::uint64_t{0}, std::bit_or()) == 0;
  };
  std::uint32_t *const first = order_.data(), *const unseen = first + depth;
  std::uint32_t* const gap = std::remove_if(first, unseen, exhausted);
  if (gap < unseen)
    listed_ = static_cast<std::size_t>(std::copy(unseen, first + listed_, gap) - first);
}

}  // namespace gcsi
