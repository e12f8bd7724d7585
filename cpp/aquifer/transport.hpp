// The transport equation on the grid: storage * dc/dt = sources - loss * c.
#pragma once

#include "aquifer/flow.hpp"

namespace gcsi {

struct Transport {
  Field storage;  // Mass held per unit of concentration; zero where inactive.
  Stencil loss;   // Its symmetric part is positive semidefinite, so nothing can grow.
  // The greatest solute velocity over the longitudinal dispersivity. A mode that decays at rate r
  // turns no faster than about sqrt(drift * r).
  double drift = 0;
};

Transport assemble_transport(const Site& site, const FlowSolver& solver, const Flow& flow,
                             const double* theta);

// Turns the equation into its adjoint, in which wells release and sources read.
void transpose(const Grid& grid, Transport& transport);

}  // namespace gcsi
