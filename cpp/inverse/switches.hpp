// Which suspects to switch together. The choice never depends on the chain's own pattern, so the
// way back is as likely as the way there.
#pragma once

#include <deque>

#include "core/random.hpp"
#include "inverse/problem.hpp"

namespace gcsi {

class Switches {
 public:
  // Suspects whose `responses` are alike are rivals.
  Switches(const Problem& problem, const double* responses);

  std::size_t doubtful() const { return doubtful_.size(); }

  Pattern propose(Pattern active, Random& random) const;

  // During burn-in only. Keeps the latest patterns.
  void remember(const Pattern& active);

 private:
  std::vector<std::size_t> doubtful_;
  std::vector<std::vector<std::size_t>> rivals_;  // For each of those, the most alike first.
  std::deque<Pattern> past_;
};

}  // namespace gcsi
