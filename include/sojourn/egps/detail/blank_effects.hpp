#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/detail/design_effect.hpp>
#include <sojourn/egps/detail/ridge_logistic.hpp>
#include <sojourn/egps/membership.hpp>

// A test that is ordered only for the sickest tells of the status by being blank. That takes no
// part in choosing or certifying states, but the risk is fitted again with it.
namespace sojourn::egps::detail {

/// A logistic regression with the offset z. Sets of blanks enter one at a time, and then their
/// products with the `standard` measures, as when a test is routine at one centre. Those weights
/// are hardly shrunk. The gains and the common slopes mend what the states and the trend got wrong
/// for want of them, and have the ridge of greatest marginal likelihood.
class BlankRegression {
 public:
  BlankRegression(const Samples& samples, const Vector<>& z, Matrix<> standard)
      : samples_(samples),
        z_(z),
        status_(ones_where(samples.status(), Status::positive)),
        standard_(std::move(standard)),
        loose_(z.size(), 0),
        model_(fitted()) {
    choose_sets();
    choose_products();
  }

  /// The slopes are for standard units.
  [[nodiscard]] BlankEffects effects() const {
    if (sets_.empty()) return {};
    const Vector<> w = model_.weights(), loose = model_.loose_weights();
    const Vector<> none = Vector<>::Zero(samples_.values().cols());
    BlankEffects terms{{.shift = model_.intercept(), .gain = w[0], .slopes = none}};
    terms[0].slopes.head(standard_.cols()) = w.tail(standard_.cols());
    terms.reserve(1 + sets_.size());
    Index k = 0;
    for (const auto& [measures, unit] : sets_) {
      terms.push_back({measures, unit * loose[k], unit * w[k + 1], none});
      ++k;
    }
    for (const auto& [set, measure] : products_)
      terms[1 + set].slopes[measure] += sets_[set].unit * loose[k++];
    for (BlankTerm& term : terms) term.shift -= term.gain * z_.mean();  // z was centred
    return terms;
  }

 private:
  using Constants = MissingValueConstants;

  /// Its column is `unit` times the share of the measures that are blank, and runs up to 1.
  struct Set {
    std::vector<Index> measures;
    double unit;
  };

  /// A measure brings those that are blank in nearly the same rows, which share its effect. The
  /// rest are tried together at the end, which finds what many of them say faintly.
  void choose_sets() {
    const auto is_blank = samples_.values().array().isNaN();
    const std::vector<Index> gapped = indices_where(
        is_blank.cols(), [&](Index j) { return is_blank.col(j).any() && !is_blank.col(j).all(); });
    Matrix<> blanks = is_blank(every, std::span(gapped)).cast<double>();
    blanks.rowwise() -= blanks.colwise().mean().eval();
    const Array<> lengths = blanks.colwise().norm();
    std::vector<Index> rest = gapped;
    while (std::ssize(sets_) < Constants::most_telling) {
      std::optional<Index> best = most_telling(blanks, blanks.cols());
      if (!best) best = telling_by_slope(blanks, gapped, rest);
      if (!best) break;
      const Array<> correlations =
          (blanks.transpose() * blanks.col(*best)).array() / (lengths * lengths[*best]);
      std::vector<Index> set = indices_where(blanks.cols(), [&](Index k) {
        return k == *best || (correlations[k] > Constants::alike &&
                              std::ranges::binary_search(rest, gapped[to_size(k)]));
      });
      for (Index& j : set) j = gapped[to_size(j)];
      std::erase_if(rest, [&](Index j) { return std::ranges::binary_search(set, j); });
      add_set(std::move(set));
    }
    if (rest.size() < 2) return;
    const Array<> shares = share_blank(samples_.values(), rest);
    if (most_telling(shares.matrix() / shares.maxCoeff(), blanks.cols())) add_set(std::move(rest));
  }

  /// The first column of `blanks`, among those of the measures in `rest`, whose product with some
  /// measure tells. A test that does not apply to women says nothing beside their sex by being
  /// blank, but what is guessed for it from their age does not act on them.
  [[nodiscard]] std::optional<Index> telling_by_slope(const Matrix<>& blanks,
                                                      std::span<const Index> gapped,
                                                      std::span<const Index> rest) const {
    constexpr double least_share = 0.1;
    for (Index k = 0; k < blanks.cols(); ++k) {
      const Index j = gapped[to_size(k)];
      if (!std::ranges::binary_search(rest, j) ||
          samples_.values().col(j).array().isNaN().cast<double>().mean() < least_share)
        continue;
      if (most_telling(blanks.col(k).asDiagonal() * standard_, blanks.cols() * standard_.cols()))
        return k;
    }
    return {};
  }

