#pragma once
#include <map>
#include <string>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/options.hpp>

namespace sojourn {

/// How the chance of leaving a state depends on the time spent in it.
enum class StayLaw {
  smooth,       ///< Through hidden phases, shrunk to the Markov model as far as the data allow.
  exponential,  ///< Not at all: the Markov model.
};

/// How long subjects had been in their state at their first visit. Exponential stays forget it.
enum class FirstSeen {
  on_entry,    ///< They had just entered it.
  long_after,  ///< Any time: they were met at a random moment of the stay.
  since_zero,  ///< Since time 0, so that a later first visit is a late entry.
};

/// How rates change with time, which is on the clock of the visits.
struct TimeEffects {
  std::vector<double> cuts{};  ///< Each begins a period with its own hazard ratio for every move.
  bool trend = false;          ///< Every log rate is linear in time.
  /// A numeric covariate that advances between visits: the age at each row, or at the first.
  std::string age{};
  /// How far it advances in a unit of time. By default that is read from ages that change from row
  /// to row, and is otherwise 1.
  double age_per_time = undefined;
  /// With smooth stays and none of the above, a trend is added if the visits plainly show one.
  bool seek_trend = true;
};

struct PanelOptions {
  /// The direct ones. By default, the fewest that explain the visits, and the `direct_ends`.
  std::vector<Move> moves{};
  std::vector<Move> misread{};  ///< Each is a true state, and one that it may be recorded as.
  StayLaw stays = StayLaw::smooth;
  /// States with two phases and no shrinkage, whatever `stays` is. Their rate of ageing is fitted.
  std::vector<std::string> two_phase{};
  /// Drops the weak priors on rates, effects and misreadings. Smooth stays are still shrunk.
  bool unpenalised = false;
  FirstSeen first_seen = FirstSeen::on_entry;
  bool first_is_true = true;  ///< A subject's first record is not misread.
  /// The share of subjects in each true state at their first visit. It counts only where that state
  /// is in doubt, and by default it is estimated.
  std::map<std::string, double> initial{};
  std::vector<std::string> covariates{};
  EffectOptions effects{};  ///< With `proportional`, no square or product is sought.
  TimeEffects time{};
  std::string weights{};  ///< The covariate that holds each subject's sampling weight.
  int threads = 0;
  Progress progress{};
};

}  // namespace sojourn
