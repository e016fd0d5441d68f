#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/polytope.hpp>
#include <sojourn/egps/risk_parts.hpp>
#include <sojourn/egps/samples.hpp>
#include <sojourn/stats/exact_tests.hpp>

namespace sojourn::egps {

/// How many rows there are of each type.
struct Tally {
  Index negatives = 0;
  Index positives = 0;

  [[nodiscard]] Index rows() const { return negatives + positives; }
  [[nodiscard]] Index of(Status type) const {
    return type == Status::positive ? positives : negatives;
  }
  [[nodiscard]] double share(Status type) const {
    return rows() > 0 ? static_cast<double>(of(type)) / static_cast<double>(rows()) : undefined;
  }
  void add(Status status) {
    if (status != Status::unknown) ++(status == Status::positive ? positives : negatives);
  }

  friend bool operator==(const Tally&, const Tally&) = default;
};

[[nodiscard]] inline Tally tally_of(std::span<const Status> status) {
  return {.negatives = std::ranges::count(status, Status::negative),
          .positives = std::ranges::count(status, Status::positive)};
}

namespace detail {

/// Some rows and the rest of `all`, by status.
[[nodiscard]] inline TwoByTwo against_the_rest(const Tally& some, const Tally& all) {
  return {.a = some.positives,
          .b = some.negatives,
          .c = all.positives - some.positives,
          .d = all.negatives - some.negatives};
}

}  // namespace detail

/// p0: the share that a d-state must exceed is a majority, and more than its type has overall.
[[nodiscard]] inline double null_share(const Tally& overall, Status type) {
  return std::max(0.5, overall.share(type));
}

/// A d-state: a convex region dedicated to one type. Or the c-state: all that the d-states leave.
struct State {
  Status type = Status::unknown;  ///< `unknown` for the c-state.
  Polytope faces{};
  Tally training{};            ///< The rows that chose it, which overstate its purity.
  double score = 0.0;          ///< The evidence G, less the cost of the faces.
  Tally held_out{};            ///< The rows that tested it, after a split.
  double p_value = undefined;  ///< Allows for the search and the other states.
  bool certified = false;
  /// p(+|s), if missing values or repeated subjects make the counts a poor guide. See
  /// `state_risks`.
  double fitted_risk = undefined;

  [[nodiscard]] bool is_dedicated() const { return type != Status::unknown; }
};

/// The state of a row that lacks a measure which decides it.
inline constexpr Index unassigned = -1;

/// D-states with disjoint interiors, followed by the c-state, which may hold no row.
class Configuration {
 public:
  static constexpr Index most_states = 64;
  static constexpr Index most_faces = 128;

  /// `scales` are the standard deviations of the measures, or of their logarithms.
  Configuration(std::vector<Measure> measures, std::vector<State> states, Vector<> scales = {},
                Trend trend = {}, Population population = {}, BlankEffects blanks = {})
      : measures_(std::move(measures)),
        states_(std::move(states)),
        scales_(std::move(scales)),
        trend_(std::move(trend)),
        population_(std::move(population)),
        blanks_(std::move(blanks)) {
    require(labels(measures_).size() > 0, "there is no measure");
    if (scales_.size() == 0) scales_ = Vector<>::Ones(std::ssize(measures_));
    require(scales_.size() == std::ssize(measures_) && scales_.allFinite(),
            "each measure needs one finite scale");
    require<LimitError>(size() <= most_states + 1, "there are ", size() - 1,
                        " d-states; the limit is ", most_states);
    require(!states_.empty() && !states_.back().is_dedicated() && states_.back().faces.empty(),
            "the last state must be the c-state, which has no faces");
    for (Index s = 0; s < size(); ++s) check(s);
    require(training().negatives > 0 && training().positives > 0,
            "the states must hold training rows of both types");
    for (const Measure& measure : measures_)
      if (measure.is_logarithmic()) check_log_scale(measure);
    if (!trend_.empty()) check_trend();
    if (!population_.empty() || !population_.heaps.empty() ||
        population_.means.size() + population_.correlations.size() > 0)
      check_population();
    if (!blanks_.empty()) check_blanks();
  }

  [[nodiscard]] const std::vector<Measure>& measures() const { return measures_; }
  [[nodiscard]] const std::vector<State>& states() const { return states_; }
  [[nodiscard]] const Vector<>& scales() const { return scales_; }
  [[nodiscard]] const Trend& trend() const { return trend_; }
  [[nodiscard]] const Population& population() const { return population_; }
  [[nodiscard]] const BlankEffects& blanks() const { return blanks_; }
  [[nodiscard]] const State& operator[](Index state) const { return states_[to_size(state)]; }
  [[nodiscard]] Index size() const { return std::ssize(states_); }

  /// The number of d-states, which is also the index of the c-state.
  [[nodiscard]] Index d_states() const { return size() - 1; }

  /// The same but for its states.
  [[nodiscard]] Configuration with_states(std::vector<State> states) const {
    return {measures_, std::move(states), scales_, trend_, population_, blanks_};
  }

