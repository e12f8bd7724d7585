// What the methods share: members that each hold a point, propose another, and keep the better.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "core/random.hpp"
#include "core/state.hpp"
#include "optimize/optimizer.hpp"
#include "optimize/selection.hpp"

namespace gcsi {

// Written so that loops over it vectorise.
inline double clip_to_unit(double x) {
  const double positive = x > 0 ? x : 0;
  return positive < 1 ? positive : 1;
}

class Swarm : public Optimizer {
 public:
  std::size_t population() const final { return size_; }
  std::size_t dimensions() const final { return dimensions_; }
  std::span<const double> proposal() const final { return proposal_; }
  std::span<const double> points() const final { return points_; }
  std::span<const double> values() const final { return values_; }

 protected:
  enum class Method : std::uint64_t { kAha, kPso, kSsa };

  // Proposes points scattered over the cube.
  Swarm(Method method, std::size_t population, std::size_t dimensions, std::uint64_t seed);

  // The members whose proposed point beats their own.
  std::span<const std::uint32_t> improvers(const double* proposal_values);
  // Keeps those points, and lists those members.
  std::span<const std::uint32_t> keep_improvements(const double* proposal_values);
  void keep(std::size_t member, double proposal_value);
  void scatter(std::size_t member);

  // So many members have few enough coordinates for their random words to stay in the cache.
  std::size_t members_per_block() const { return 256 / dimensions_ + 1; }

  const double* held(std::size_t member) const { return &points_[member * dimensions_]; }
  double* proposed(std::size_t member) { return &proposal_[member * dimensions_]; }

  template <class Visitor>
  void visit(Visitor& visitor) {
    auto header = header_;
    visitor(header, generation_, random_, points_, proposal_, values_);
  }

  template <class Self>
  static State state_of(const Self& self) {
    StateWriter writer;
    writer(const_cast<Self&>(self));  // One list of fields serves for writing and reading.
    return {std::move(writer.state.words), std::move(writer.state.reals)};
  }

  template <class Self>
  void restore_from(const State& state, Self& self) const {
    const State own = state_of(self);
    if (state.integers.size() != own.integers.size() || state.reals.size() != own.reals.size() ||
        !std::equal(header_.begin(), header_.end(), state.integers.begin())) {
      throw std::invalid_argument("the state is not from this method, version and size of search");
    }
    const SamplerState saved{state.integers, state.reals};
    StateReader{saved}(self);
  }

  std::size_t size_, dimensions_;
  std::size_t generation_ = 0;  // That of the proposal; the starting population is 0.
  std::vector<double> points_, values_, proposal_;
  // Moves are drawn on one thread, so one stream gives one result.
  Random random_;

 private:
  std::array<std::uint64_t, 4> header_;  // A saved state's version, method and sizes.
  Selection improved_;
};

}  // namespace gcsi
