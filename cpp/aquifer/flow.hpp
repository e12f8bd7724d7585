// Steady flow over a flat base.
#pragma once

#include "aquifer/dissection.hpp"
#include "aquifer/site.hpp"

namespace gcsi {

struct Flow {
  Field head, thickness;
  std::array<Field, 2> discharge;  // Volume per time through each cell's east and north face.
  Field outflow;                   // Volume per time that leaves the aquifer from each cell.
  double wetness = 1;  // The least discharge potential, which passes smoothly through 0 on drying.
};

class FlowSolver {
 public:
  explicit FlowSolver(const Site& site);

  // Throws Infeasible if the aquifer runs dry.
  Flow solve(const double* theta) const;

  bool fixed(std::size_t cell) const { return site_.grid.active(cell) && !free_[cell]; }

 private:
  const Site& site_;
  std::vector<bool> free_;
  Dissection dissection_;
};

}  // namespace gcsi
