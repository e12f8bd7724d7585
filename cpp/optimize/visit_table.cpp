// Sources that improved in the same generation share a level, and the paper gives a tie to the best
// source. Applied to a whole generation at once, that sends every bird to the same one, whereas
// birds that move in turn follow those just before them. So a tie goes to the best of the nearest
// few, counting backwards round the flock.
#include "optimize/visit_table.hpp"

#include <algorithm>
#include <limits>

#include "core/kernel.hpp"

namespace gcsi {
namespace {

using Stamp = VisitTable::Stamp;

// Fewer neighbours converge more slowly than birds that move in turn; more cost time for nothing.
constexpr std::size_t kLeastNeighbours = 4, kMostNeighbours = 16, kBirdsPerNeighbour = 12;

GCSI_KERNEL Stamp rank_sources(const Stamp* visited, const Stamp* improved, std::size_t count,
                               Stamp* levels) noexcept {
  Stamp highest = std::numeric_limits<Stamp>::min();
  for (std::size_t j = 0; j < count; ++j) {
    const Stamp level = visited[j] > improved[j] ? -visited[j] : improved[j];
    levels[j] = level;
    highest = std::max(highest, level);
  }
  return highest;
}

}  // namespace

VisitTable::VisitTable(std::size_t birds)
    : birds_(birds),
      neighbours_(std::clamp(birds / kBirdsPerNeighbour, kLeastNeighbours, kMostNeighbours)),
      improved_(birds),
      visited_(birds * birds),
      fresh_target_(birds),
      fresh_(birds),
      levels_(birds) {
  // A bird is always at its own source, which therefore ranks last.
  for (std::size_t bird = 0; bird < birds; ++bird) {
    visited_[bird * birds + bird] = std::numeric_limits<Stamp>::max();
  }
}

// Nobody can have visited a source that has just improved, so those outrank all others and the
// usual choice needs no look at the table.
void VisitTable::begin(Stamp generation, std::span<const double> values) {
  generation_ = generation;
  std::size_t count = 0;
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    fresh_target_[bird] = bird;
    fresh_[count] = bird;
    count += improved_[bird] == generation - 1;
  }
  // The birds after one fresh source, up to and including the next, have the same neighbours.
  for (std::size_t nearest = 0; nearest < count; ++nearest) {
    const std::size_t next = fresh_[nearest + 1 < count ? nearest + 1 : 0];
    const auto best_of = [&](std::size_t neighbours) {
      std::size_t best = fresh_[nearest], place = nearest;
      double least = values[best];
      for (std::size_t seen = 1; seen < neighbours; ++seen) {
        place = (place > 0 ? place : count) - 1;
        const std::size_t source = fresh_[place];
        best = values[source] < least ? source : best;
        least = std::min(least, values[source]);
      }
      return best;
    };
    const std::size_t best = best_of(std::min(neighbours_, count));
    for (std::size_t bird = fresh_[nearest];;) {
      bird = bird + 1 < birds_ ? bird + 1 : 0;
      fresh_target_[bird] = best;
      if (bird == next) break;
    }
    if (best == next) fresh_target_[next] = best_of(count - 1);
  }
}

std::size_t VisitTable::visit(std::size_t bird, std::span<const double> values) {
  const std::size_t fresh = fresh_target_[bird];
  const std::size_t target = fresh != bird ? fresh : search_row(bird, values);
  visited_[bird * birds_ + target] = generation_;
  return target;
}

std::size_t VisitTable::search_row(std::size_t bird, std::span<const double> values) {
  const Stamp highest =
      rank_sources(&visited_[bird * birds_], improved_.data(), birds_, levels_.data());
  // A bird makes one visit in a generation, so visited sources never tie.
  const std::size_t ties = highest < 0 ? 1 : neighbours_;
  std::size_t best = bird, seen = 0;
  const auto look_back = [&](std::size_t from, std::size_t to) {
    const auto end = levels_.rend() - static_cast<std::ptrdiff_t>(to);
    auto place = levels_.rend() - static_cast<std::ptrdiff_t>(from);
    for (; seen < ties && (place = std::find(place, end, highest)) != end; ++place, ++seen) {
      const auto source = static_cast<std::size_t>(levels_.rend() - place - 1);
      if (seen == 0 || values[source] < values[best]) best = source;
    }
  };
  look_back(bird, 0);
  look_back(birds_, bird + 1);
  return best;
}

void VisitTable::save(std::vector<std::uint64_t>& words) const {
  words.insert(words.end(), improved_.begin(), improved_.end());
  words.insert(words.end(), visited_.begin(), visited_.end());
}

void VisitTable::restore(const std::uint64_t* words) {
  for (auto* stamps : {&improved_, &visited_}) {
    for (Stamp& stamp : *stamps) stamp = static_cast<Stamp>(*words++);
  }
}

}  // namespace gcsi
