// The artificial hummingbird algorithm (Zhao, Wang and Mirjalili, 2022), a generation at a time.
#pragma once

#include "core/random.hpp"
#include "optimize/optimizer.hpp"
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
  // The bird that migrates in this generation, or else the number of birds.
  std::size_t migrant() const;
  void propose();
  void scatter(std::size_t bird);
  void forage(std::size_t bird);
  std::size_t choose_flight(Random& random);

  std::size_t birds_, dimensions_;
  VisitTable::Stamp generation_ = 0;  // That of the proposal; the starting population is 0.
  std::vector<double> points_, values_, proposal_;
  std::vector<Random> streams_;
  VisitTable visits_;
  std::vector<std::size_t> axes_;  // Those along which the current bird flies.
};

}  // namespace gcsi