  [[nodiscard]] Tally training() const {
    Tally total;
    for (const State& state : states_) {
      total.negatives += state.training.negatives;
      total.positives += state.training.positives;
    }
    return total;
  }

  /// "D1+", "D2-" and so on, and "C".
  [[nodiscard]] Labels names() const {
    Labels names;
    for (Index s = 0; s < d_states(); ++s)
      names.add(text("D", s + 1, (*this)[s].type == Status::positive ? "+" : "-"));
    names.add("C");
    return names;
  }

 private:
  void check(Index s) const {
    const State& state = (*this)[s];
    require(state.is_dedicated() || s == d_states(), "state ", s + 1, " has no type");
    require(std::min({state.training.negatives, state.training.positives, state.held_out.negatives,
                      state.held_out.positives}) >= 0,
            "state ", s + 1, " has a negative count");
    require(!(state.fitted_risk <= 0 || state.fitted_risk >= 1), "the risk of state ", s + 1,
            " must lie between 0 and 1");
    require<LimitError>(std::ssize(state.faces) <= most_faces, "state ", s + 1, " has ",
                        state.faces.size(), " faces; the limit is ", most_faces);
    for (const Face& face : state.faces) {
      require(face.normal.size() == std::ssize(measures_), "a face of state ", s + 1, " has ",
              face.normal.size(), " weights for ", measures_.size(), " measures");
      const double size = face.normal.lpNorm<1>();
      require(size > 0 && face.spread > 0 &&
                  std::isfinite(face.spread + (size + std::abs(face.offset)) / face.spread),
              "a face of state ", s + 1, " needs finite numbers, a weight and a positive spread");
      require(face.tolerance >= 0 && std::isfinite(face.tolerance), "a face of state ", s + 1,
              " needs a finite tolerance of at least 0");
    }
    for (Index other = 0; other < s && state.is_dedicated(); ++other)
      require(!overlap(state.faces, (*this)[other].faces), "states ", other + 1, " and ", s + 1,
              " overlap");
  }

  void check_log_scale(const Measure& measure) const {
    require(measure.category.empty() && std::isfinite(measure.log(-infinity)), "'", measure.label(),
            "' can be on a log scale only if it holds numbers, and its floor and shift have a "
            "positive sum");
    require(population_.empty() || population_.means.size() > 0, "'", measure.name,
            "' is on a log scale, so the mean of its logarithms is needed");
  }

  void check_trend() const {
    const Vector<>& slopes = trend_.slopes;
    require(slopes.size() == scales_.size(), "the trend has ", slopes.size(), " slopes for ",
            measures_.size(), " measures");
    require(detail::nonzeros(slopes) > 0 && std::isfinite(slopes.sum() + trend_.intercept) &&
                trend_.weight >= 0 && trend_.weight <= 1,
            "the trend needs finite numbers, a slope, and a weight from 0 to 1");
    for (const Bend& bend : trend_.bends)
      require(bend.measure >= 0 && bend.measure < slopes.size() && bend.from < bend.to &&
                  std::isfinite(bend.slope * bend.width()),
              "a bend of the trend needs one of the measures, and finite numbers with `from` below "
              "`to`");
  }

  void check_population() const {
    require(population_.ranges.size() == measures_.size(), "there are ", population_.ranges.size(),
            " ranges for ", measures_.size(), " measures");
    for (std::size_t j = 0; const auto& [least, mean, greatest] : population_.ranges)
      require(least <= mean && mean <= greatest && std::isfinite(mean), "the mean of '",
              measures_[j++].name, "' must be finite, and lie between its least and its greatest");
    require(population_.centres().size() == scales_.size() && population_.means.allFinite(),
            "each measure needs one finite mean");
    for (Index last = -1; const auto& [measure, at_top, share] : population_.heaps)
      require(measure > std::exchange(last, measure) && measure < scales_.size() && share > 0 &&
                  share < 1,
              "each heap needs a later measure than the last, and a share between 0 and 1");
    const Matrix<>& r = population_.correlations;
    const Matrix<>& loadings = population_.loadings;
    require(loadings.size() == 0 || (r.size() == 0 && loadings.rows() == scales_.size() &&
                                     loadings.cols() <= Population::most_correlated &&
                                     (loadings.rowwise().squaredNorm().array() < 0.999).all()),
            "loadings stand in place of correlations, with a row for each measure whose squares "
            "sum to less than 1");
    require(r.size() == 0 || (r.rows() == scales_.size() && r.cols() == r.rows() && r.allFinite() &&
                              r.isApprox(r.transpose()) && r.diagonal().isOnes() &&
                              r.llt().info() == Eigen::Success),
            "the correlations must be a positive definite matrix with a unit diagonal, and a row "
            "for each measure");
  }

