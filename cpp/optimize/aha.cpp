#include "optimize/aha.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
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
      axes_(dimensions) {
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

void Aha::propose() {
  visits_.begin(generation_, values_);
  const std::size_t migrating = migrant();
  for (std::size_t bird = 0; bird < birds_; ++bird) {
    bird == migrating ? scatter(bird) : forage(bird);
  }
}

void Aha::scatter(std::size_t bird) {
  std::generate_n(&proposal_[bird * dimensions_], dimensions_,
                  [&] { return streams_[bird].uniform(); });
}

// Guided foraging starts from the target and steps along the line to the bird. Territorial
// foraging starts from the bird and steps along the line to the origin.
void Aha::forage(std::size_t bird) {
  Random random = streams_[bird];
  const bool guided = random.uniform() < 0.5;
  const double step = random.normal();
  const double* const own = &points_[bird * dimensions_];
  const double* const start = guided ? &points_[visits_.visit(bird, values_) * dimensions_] : own;
  double* const candidate = &proposal_[bird * dimensions_];
  std::copy_n(start, dimensions_, candidate);

  // Axes that leave the cube are collected in place, since a branch here is unpredictable.
  const double pull = guided;
  const std::size_t count = choose_flight(random);
  std::size_t outside = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axes_[i];
    const double x = start[axis] + step * (own[axis] - pull * start[axis]);
    candidate[axis] = x;
    axes_[outside] = axis;
    outside += (x < 0) | (x > 1);
  }
  for (std::size_t i = 0; i < outside; ++i) candidate[axes_[i]] = random.uniform();
  streams_[bird] = random;
}

// Puts the axes of an axial, diagonal or omnidirectional flight first, and returns their number.
std::size_t Aha::choose_flight(Random& random) {
  enum Flight : std::size_t { kAxial, kDiagonal, kOmnidirectional, kFlights };
  const std::size_t flight = random.below(kFlights);
  if (flight == kAxial) {
    axes_[0] = random.below(dimensions_);
    return 1;
  }
  std::iota(axes_.begin(), axes_.end(), 0);
  if (flight == kOmnidirectional || dimensions_ < 3) return dimensions_;
  const std::size_t count = 2 + random.below(dimensions_ - 2);
  for (std::size_t i = 0; i < count; ++i) {
    std::swap(axes_[i], axes_[i + random.below(dimensions_ - i)]);
  }
  return count;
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
