#include "optimize/aha.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gcsi {
namespace {

// A saved state's integers are its version, the two sizes and the generation, then each bird's
// stream, then the visit table. Its reals are the points, the proposal and the values.
constexpr std::uint64_t kStateVersion = 1;
constexpr std::size_t kHeaderWords = 4, kStreamWords = std::tuple_size_v<Random::State>;

}  // namespace

Aha::Aha(std::size_t population, std::size_t dimensions, std::uint64_t seed)
    : birds_(population),
      dimensions_(dimensions),
      values_(population, kInfinity),
      proposal_(population * dimensions),
      visits_(population),
      moves_(population),
      guided_(population),
      axial_(population),
      diagonal_(population),
      omnidirectional_(population),
      outside_(population * dimensions) {
  if (population < 2 || dimensions < 1) {
    throw std::invalid_argument("AHA needs at least two birds and one dimension");
  }
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    streams_.emplace_back(seed, bird);
    scatter(bird);
  }
  points_ = proposal_;
}

void Aha::tell(const double* proposal_values) {
  const std::size_t migrating = migrant();
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    const double value = std::isfinite(proposal_values[bird]) ? proposal_values[bird] : kInfinity;
    if (value < values_[bird] || bird == migrating) {
      values_[bird] = value;
      std::copy_n(&proposal_[bird * dimensions_], dimensions_, &points_[bird * dimensions_]);
      visits_.mark_improved(bird, generation_);
    }
  }
  ++generation_;
  propose();
}

std::size_t Aha::migrant() const {
  if (generation_ == 0 || static_cast<std::size_t>(generation_) % (2 * birds_) != 0) return birds_;
  return static_cast<std::size_t>(std::ranges::max_element(values_) - values_.begin());
}

// A bird's choices are random, so a branch on any of them would often be mispredicted. The birds
// are instead sorted by their choices, and each kind of move has a loop of its own.
void Aha::propose() {
  const std::size_t migrating = migrant();
  for (Selection* selection : {&guided_, &axial_, &diagonal_, &omnidirectional_, &outside_}) {
    selection->clear();
  }
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    if (bird == migrating) {
      scatter(bird);
      continue;
    }
    const std::size_t choice = streams_[bird].below(6), flight = choice / 2;
    guided_.add_if(choice % 2, bird);
    axial_.add_if(flight == 0, bird);
    diagonal_.add_if(flight == 1, bird);
    omnidirectional_.add_if(flight == 2, bird);
    moves_[bird] = {bird, 0, streams_[bird].normal()};
  }

  visits_.begin(generation_, values_);
  for (const std::size_t bird : guided_.members()) {
    moves_[bird].start = visits_.visit(bird, values_);
    moves_[bird].pull = 1;
  }

  for (const std::size_t bird : axial_.members()) {
    const std::size_t chosen = streams_[bird].below(dimensions_);
    std::copy_n(&points_[moves_[bird].start * dimensions_], dimensions_,
                &proposal_[bird * dimensions_]);
    fly(bird, chosen, chosen + 1, [](std::size_t) { return true; });
  }
  for (const std::size_t bird : diagonal_.members()) {
    // Knuth's selection sampling, of 2 to d - 1 axes where there are that many.
    Random random = streams_[bird];
    std::size_t wanted = dimensions_ < 3 ? dimensions_ : 2 + random.below(dimensions_ - 2);
    fly(bird, 0, dimensions_, [&](std::size_t axis) {
      const bool chosen = ((random.bits() >> 32) * (dimensions_ - axis) >> 32) < wanted;
      wanted -= chosen;
      return chosen;
    });
    streams_[bird] = random;
  }
  for (const std::size_t bird : omnidirectional_.members()) {
    fly(bird, 0, dimensions_, [](std::size_t) { return true; });
  }

  for (const std::size_t index : outside_.members()) {
    proposal_[index] = streams_[index / dimensions_].uniform();
  }
}

void Aha::scatter(std::size_t bird) {
  std::generate_n(&proposal_[bird * dimensions_], dimensions_,
                  [&] { return streams_[bird].uniform(); });
}

template <class Chosen>
void Aha::fly(std::size_t bird, std::size_t first_axis, std::size_t end_axis, Chosen chosen) {
  const Move move = moves_[bird];
  const std::size_t offset = bird * dimensions_;
  const double *const own = &points_[offset], *const start = &points_[move.start * dimensions_];
  double* const candidate = &proposal_[offset];
  const double steps[] = {0, move.step};
  for (std::size_t axis = first_axis; axis < end_axis; ++axis) {
    const double x = start[axis] + steps[chosen(axis)] * (own[axis] - move.pull * start[axis]);
    candidate[axis] = x;
    outside_.add_if((x < 0) | (x > 1), offset + axis);
  }
}

Optimizer::State Aha::save() const {
  State state{{kStateVersion, birds_, dimensions_, static_cast<std::uint64_t>(generation_)}, {}};
  for (const Random& stream : streams_) {
    state.integers.insert(state.integers.end(), stream.state().begin(), stream.state().end());
  }
  visits_.save(state.integers);
  for (const auto* reals : {&points_, &proposal_, &values_}) {
    state.reals.insert(state.reals.end(), reals->begin(), reals->end());
  }
  return state;
}

void Aha::restore(const State& state) {
  const std::uint64_t* words = state.integers.data();
  if (state.integers.size() != kHeaderWords + birds_ * (kStreamWords + 1 + birds_) ||
      state.reals.size() != 2 * points_.size() + birds_ || words[0] != kStateVersion ||
      words[1] != birds_ || words[2] != dimensions_) {
    throw std::invalid_argument("the state is not from this version and size of AHA");
  }
  generation_ = static_cast<VisitTable::Stamp>(words[3]);
  words += kHeaderWords;
  for (Random& stream : streams_) {
    stream = Random({words[0], words[1], words[2], words[3]});
    words += kStreamWords;
  }
  visits_.restore(words);
  const double* saved = state.reals.data();
  for (auto* reals : {&points_, &proposal_, &values_}) {
    for (double& real : *reals) real = *saved++;
  }
}

}  // namespace gcsi
