#include "inverse/posterior.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "core/watch.hpp"

namespace gcsi {
namespace {

using std::size_t;
using Vector = std::vector<double>;

constexpr std::uint64_t kFirstStream = std::uint64_t{1} << 32;  // Clear of Dream's own.
constexpr size_t kRatesPerRenewal = 16;
// Of the patterns, in a burn-in. About the later half are remembered.
constexpr size_t kSnapshots = 128;

bool accepts(Random& random, double log_ratio) { return std::log(random.uniform()) < log_ratio; }

// The log chance that a switch is tried at all. Most are hopeless, and screening them by the rough
// evidence leaves the time to the doubtful ones. The margin and the floor allow for its being
// wrong.
double log_screen(const Approximation& from, const Approximation& to) {
  const double chance = std::exp(to.log_evidence - from.log_evidence + 4);
  return chance < 1 ? std::log(std::max(chance, 0.03)) : 0;
}

}  // namespace

PosteriorSampler::PosteriorSampler(std::shared_ptr<const RateProposal> proposal,
                                   const DreamOptions& options, std::span<const double> start,
                                   std::span<const double> archive)
    : proposal_(std::move(proposal)),
      burn_in_(options.burn_in),
      // Small problems gain from evaluating the surrogate for several chains at once.
      block_(problem().model().response_size() < 5000 ? 4 : 1) {
  if (!problem().searched().empty())
    dream_.emplace(problem().searched_charts(), options, start, archive);
  const auto all = proposal_->approximation(Pattern(problem().suspects().size(), true));
  State state;
  state.searched = all->mode;
  state.responses = std::make_shared<Vector>(problem().responses(state.searched.data(), 1, 1));
  switches_.emplace(problem(), state.responses->data());
  state.uniforms.resize(state.searched.size());
  for (size_t index = 0; index < options.chains; ++index) {
    Random random(options.seed, kFirstStream + index);
    for (double& uniform : state.uniforms) uniform = random.uniform();
    weigh(state, all);
    chains_.push_back({random, state});
  }
}

void PosteriorSampler::weigh(State& state, SharedApproximation approximation) const {
  state.conditional.emplace(problem(), std::move(approximation), state.responses->data(),
                            state.searched);
  state.log_weight = state.conditional->draw(state.uniforms, state.x);
}

void PosteriorSampler::move_searched(int threads) {
  const Dream::Batch& batch = dream_->propose();
  const size_t size = problem().model().response_size();
  std::vector<State> proposed(batch.size());
  Vector log_weights(batch.size());
  parallel_blocks(batch.size(), block_, threads, [&](size_t first, size_t rows) {
    Vector x;
    for (size_t row = first; row < first + rows; ++row) {
      proposed[row].searched = problem().complete(&batch.values[row * dream_->dimensions()]);
      x.insert(x.end(), proposed[row].searched.begin(), proposed[row].searched.end());
    }
    const Vector responses = problem().responses(x.data(), rows, 1);
    for (size_t row = first; row < first + rows; ++row) {
      const State& current = chains_[batch.chains[row]].state;
      const double* const own = &responses[(row - first) * size];
      proposed[row].responses = std::make_shared<Vector>(own, own + size);
      proposed[row].uniforms = current.uniforms;
      weigh(proposed[row], current.conditional->approximation());
      log_weights[row] = proposed[row].log_weight;
    }
  });
  const std::vector<size_t> moved = batch.chains;
  dream_->tell(log_weights);
  for (size_t row = 0; row < moved.size(); ++row) {
    if (dream_->accepted(moved[row])) chains_[moved[row]].state = std::move(proposed[row]);
  }
  for (size_t chain = 0; chain < chains(); ++chain) {
    if (dream_->source(chain) != chain) chains_[chain].state = chains_[dream_->source(chain)].state;
  }
}

// Redraws a run of neighbouring rates, that being `share` of them all.
void PosteriorSampler::renew_rates(Chain& chain, double share) const {
  State& state = chain.state;
  const auto& rates = state.conditional->approximation()->rates;
  if (rates.empty()) return;
  Vector uniforms = state.uniforms, x;
  const size_t first = chain.random.below(rates.size());
  for (size_t k = 0; k < share * rates.size(); ++k) {
    uniforms[rates[(first + k) % rates.size()]] = chain.random.uniform();
  }
  const double log_weight = state.conditional->draw(uniforms, x);
  if (!accepts(chain.random, log_weight - state.log_weight)) return;
  state.uniforms = std::move(uniforms);
  state.x = std::move(x);
  state.log_weight = log_weight;
}

void PosteriorSampler::switch_suspects(Chain& chain) const {
  Random& random = chain.random;
  const State& current = chain.state;
  const Pattern active = switches_->propose(current.active(), random);
  const SharedApproximation switched = proposal_->approximation(active);
  const Approximation &from = *current.conditional->approximation(), &to = *switched;
  if (!accepts(random, log_screen(from, to))) return;
  State state{current.searched, current.responses, {}, current.uniforms, {}};
  if (dream_ && random.uniform() < 0.5) {
    if (!proposal_->shift(state.searched, from, to)) return;
    state.responses = std::make_shared<Vector>(problem().responses(state.searched.data(), 1, 1));
  }
  for (const size_t rate : problem().solved()) {
    const int suspect = problem().unknowns()[rate].suspect;
    if (active[suspect] != current.active()[suspect]) state.uniforms[rate] = random.uniform();
  }
  weigh(state, switched);
  const double screening = log_screen(to, from) - log_screen(from, to);
  if (accepts(random, state.log_weight - current.log_weight + screening)) {
    chain.state = std::move(state);
  }
}

void PosteriorSampler::advance(int threads) {
  while (dream_ && !dream_->started()) move_searched(threads);
  if (dream_) move_searched(threads);
  parallel_blocks(chains(), block_, threads, [&](size_t first, size_t count) {
    for (Chain& chain : std::span(chains_).subspan(first, count)) {
      for (size_t tried = 0; tried < switches_->doubtful(); tried += 2) switch_suspects(chain);
      renew_rates(chain, 1);
      // Smaller renewals keep a chain moving where the proposal is poor.
      const size_t rates = problem().solved().size();
      for (size_t done = 0; done <= rates; done += kRatesPerRenewal) {
        renew_rates(chain, std::pow(rates + 1.0, -chain.random.uniform()));
      }
    }
  });
  for (size_t chain = 0; dream_ && chain < chains(); ++chain) {
    const State& state = chains_[chain].state;
    for (size_t axis = 0; axis < dream_->dimensions(); ++axis) {
      dream_->coordinate(chain, axis) =
          dream_->space()[axis].unit(state.searched[problem().searched()[axis]]);
    }
    dream_->restate(chain, state.log_weight);
  }
  if (generation_ < burn_in_ && generation_ % (1 + burn_in_ / kSnapshots) == 0) {
    for (const Chain& chain : chains_) switches_->remember(chain.state.active());
  }
  ++generation_;
}

void PosteriorSampler::run(size_t draws, size_t thin, double* x, bool* active, int threads) {
  const size_t begin = generation_, first = std::max(begin, burn_in_), end = first + draws * thin;
  while (generation_ < end) {
    advance(threads);
    report_progress(static_cast<double>(generation_ - begin) / static_cast<double>(end - begin));
    if (generation_ <= first || (generation_ - first) % thin != 0) continue;
    for (size_t chain = 0; chain < chains(); ++chain) {
      const State& state = chains_[chain].state;
      const size_t row = chain * draws + (generation_ - first) / thin - 1;
      std::ranges::copy(state.x, x + row * state.x.size());
      std::ranges::copy(state.active(), active + row * state.active().size());
    }
  }
}

}  // namespace gcsi
