// What the methods share: members that each hold a point, propose another, and keep the better.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "core/random.hpp"
#include "core/state.hpp"
#include "optimize/draws.hpp"
#include "optimize/optimizer.hpp"
#include "optimize/selection.hpp"

namespace gcsi {

class Swarm : public Optimizer {
 public:
  std::size_t population() const final { return size_; }
  std::size_t dimensions() const final { return dimensions_; }
  std::size_t iteration() const final { return iteration_; }
  ConstMatrix proposal() const final { return as_matrix(proposal_); }
  std::vector<double> points() const final;
  std::span<const double> values() const final { return values_; }

 protected:
  enum class Method : std::uint64_t { kAha, kPso, kSsa };

  // Proposes points scattered over the cube.
  Swarm(Method method, std::size_t population, std::size_t dimensions, std::uint64_t seed);

  // The members whose proposed point beats their own.
  std::span<const std::uint32_t> improvers(const double* proposal_values);
  // Keeps those points, and lists those members.
  std::span<const std::uint32_t> keep_improvements(const double* proposal_values);
  void keep(std::span<const std::uint32_t> members, const double* proposal_values);
  void scatter(std::size_t member);

  PointRows<const Chunk> held() const { return {points_.data(), chunks_}; }
  PointRows<Chunk> proposed() { return {proposal_.data(), chunks_}; }

  template <class Visitor>
  void visit(Visitor& visitor) {
    auto header = header_;
    visitor(header, iteration_, random_, draws_, points_, proposal_, values_);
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

  std::size_t size_, dimensions_, chunks_;
  std::size_t iteration_ = 0;
  std::vector<Chunk> points_, proposal_;
  std::vector<double> values_;
  // Moves are drawn on one thread, so one seed gives one result.
  Random random_;
  Draws draws_;

 private:
  ConstMatrix as_matrix(const std::vector<Chunk>& points) const {
    return {reinterpret_cast<const double*>(points.data()), chunks_ * kChunk};
  }

  std::array<std::uint64_t, 4> header_;  // A saved state's version, method and sizes.
  Selection improved_;
};

}  // namespace gcsi
