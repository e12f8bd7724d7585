// Samples a Problem's posterior, with the suspects' on/off indicators.
//
// A chain holds, in place of its solved rates, the uniform numbers from which a RateProposal makes
// them. DREAM(ZS) moves the searched unknowns while those numbers stay, so the rates follow and
// DREAM sees them as good as integrated out. Metropolis steps between its generations renew the
// numbers and switch suspects. Every step is accepted on the exact likelihood.
#pragma once

#include <optional>

#include "inverse/rate_proposal.hpp"
#include "inverse/switches.hpp"
#include "mcmc/dream.hpp"

namespace gcsi {

class PosteriorSampler {
 public:
  // `start` and `archive` are the searched unknowns' unit coordinates on their charts, as Dream
  // takes them.
  PosteriorSampler(std::shared_ptr<const RateProposal> proposal, const DreamOptions& options,
                   std::span<const double> start, std::span<const double> archive);

  std::size_t chains() const { return chains_.size(); }
  const Problem& problem() const { return proposal_->problem(); }

  // Finishes the burn-in if need be, then keeps every `thin`th generation: `x` is (chains, draws,
  // inputs) and `active` (chains, draws, suspects). A later call goes on from there.
  void run(std::size_t draws, std::size_t thin, double* x, bool* active, int threads);

 private:
  struct State {
    std::vector<double> searched;  // All inputs, of which only the searched ones count.
    std::shared_ptr<const std::vector<double>> responses;
    std::optional<Conditional> conditional;
    std::vector<double> uniforms, x;
    double log_weight = -kInfinity;

    const Pattern& active() const { return conditional->approximation()->active; }
  };
  struct Chain {
    Random random;
    State state;
  };

  void weigh(State& state, SharedApproximation approximation) const;
  void advance(int threads);
  void move_searched(int threads);
  void renew_rates(Chain& chain, double share) const;
  void switch_suspects(Chain& chain) const;

  std::shared_ptr<const RateProposal> proposal_;
  std::optional<Dream> dream_;  // None if nothing is searched.
  std::vector<Chain> chains_;
  std::optional<Switches> switches_;
  std::size_t burn_in_, block_, generation_ = 0;
};

}  // namespace gcsi
