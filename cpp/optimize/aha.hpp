// The artificial hummingbird algorithm (Zhao, Wang and Mirjalili, 2022), a generation at a time.
#pragma once

#include "core/random.hpp"
#include "optimize/optimizer.hpp"
#include "optimize/selection.hpp"
#include "optimize/visit_table.hpp"

namespace gcsi {

class Aha final : public Optimizer {
 public:
  Aha(std::size_t population, std::size_t dimensions, std::uint64_t seed);

  std::size_t population() const override { return birds_; }
  std::size_t dimensions() const override { return dimensions_; }
  std::span<const double> proposal() const override { return proposal_; }
  void tell(const double* proposal_values) override;
  std::span<const double> points() const override { return points_; }
  std::span<const double> values() const override { return values_; }
  State save() const override;
  void restore(const State& state) override;

 private:
  // Leads to start + step * (own - pull * start). Guided foraging starts at the target, with a pull
  // of 1; territorial foraging starts at the bird's own source, with none.
  struct Move {
    std::size_t start;
    double pull, step;
  };

  // The bird that migrates in this generation, or else the number of birds.
  std::size_t migrant() const;
  void propose();
  void scatter(std::size_t bird);
  // Proposes a range of the bird's coordinates, of which only the chosen ones leave the start.
  template <class Chosen>
  void fly(std::size_t bird, std::size_t first_axis, std::size_t end_axis, Chosen chosen);

  std::size_t birds_, dimensions_;
  VisitTable::Stamp generation_ = 0;  // That of the proposal; the starting population is 0.
  std::vector<double> points_, values_, proposal_;
  std::vector<Random> streams_;
  VisitTable visits_;

  // Used only while proposing.
  std::vector<Move> moves_;
  Selection guided_, axial_, diagonal_, omnidirectional_;  // Birds.
  Selection outside_;  // Places in the proposal that have left the cube.
};

}  // namespace gcsi
