#include "optimize/swarm.hpp"

#include <cmath>

namespace gcsi {
namespace {

constexpr std::uint64_t kStateVersion = 4;

GCSI_KERNEL void copy_points(std::span<const std::uint32_t> members, PointRows<const Chunk> from,
                             Chunk* to) noexcept {
  for (const std::size_t member : members) {
    const Chunk* const source = from[member];
    Chunk* const target = to + member * from.chunks;
    each_coordinate(from.chunks,
                    [=](std::size_t c, std::size_t k) { target[c][k] = source[c][k]; });
  }
}

}  // namespace

Swarm::Swarm(Method method, std::size_t population, std::size_t dimensions, std::uint64_t seed)
    : size_(population),
      dimensions_(dimensions),
      chunks_((dimensions + kChunk - 1) / kChunk),
      proposal_(population * chunks_),
      values_(population, kInfinity),
      random_(seed, 0),
      draws_(seed, 1),
      header_{kStateVersion, static_cast<std::uint64_t>(method), population, dimensions},
      improved_(population) {
  if (population < 2 || dimensions < 1) {
    throw std::invalid_argument("a swarm needs at least two members and one dimension");
  }
  for (std::size_t member = 0; member < size_; ++member) scatter(member);
  points_ = proposal_;
}

std::vector<double> Swarm::points() const {
  std::vector<double> packed(size_ * dimensions_);
  for (std::size_t member = 0; member < size_; ++member) {
    std::copy_n(as_matrix(points_)[member], dimensions_, &packed[member * dimensions_]);
  }
  return packed;
}

std::span<const std::uint32_t> Swarm::improvers(const double* proposal_values) {
  const auto lower = improved_.choose(0, size_, [=, own = values_.data()](std::size_t member) {
    return proposal_values[member] < own[member];
  });
  return improved_.choose(lower,
                          [=](std::size_t member) { return proposal_values[member] > -kInfinity; });
}

std::span<const std::uint32_t> Swarm::keep_improvements(const double* proposal_values) {
  const auto members = improvers(proposal_values);
  keep(members, proposal_values);
  return members;
}

void Swarm::keep(std::span<const std::uint32_t> members, const double* proposal_values) {
  for (const std::size_t member : members) {
    values_[member] = std::isfinite(proposal_values[member]) ? proposal_values[member] : kInfinity;
  }
  copy_points(members, proposed(), points_.data());
}

void Swarm::scatter(std::size_t member) {
  Chunk* const x = proposed()[member];
  for (std::size_t axis = 0; axis < dimensions_; ++axis)
    x[axis / kChunk][axis % kChunk] = random_.uniform();
}

}  // namespace gcsi
