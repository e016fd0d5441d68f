#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <boost/math/tools/minima.hpp>

#include <sojourn/dbn/detail/structure/term_regression.hpp>

namespace sojourn::dbn::detail {

/// The table of a target among cases, as a regression on any number of other nodes.
class TargetModel {
 public:
  using Lines = std::vector<RegressionLine>;

  TargetModel(const Study& study, const Nodes& nodes, const CodedSlices& cases, std::size_t node,
              ParentRules rules)
      : cases_(&cases),
        node_(node),
        width_(to_index(nodes.state_count(node))),
        blank_(study, nodes, std::move(rules), OutcomeTerms({}), Vector<>::Zero(width_ - 1)),
        regression_(blank_),
        shifts_(Vector<>::Zero(width_ - 1)) {}

  [[nodiscard]] std::size_t node() const { return node_; }
  [[nodiscard]] const TermRegression& regression() const { return regression_; }

  /// A case without gaps stands once, and any other once for each completion.
  [[nodiscard]] Lines lines(std::span<const StateColumns> completions) const {
    Lines all;
    for (std::size_t row = 0; row < cases_->size(); ++row) {
      const auto used = cases_->has_gap(row) ? completions : completions.first(1);
      for (const StateColumns& states : used)
        all.push_back({&states, row, 0, states[node_][row], 1 / static_cast<double>(used.size())});
    }
    return all;
  }

  /// Fits the coefficients, and if asked chooses them anew.
  void update(const Lines& lines, bool choose) {
    if (choose) regression_.choose(thinned(lines));
    regression_.refit(lines);
  }

  void drop(std::size_t parent, const Lines& lines) { regression_.drop(parent, lines); }

  [[nodiscard]] double odds(const StateColumns& states, std::size_t row, Index state) const {
    return regression_.odds(states, row, 0, state);
  }

  /// Of the state that the target has in a row of `states`.
  [[nodiscard]] double chance(const StateColumns& states, std::size_t row) const {
    double total = 1;
    for (Index state = 1; state < width_; ++state) total += odds(states, row, state);
    return odds(states, row, states[node_][row]) / total;
  }

  /// Terms that are chosen for their size are too large. So the log-odds are multiplied by the
  /// slope that suits them when they are chosen and fitted without each fold of the cases (van
  /// Houwelingen and le Cessie, 1990). A resample may repeat one of the `subjects`, which stays in
  /// one fold.
  void find_shrinkage(const Lines& all, std::span<const Index> subjects) {
    constexpr Index folds = 5;
    constexpr double negligible = 0.02;  // of the gain, if chance gave 1/2 to every term on offer
    const Matrix<> fitted = log_odds(regression_, all);
    const double gain =
        recalibrated(all, fitted, 1).at.value - recalibrated(all, fitted, 0).at.value;
    if (static_cast<double>(blank_.terms().size() * (width_ - 1)) / 2 < negligible * gain) return;
    const Lines lines = thinned(all);
    Matrix<> unseen(lines.size(), width_);
    for (Index fold = 0; fold < folds; ++fold) {
      const auto is_held = [&](const RegressionLine& line) {
        return subjects[line.row] % folds == fold;
      };
      Lines rest = lines;
      std::erase_if(rest, is_held);
      if (rest.empty()) return;
      TermRegression without = blank_;
      without.choose(rest);
      const std::vector<Index> held = sojourn::detail::indices_where(
          std::ssize(lines), [&](Index i) { return is_held(lines[to_size(i)]); });
      unseen(held, Eigen::indexing::all) = log_odds(without, lines)(held, Eigen::indexing::all);
    }
    constexpr double least = 0.05;
    constexpr int bits = 8;
    const auto loss = [&](double slope) { return -recalibrated(lines, unseen, slope).at.value; };
    shrinkage_ = boost::math::tools::brent_find_minima(loss, least, 1.0, bits).first;
    shifts_ = recalibrated(all, fitted, shrinkage_).x;
  }

  [[nodiscard]] Formula formula() const {
    Formula shrunk = regression_.formula(0);
    for (Index state = 1; state < width_; ++state) {
      scale_log_odds(shrunk, state, shrinkage_);
      shrunk.baseline(0, state) += shifts_[state - 1];
    }
    return shrunk;
  }

 private:
  [[nodiscard]] Matrix<> log_odds(const TermRegression& regression, const Lines& lines) const {
    Matrix<> all = Matrix<>::Zero(std::ssize(lines), width_);
    for (Index state = 1; state < width_; ++state)
      for (Index i = 0; const RegressionLine& line : lines)
        all(i++, state) = std::log(regression.odds(*line.states, line.row, 0, state));
    return all;
  }

  /// The best intercepts to add to some log-odds, once those are multiplied by `slope`.
  [[nodiscard]] sojourn::detail::NewtonMaximum recalibrated(const Lines& lines,
                                                            const Matrix<>& scores,
                                                            double slope) const {
    constexpr double slight_prior = 1e-3;  // for a state that is never seen
    Multinomial model{.design = Matrix<>::Ones(scores.rows(), 1),
                      .counts = Matrix<>::Zero(scores.rows(), width_),
                      .penalty = Matrix<>::Constant(1, 1, slight_prior),
                      .offset = slope * scores};
    for (Index i = 0; const RegressionLine& line : lines)
      model.counts(i++, line.state) = line.weight;
    return sojourn::detail::newton_maximum(model, Vector<>::Zero(width_ - 1), {.tolerance = 1e-4});
  }

  /// An even sample of the lines of each state that has very many. As in a case-control study, that
  /// changes only the intercepts.
  [[nodiscard]] Lines thinned(const Lines& lines) const {
    constexpr double most_of_a_state = 10'000;
    Array<> counts = Array<>::Zero(width_), due = Array<>::Zero(width_);
    for (const RegressionLine& line : lines) counts[line.state] += line.weight;
    Lines fewer;
    for (const RegressionLine& line : lines) {
      due[line.state] += std::min(1.0, most_of_a_state / counts[line.state]);
      if (due[line.state] < 1) continue;
      due[line.state] -= 1;
      fewer.push_back(line);
    }
    return fewer;
  }

  const CodedSlices* cases_;
  std::size_t node_;
  Index width_;
  TermRegression blank_, regression_;
  double shrinkage_ = 1;
  Vector<> shifts_;  // of the intercepts, after the shrinkage
};

}  // namespace sojourn::dbn::detail
