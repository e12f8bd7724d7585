#include "mcmc/dream.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/model.hpp"

namespace gcsi {
namespace {

constexpr double kExploreShare = 0.04, kSnookerShare = 0.1, kLeapShare = 0.2, kNudgeShare = 0.1;

constexpr double kAnnealingShare = 0.5;  // Of the burn-in.

// Rounds of redrawn starts before a chain takes another's, and before the search is given up.
constexpr std::size_t kRoundsAlone = 100, kRoundsInAll = 2000;

bool in_unit_cube(std::span<const double> point) {
  bool inside = true;
  for (const double u : point) inside &= (u >= 0) & (u <= 1);
  return inside;
}

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace

Dream::Dream(Space space, const DreamOptions& options, std::span<const double> start,
             std::span<const double> archive)
    : space_(std::move(space)),
      options_(options),
      moves_(space_),
      mixture_(space_),
      tuning_(space_.size()),
      archive_(1, 1, {}),
      first_power_(start.empty() ? 0 : 1) {
  const std::size_t d = dimensions(), chains = options.chains;
  require(d > 0, "there are no unknowns to sample");
  require(chains >= (options.variant == DreamVariant::kArchive ? 1 : 4), "too few chains");
  require(start.empty() || start.size() == chains * d, "start needs one point for each chain");
  require(archive.empty() || (archive.size() % d == 0 && archive.size() >= 3 * d),
          "the archive needs three or more whole points");
  require(in_unit_cube(start) && in_unit_cube(archive), "a point lies outside the unit cube");

  Random random(options.seed, 0);
  const auto given_or_drawn = [&](std::span<const double> given, std::size_t count) {
    std::vector<double> points(given.empty() ? count * d : given.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      // A coordinate of exactly 1 belongs to the last level.
      points[i] = given.empty() ? random.uniform() : std::min(given[i], 1 - 0x1p-52);
    }
    for (std::size_t i = 0; i < points.size(); i += d) moves_.snap(&points[i]);
    return points;
  };
  positions_ = given_or_drawn(start, chains);
  archive_ = Archive(d, chains, given_or_drawn(archive, 10 * d + 20));
  for (std::size_t chain = 0; chain < chains; ++chain) {
    chains_.push_back({.random = Random(options.seed, chain + 1), .log_density = -kInfinity});
    chains_.back().source = chain;
  }
}

const Dream::Batch& Dream::propose() {
  if (std::exchange(awaiting_, true)) return batch_;
  batch_.chains.clear();
  batch_.unit.resize(positions_.size());
  started_ ? propose_jumps() : propose_starts();
  batch_.unit.resize(batch_.size() * dimensions());
  batch_.values.resize(batch_.unit.size());
  from_unit(space_, batch_.unit.data(), batch_.size(), batch_.values.data());
  return batch_;
}

void Dream::propose_starts() {
  for (std::size_t index = 0; index < chains_.size(); ++index) {
    Chain& chain = chains_[index];
    if (chain.log_density > -kInfinity) continue;
    double* const y = &batch_.unit[batch_.size() * dimensions()];
    for (std::size_t i = 0; i < dimensions(); ++i) {
      y[i] = start_rounds_ == 0 ? row(index)[i] : chain.random.uniform();
    }
    moves_.snap(y);
    batch_.chains.push_back(index);
  }
}

void Dream::propose_jumps() {
  const std::size_t d = dimensions(), half = chains_.size() / 2;
  std::size_t first = 0, last = chains_.size();
  Points pool = archive_.points();
  if (options_.variant == DreamVariant::kPopulation) {
    pool = second_half_ ? Points{row(0), half, d} : Points{row(half), last - half, d};
    (second_half_ ? first : last) = half;
  }
  for (std::size_t index = first; index < last; ++index) {
    Chain& chain = chains_[index];
    const double* const x = row(index);
    double* const y = &batch_.unit[batch_.size() * d];
    jump(chain, x, pool, y);
    const bool stays = std::equal(x, x + d, y);
    if (!stays && in_unit_cube({y, d})) {
      batch_.chains.push_back(index);
    } else {
      // A jump that rounds to nothing was too short, like one that is accepted.
      learn(chain, x, stays ? y : nullptr);
    }
  }
}

void Dream::jump(Chain& chain, const double* x, Points pool, double* y) {
  Random& random = chain.random;
  const auto chance = [&](double probability) { return random.uniform() < probability; };
  chain.log_hastings = 0;
  chain.kind = kUntuned;
  if (chance(kExploreShare)) {
    moves_.explore(x, random, y);
  } else if (chance(tuning_.fitted_share())) {
    chain.kind = Tuning::kFitted;
    chain.steers = chance(0.75);
    std::copy_n(x, dimensions(), y);
    moves_.blur(random, y);
    chain.log_hastings = mixture_.move(y, chain.steers ? tuning_.scale(chain.kind) : 1, random);
    moves_.snap(y);
  } else if (options_.variant == DreamVariant::kArchive && moves_.any_continuous() &&
             chance(kSnookerShare)) {
    chain.log_hastings = moves_.snooker(x, pool, random, y);
  } else if (chance(kLeapShare)) {
    moves_.leap(x, pool, random, y);
  } else {
    chain.kind = tuning_.pick_crossover(random);
    // Where the pool spans several modes or a curved ridge no one scale is right, so half of the
    // jumps lie between the tuned scale and the textbook's.
    double scale = tuning_.scale(chain.kind);
    chain.steers = chance(0.5);
    if (!chain.steers) scale = chance(0.5) ? std::sqrt(scale) : 1;
    moves_.differential(x, pool, static_cast<double>(chain.kind + 1) / 3, scale, random, y);
    if (moves_.any_discrete() && chance(kNudgeShare)) {
      moves_.nudge(random, y);
      chain.kind = kUntuned;
    }
  }
}

// `y` is null if the proposal was rejected.
void Dream::learn(const Chain& chain, const double* x, const double* y) {
  if (!burning_in() || chain.kind == kUntuned) return;
  tuning_.score(chain.kind, y != nullptr, x, y);
  if (chain.steers) tuning_.steer(chain.kind, y != nullptr);
}

void Dream::tell(std::span<const double> log_densities) {
  require(awaiting_ && log_densities.size() == batch_.size(),
          "tell needs one log density for each point of the last proposal");
  awaiting_ = false;
  for (std::size_t index = 0; index < chains_.size(); ++index) {
    chains_[index].accepted = false;
    chains_[index].source = index;
  }
  const double power = annealing_power();
  for (std::size_t slot = 0; slot < batch_.size(); ++slot) {
    Chain& chain = chains_[batch_.chains[slot]];
    double* const x = row(batch_.chains[slot]);
    const double* const y = &batch_.unit[slot * dimensions()];
    const double log_ratio = power * (log_densities[slot] - chain.log_density) + chain.log_hastings;
    chain.accepted = std::isfinite(log_densities[slot]) &&
                     (log_ratio >= 0 || std::log(chain.random.uniform()) < log_ratio);
    learn(chain, x, chain.accepted ? y : nullptr);
    if (!chain.accepted) continue;
    std::copy_n(y, dimensions(), x);
    chain.log_density = log_densities[slot];
    chain.moves += started_ && !burning_in();
  }
  if (!started_) return end_start_round();
  if (options_.variant == DreamVariant::kPopulation) second_half_ = !second_half_;
  if (!second_half_) end_generation();
}

void Dream::end_start_round() {
  ++start_rounds_;
  std::vector<std::size_t> feasible, infeasible;
  for (std::size_t chain = 0; chain < chains_.size(); ++chain) {
    (log_density(chain) > -kInfinity ? feasible : infeasible).push_back(chain);
  }
  if (feasible.empty() && start_rounds_ >= kRoundsInAll) {
    throw NoFeasibleStart("the log density is NaN or infinite at all " +
                          std::to_string(start_rounds_ * chains_.size()) +
                          " points tried within the bounds");
  }
  started_ = infeasible.empty() || (!feasible.empty() && start_rounds_ >= kRoundsAlone);
  if (!started_) return;
  for (std::size_t i = 0; i < infeasible.size(); ++i) {
    reset(infeasible[i], feasible[i % feasible.size()]);
  }
  if (first_power_ == 1) return;
  std::vector<double> heights;
  for (const Chain& chain : chains_) heights.push_back(chain.log_density);
  std::ranges::sort(heights);
  const double spread = heights.back() - heights[heights.size() / 2];
  first_power_ = 1 / std::clamp(spread / static_cast<double>(dimensions()), 1.0, 1e12);
}

// Chains that rush uphill from the prior all end where the first one arrived. Raising the density
// to a power that grows to 1 keeps them spread along a ridge, and over modes, while these narrow.
double Dream::annealing_power() const {
  const double length = kAnnealingShare * static_cast<double>(options_.burn_in);
  if (!started_ || static_cast<double>(generation_) >= length) return 1;
  return std::pow(first_power_, 1 - static_cast<double>(generation_) / length);
}

void Dream::end_generation() {
  if (options_.variant == DreamVariant::kArchive) archive_.record(positions_);
  if (++generation_ > options_.burn_in) return;
  for (Chain& chain : chains_) chain.epoch_sum += chain.log_density;
  const std::size_t epoch = std::max<std::size_t>(20, epoch_start_ / 10);
  const std::size_t left = options_.burn_in - generation_;
  if (left == 0 || (generation_ - epoch_start_ >= epoch && left >= epoch / 2)) adapt();
}

void Dream::adapt() {
  const double done = static_cast<double>(generation_) / static_cast<double>(options_.burn_in);
  std::vector<double> means;
  for (Chain& chain : chains_) {
    const double length = static_cast<double>(generation_ - epoch_start_);
    means.push_back(annealing_power() * std::exchange(chain.epoch_sum, 0) / length);
  }
  epoch_start_ = generation_;
  // The last resets come early enough for a chain and its copy to part.
  if (done > 0.1 && done < 0.85) {
    const std::vector<std::size_t> sources = replace_outliers(means, dimensions(), done > 0.6);
    for (std::size_t chain = 0; chain < chains_.size(); ++chain) {
      if (sources[chain] != chain) reset(chain, sources[chain]);
    }
  }
  // States from the way in would make every jump too long.
  archive_.forget(generation_ / 4);
  // Looking for pieces is the dear part of a fit, and most targets have only one.
  const bool may_split = ++epochs_ % 4 == 0 || mixture_.pieces() > 1 || !burning_in();
  mixture_.fit(archive_.history(), chains_.size(), may_split);
  tuning_.reweigh(mixture_.pieces() > 0);
}

void Dream::reset(std::size_t chain, std::size_t source) {
  std::copy_n(row(source), dimensions(), row(chain));
  chains_[chain].log_density = log_density(source);
  chains_[chain].source = source;
  archive_.copy_chain(source, chain);
}

void Dream::restate(std::size_t chain, double log_density) {
  chains_.at(chain).log_density = std::isfinite(log_density) ? log_density : -kInfinity;
}

double Dream::acceptance(std::size_t chain) const {
  if (generation_ <= options_.burn_in) return kNaN;
  return static_cast<double>(chains_[chain].moves) /
         static_cast<double>(generation_ - options_.burn_in);
}

SamplerState Dream::save() const {
  require(!awaiting_, "a sampler cannot be saved between propose and tell");
  StateWriter writer;
  Dream(*this).visit(writer);
  return std::move(writer.state);
}

void Dream::restore(const SamplerState& state) {
  Dream restored(space_, options_);
  StateReader reader(state);
  restored.visit(reader);
  reader.finish();
  *this = std::move(restored);
}

std::size_t default_burn_in(std::size_t dimensions, std::size_t chains) {
  // Learning a covariance takes evaluations in proportion to its size, which the chains share.
  const std::size_t sharing = std::clamp<std::size_t>(chains, 4, 32);
  return 2000 + 100 * dimensions + 100 * dimensions * dimensions / sharing;
}

}  // namespace gcsi
