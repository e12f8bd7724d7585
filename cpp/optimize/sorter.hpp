// Puts the members that have just improved in order. They are few, and their order is random.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gcsi {

class Sorter {
 public:
  // Least value first, and equal ones as they were. The result lasts until the next call.
  std::span<const std::uint32_t> operator()(std::span<const std::uint32_t> members,
                                            std::span<const double> values);

 private:
  std::vector<double> keys_;
  std::vector<std::int64_t> lesser_;
  std::vector<std::uint32_t> ties_, sorted_;
};

}  // namespace gcsi
