// A model that scales its inputs anyway, and so can read unit coordinates at no further cost.
#pragma once

#include <memory>

#include "core/model.hpp"
#include "core/space.hpp"

namespace gcsi {

class Rescalable : public Model {
 public:
  // This model, of rows of `stride` values that start with the coordinates of a space whose axes
  // are all continuous and linear. Null if it has no quicker way than UnitMap.
  virtual std::shared_ptr<const Model> of_units(const Space& space, std::size_t stride) const = 0;
};

}  // namespace gcsi
