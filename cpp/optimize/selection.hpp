// A list of indices that is filled without branching.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace gcsi {

class Selection {
 public:
  // Holds up to `capacity` indices, each below 2^32.
  explicit Selection(std::size_t capacity) : members_(capacity + 1) {}

  void clear() { size_ = 0; }
  void add_if(bool condition, std::size_t index) {
    members_[size_] = static_cast<std::uint32_t>(index);
    size_ += condition;
  }
  std::span<const std::uint32_t> members() const { return {members_.data(), size_}; }

 private:
  std::vector<std::uint32_t> members_;
  std::size_t size_ = 0;
};

}  // namespace gcsi