  void choose_products() {
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      const Matrix<> columns = loose_.col(to_index(set)).asDiagonal() * standard_;
      while (std::ssize(products_) < Constants::most_telling) {
        const std::optional<Index> best = most_telling(columns, std::ssize(sets_) * columns.cols());
        if (!best) break;
        products_.emplace_back(set, *best);
        add_loose(columns.col(*best));
      }
    }
  }

  void add_set(std::vector<Index> measures) {
    const Array<> shares = share_blank(samples_.values(), measures);
    sets_.push_back({std::move(measures), 1 / shares.maxCoeff()});
    add_loose(shares * sets_.back().unit);
  }

  void add_loose(const Vector<>& column) {
    loose_.conservativeResize(Eigen::NoChange, loose_.cols() + 1);
    loose_.rightCols(1) = column;
    model_ = fitted();
  }

  /// The column whose score test is strongest, if chance cannot explain it among so many `tried`.
  /// The variance of a score is the model's, or that among subjects if it is more: their rows are
  /// not independent.
  [[nodiscard]] std::optional<Index> most_telling(const Matrix<>& columns, Index tried) const {
    if (columns.cols() == 0) return {};
    const Array<> p = model_.chances(), residuals = status_.array() - p;
    const Matrix<> unexplained = model_.unexplained(columns);
    Vector<> chi_squares(columns.cols());
    for (Index k = 0; const auto u : unexplained.colwise()) {
      const Vector<> scores = sums_by_subject(samples_, u.array() * residuals);
      const double variance =
          std::max((u.array().square() * p * (1 - p)).sum(), scores.squaredNorm());
      chi_squares[k++] = std::pow(scores.sum(), 2) / (variance + TrendConstants::least_ridge);
    }
    Index best = 0;
    if (chi_squares.maxCoeff(&best) > Constants::telling + 2 * std::log(tried)) return best;
    return {};
  }

  /// The slopes wait for the first set, since with the gain they could stand in for it.
  [[nodiscard]] RidgeLogistic fitted() const {
    const Index count = std::ssize(sets_), slopes = count > 0 ? standard_.cols() : 0;
    const Vector<> centred = z_.array() - z_.mean();
    Matrix<> columns(z_.size(), 1 + count + slopes);
    columns << centred, centred.asDiagonal() * loose_.leftCols(count), standard_.leftCols(slopes);
    RidgeLogistic model(columns, status_, z_, loose_);
    model.tune_ridge(
        design_effect(samples_, columns, status_.array() - chances_of(z_.array()).of_yes));
    return model;
  }

  const Samples& samples_;
  const Vector<>& z_;
  Vector<> status_;
  Matrix<> standard_;
  std::vector<Set> sets_;
  std::vector<std::pair<std::size_t, Index>> products_;  // of a set and a measure
  Matrix<> loose_;                                       // the sets, and then the products
  RidgeLogistic model_;
};

/// The configuration with the effects of blanks, if any plainly tell. Even a row without a measure
/// is learned from. A wide table's risks flatter its own rows, so it gives the log odds of its
/// usable rows `out_of_fold`, and has no slopes.
[[nodiscard]] inline Configuration with_blank_effects(const Configuration& configuration,
                                                      const Samples& all,
                                                      const Vector<>& out_of_fold,
                                                      std::uint64_t seed) {
  if (!std::isnan(all.values().sum())) return configuration;
  const std::vector<Index> known =
      indices_where(all.size(), [&](Index i) { return all.status(i) != Status::unknown; });
  std::vector<Index> rows =
      sampled_rows(tally_of(all.status()), MissingValueConstants::most_rows, seed);
  for (Index& row : rows) row = known[to_size(row)];
  const Samples samples = select_rows(all, rows);

  const Vector<>& scales = configuration.scales();
  const Vector<> per_unit = (scales.array() > 0).select(scales.cwiseInverse(), 0.0);
  Vector<> z;
  Matrix<> standard(samples.size(), 0);
  if (out_of_fold.size() > 0) {
    const Tally tally = usable_tally(all);
    Vector<> each = log_odds_of(Vector<>::Constant(all.size(), tally.share(Status::positive)));
    each(usable_rows(all)) = out_of_fold;
    z = each(rows);
  } else {
    z = log_odds_of(risk(configuration, samples));
    if (scales.size() <= WideTableConstants::most_narrow)
      standard = centred_or_zero(on_scales(configuration.measures(), samples.values()),
                                 configuration.population().centres()) *
                 per_unit.asDiagonal();
  }
  BlankEffects effects = BlankRegression(samples, z, std::move(standard)).effects();
  for (BlankTerm& term : effects) term.slopes.array() *= per_unit.array();
  return {configuration.measures(), configuration.states(),     scales,
          configuration.trend(),    configuration.population(), std::move(effects)};
}

}  // namespace sojourn::egps::detail