  void check_blanks() const {
    require(!population_.empty() && !population_.withholds,
            "the effects of blanks need the measures' ranges and means");
    for (const auto& [measures, shift, gain, slopes] : blanks_) {
      require(slopes.size() == scales_.size() && std::isfinite(shift + gain + slopes.sum()),
              "an effect of blanks needs finite numbers, and a slope for each measure");
      for (const Index j : measures)
        require(j >= 0 && j < scales_.size(), "an effect of blanks is of measure ", j,
                ", but they are numbered from 0 to ", scales_.size() - 1);
    }
  }

  std::vector<Measure> measures_;
  std::vector<State> states_;
  Vector<> scales_;
  Trend trend_;
  Population population_;
  BlankEffects blanks_;
};

[[nodiscard]] inline double total_score(const Configuration& configuration) {
  double total = 0.0;
  for (const State& state : configuration.states()) total += state.score;
  return total;
}

/// p(+|s) for each state: its training share of '+', with two rows' worth of the overall share.
/// If training rows lacked measures, each counts in a state by its chance of being there.
[[nodiscard]] inline Vector<> state_risks(const Configuration& configuration) {
  const double overall = configuration.training().share(Status::positive);
  Vector<> risks(configuration.size());
  for (Index s = 0; const State& state : configuration.states()) {
    const double counted = (static_cast<double>(state.training.positives) + 2 * overall) /
                           static_cast<double>(state.training.rows() + 2);
    risks[s++] = std::isnan(state.fitted_risk) ? counted : state.fitted_risk;
  }
  return risks;
}

/// The pairs of states that touch along a face, the lower index first.
[[nodiscard]] inline std::vector<std::pair<Index, Index>> adjoining(
    const Configuration& configuration) {
  std::vector<Polytope> regions(to_size(configuration.d_states()));
  for (Index s = 0; Polytope& region : regions)
    region = without_redundant_faces(configuration[s++].faces);

  std::vector<std::pair<Index, Index>> pairs;
  for (std::size_t s = 0; s < regions.size(); ++s) {
    for (std::size_t other = s + 1; other < regions.size(); ++other)
      if (shared_face(regions[s], regions[other])) pairs.emplace_back(s, other);
    // It touches the c-state if the d-states leave part of a thin shell around it uncovered.
    Polytope swollen = regions[s];
    for (Face& face : swollen) face.offset += 1e-6 * face.spread;
    if (!is_covered(swollen, regions)) pairs.emplace_back(s, configuration.d_states());
  }
  return pairs;
}

/// The same states over more measures, which have weight zero in every face and in the trend.
[[nodiscard]] inline Configuration with_measures(const Configuration& configuration,
                                                 std::vector<Measure> measures) {
  const Labels wider = labels(measures);
  std::vector<Index> places;
  for (Measure& measure : measures) measure.log = {};
  for (const Measure& measure : configuration.measures()) {
    places.push_back(wider.index(measure.label(), "measure"));
    measures[to_size(places.back())].log = measure.log;
  }
  const auto widened = [&](const Vector<>& narrow) {
    Vector<> wide = Vector<>::Zero(wider.size());
    wide(places) = narrow;
    return wide;
  };
  std::vector<State> states = configuration.states();
  for (State& state : states)
    for (Face& face : state.faces) face.normal = widened(face.normal);
  Trend trend = configuration.trend();
  if (!trend.empty()) trend.slopes = widened(trend.slopes);
  for (Bend& bend : trend.bends) bend.measure = places[to_size(bend.measure)];
  BlankEffects blanks = configuration.blanks();
  for (BlankTerm& term : blanks) {
    term.slopes = widened(term.slopes);
    for (Index& j : term.measures) j = places[to_size(j)];
  }

  const Population& known = configuration.population();
  Population population{.ranges = std::vector<LearnedRange>(known.empty() ? 0 : measures.size()),
                        .withholds = known.withholds};
  if (known.means.size() > 0) population.means = widened(known.means);
  for (std::size_t j = 0; const LearnedRange& range : known.ranges)
    population.ranges[to_size(places[j++])] = range;
  if (known.correlations.size() > 0 && wider.size() <= Population::most_correlated) {
    population.correlations = Matrix<>::Identity(wider.size(), wider.size());
    population.correlations(places, places) = known.correlations;
  }
  population.heaps = known.heaps;
  for (Heap& heap : population.heaps) heap.measure = places[to_size(heap.measure)];
  std::ranges::sort(population.heaps, {}, &Heap::measure);
  if (known.loadings.size() > 0) {
    population.loadings.setZero(wider.size(), known.loadings.cols());
    population.loadings(places, detail::every) = known.loadings;
  }
  return {std::move(measures), std::move(states),     widened(configuration.scales()),
          std::move(trend),    std::move(population), std::move(blanks)};
}

inline void require_same_measures(const Configuration& configuration, const Samples& samples) {
  const Labels own = labels(configuration.measures());
  const Labels given = labels(samples.measures());
  require(own == given, "the states are over the measures ", own.listed(),
          ", but the samples have ", given.listed());
}

}  // namespace sojourn::egps
