// A list of indices that is filled without branching.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

namespace gcsi {

class Selection {
 public:
  // Holds up to `capacity` indices, each below 2^32.
  explicit Selection(std::size_t capacity) : members_(capacity + 1) {}

  // Becomes those of the candidates that are wanted, in their order. They may be its members.
  template <class Candidates, class Test>
  std::span<const std::uint32_t> choose(const Candidates& candidates, Test wanted) {
    std::uint32_t* end = members_.data();
#pragma GCC unroll 4
    for (const auto candidate : candidates) {
      *end = static_cast<std::uint32_t>(candidate);
      end += wanted(candidate);
    }
    size_ = static_cast<std::size_t>(end - members_.data());
    return members();
  }

  // The same, of the numbers from `first` up to `end`.
  template <class Test>
  std::span<const std::uint32_t> choose(std::size_t first, std::size_t end, Test wanted) {
    return choose(std::views::iota(first, end), wanted);
  }

  std::span<const std::uint32_t> members() const { return {members_.data(), size_}; }

 private:
  std::vector<std::uint32_t> members_;
  std::size_t size_ = 0;
};

}  // namespace gcsi
