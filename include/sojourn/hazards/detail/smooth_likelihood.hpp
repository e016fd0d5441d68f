#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/move_data.hpp>
#include <sojourn/hazards/detail/time_cells.hpp>

namespace sojourn::detail {

/// The log-likelihood of a smooth hazard: the sum of log h over events, less the integral of h
/// over the time at risk.
///
/// Cell c has the baseline's integral m_c, and B_c = d log m_c / d theta. In band b, episode i has
/// the weighted hazard ratio r_ib = w_i exp(x_i' beta + z_i' Gamma' D_b), and expects
/// mu_ib = r_ib (the baseline's integral over its time in the band) events. This is a Poisson
/// regression with a row v = (B_c, x_i, z_i (x) D_b) for each episode in each cell, so the gradient
/// is the sum of (events - mu) v, and the information that of mu v v'. No such row is ever made:
/// the sums over B_c need only the risk sums R_c = sum over i of r_ib (its share of c) (1, x_i,
/// z_i).
class SmoothLikelihood {
 public:
  SmoothLikelihood(const MoveHazard& move, const MoveData& data,
                   std::shared_ptr<const TimeCells> cells)
      : cells_(std::move(cells)),
        design_(std::make_shared<const Design>(move, data)),
        is_event_(data.is_event()),
        band_of_(design_->drifting > 0 ? cells_->band_of : Eigen::ArrayXi::Zero(cells_->size())),
        drift_(design_->drifting > 0 ? cells_->drift : Matrix<>(1, 0)) {
    set_weights(data.weights());
  }

  [[nodiscard]] const Array<>& weights() const { return weights_; }

  void set_weights(Array<> weights) {
    weights_ = std::move(weights);
    const Vector<> events = weights_ * is_event_;
    const auto z = design_->columns.rightCols(design_->drifting);
    cell_events_.setZero(cells_->size());
    Matrix<> band_events = Matrix<>::Zero(drift_.rows(), z.cols());
    for (Index i = 0; i < events.size(); ++i) {
      const Index cell = cells_->stops.cell[i];
      cell_events_[cell] += events[i];
      if (z.cols() > 0 && events[i] > 0) band_events.row(band_of_[cell]) += events[i] * z.row(i);
    }
    effect_events_.resize(design_->fixed + drift_size());
    effect_events_.head(design_->fixed) =
        design_->columns.middleCols(1, design_->fixed).transpose() * events;
    effect_events_.tail(drift_size()) = (drift_.transpose() * band_events).reshaped();
  }

  [[nodiscard]] Quadratic operator()(const Vector<>& theta) const {
    const Baseline baseline = baseline_at(theta);
    const Index k = baseline.slopes.cols(), p = design_->fixed, effects = theta.size() - k;
    Sums sums(*this);
    for (Index first = 0; first < weights_.size(); first += block)
      add_block(risks_at(theta, baseline, first, std::min(block, weights_.size() - first)), sums);

    // Each cell's expected events times (1, x, z), and from those times (x, z (x) D).
    const Matrix<> expected = baseline.mass.matrix().asDiagonal() * risk_sums(sums);
    Matrix<> by_effect(cells_->size(), effects);
    by_effect << expected.middleCols(1, p),
        row_products(expected.rightCols(design_->drifting), drift_(band_of_, Eigen::indexing::all));

    Quadratic at = Quadratic::zero(theta.size());
    at.value = cell_events_.dot((baseline.mass / widths_of(cells_->edges)).log().matrix()) +
               effect_events_.dot(theta.tail(effects)) - expected.col(0).sum();
    at.gradient << baseline.slopes.transpose() * (cell_events_ - expected.col(0)),
        effect_events_ - by_effect.colwise().sum().transpose();
    Matrix<> lower = Matrix<>::Zero(theta.size(), theta.size());
    lower.topLeftCorner(k, k) = weighted_gram(baseline.slopes, expected.col(0));
    lower.bottomLeftCorner(effects, k) = by_effect.transpose() * baseline.slopes;
    lower.block(k, k, p, p) = sums.fixed;
    lower.block(k + p, k, drift_size(), p) = sums.crossed;
    lower.bottomRightCorner(drift_size(), drift_size()) = drift_information(sums);
    at.information = lower.selfadjointView<Eigen::Lower>();
    return at;
  }

  /// The share of the gradient of each of `count` episodes from the `first`.
  [[nodiscard]] Matrix<> scores(const Vector<>& theta, Index first, Index count) const {
    const Baseline baseline = baseline_at(theta);
    const Risks risks = risks_at(theta, baseline, first, count);
    const Matrix<> in_cell = baseline.mass.matrix().asDiagonal() * baseline.slopes;
    Matrix<> earlier_in_band(in_cell.rows(), in_cell.cols());
    Matrix<> in_band = Matrix<>::Zero(drift_.rows(), in_cell.cols());
    for (Index c = 0; c < in_cell.rows(); ++c) {
      earlier_in_band.row(c) = in_band.row(band_of_[c]);
      in_band.row(band_of_[c]) += in_cell.row(c);
    }
    const auto within_band = [&](const TimeCells::Places& places) -> Matrix<> {
      const Eigen::ArrayXi cell = places.cell.segment(first, count);
      return ratios_at(risks, places).asDiagonal() *
             (earlier_in_band(cell, Eigen::indexing::all) +
              places.share.segment(first, count).matrix().asDiagonal() *
                  Matrix<>(in_cell(cell, Eigen::indexing::all)));
    };
    Matrix<> expected = risks.whole_bands * in_band + within_band(cells_->stops);
    if (cells_->has_late_starts()) expected -= within_band(cells_->starts);

    const Vector<> events = (weights_ * is_event_).segment(first, count);
    const Eigen::ArrayXi cell = cells_->stops.cell.segment(first, count), band = band_of_(cell);
    const auto rows = design_->columns.middleRows(first, count);
    Matrix<> scores(count, theta.size());
    scores << events.asDiagonal() * Matrix<>(baseline.slopes(cell, Eigen::indexing::all)) -
                  expected,
        (events - risks.expected.rowwise().sum()).asDiagonal() * rows.middleCols(1, design_->fixed),
        row_products(rows.rightCols(design_->drifting),
                     events.asDiagonal() * Matrix<>(drift_(band, Eigen::indexing::all)) -
                         risks.expected * drift_);
    return scores;
  }

  /// The score of a new term is the sum of its column times `scores`, and its information, if the
  /// other coefficients were known, that of the square times `variances`. Column 0 is for a term
  /// that is constant in time, and column 1, if any effect drifts, for one that rises steadily.
  struct Residuals {
    Matrix<> scores, variances;
  };

  [[nodiscard]] Residuals residuals(const Vector<>& theta) const {
    Matrix<> shapes = Matrix<>::Ones(drift_.rows(), drift_.cols() > 0 ? 2 : 1);
    if (drift_.cols() > 0) shapes.col(1) = drift_.col(0);
    const Matrix<> expected = risks_at(theta, baseline_at(theta), 0, weights_.size()).expected;
    const Eigen::ArrayXi band = band_of_(cells_->stops.cell);
    const Vector<> events = weights_ * is_event_;
    return {events.asDiagonal() * Matrix<>(shapes(band, Eigen::indexing::all)) - expected * shapes,
            expected * shapes.cwiseAbs2()};
  }

  /// What the log-likelihood gains when each event has the baseline at its own time, and not its
  /// cell's mean. An event in an interval has the interval's width too.
  [[nodiscard]] double gain_at_exact_times(const MoveHazard& move, const MoveData& data) const {
    const Array<> log_means =
        (baseline_at(move.coefficients).mass / widths_of(cells_->edges)).log();
    std::vector<double> times, weights;
    double gain = 0.0;
    for (Index i = 0; i < data.size(); ++i) {
      const Episode& episode = data.episodes()[to_size(i)];
      if (episode.to != data.to) continue;
      if (episode.upper > episode.lower) {
        gain += weights_[i] * std::log((episode.upper - episode.lower) / move.unit);
        continue;
      }
      gain -= weights_[i] * (log_means[cells_->stops.cell[i]] + std::log(move.unit));
      times.push_back(episode.stop / move.unit);
      weights.push_back(weights_[i]);
    }
    const Array<> logs =
        move.smooth.log_hazard(Eigen::Map<Array<>>(times.data(), std::ssize(times)),
                               move.coefficients.head(move.smooth.size()));
    return gain + (logs * Eigen::Map<Array<>>(weights.data(), logs.size())).sum();
  }

 private:
  static constexpr Index block = 256;  // so many episodes stay in the cache

  struct Baseline {
    Array<> mass;         ///< m_c
    Matrix<> slopes;      ///< B_c
    Array<> before;       ///< The integral up to each cell.
    Array<> band_starts;  ///< The same for each band, and then the whole.
  };

  /// For a block of episodes, with a column for each band.
  struct Risks {
    Index first;
    Matrix<> ratios;       ///< r
    Matrix<> expected;     ///< mu
    Matrix<> whole_bands;  ///< r in the bands before that of the stop, but not before the start's.
  };

  /// An episode is at risk from the origin to its stop, less from the origin to its start. Each of
  /// those covers whole bands, then whole cells, and then a share of a cell.
  struct Sums {
    explicit Sums(const SmoothLikelihood& of)
        : in_bands(Matrix<>::Zero(of.drift_.rows(), of.design_->columns.cols())),
          ending(Matrix<>::Zero(of.cells_->size(), in_bands.cols())),
          in_cells(ending),
          fixed(Matrix<>::Zero(of.design_->fixed, of.design_->fixed)),
          crossed(Matrix<>::Zero(of.drift_size(), of.design_->fixed)),
          drifting(to_size(of.drift_.rows()),
                   Matrix<>::Zero(of.design_->drifting, of.design_->drifting)) {}

    Matrix<> in_bands, ending, in_cells;
    Matrix<> fixed, crossed;         ///< The information of x with x, and of z (x) D with x.
    std::vector<Matrix<>> drifting;  ///< The sum of mu z z' in each band.
  };

  [[nodiscard]] Index drift_size() const { return design_->drifting * drift_.cols(); }

  /// Row i is the Kronecker product of the rows i.
  [[nodiscard]] static Matrix<> row_products(const Matrix<>& left, const Matrix<>& right) {
    Matrix<> products(left.rows(), left.cols() * right.cols());
    for (Index j = 0; j < left.cols(); ++j)
      products.middleCols(j * right.cols(), right.cols()) = left.col(j).asDiagonal() * right;
    return products;
  }

  [[nodiscard]] Baseline baseline_at(const Vector<>& theta) const {
    const Matrix<>& basis = cells_->basis;
    const Vector<> hazard = (basis * theta.head(basis.cols())).array().max(-300).min(300).exp();
    const Vector<> mass = cells_->quadrature * hazard;
    Baseline baseline{.mass = mass,
                      .slopes = cells_->quadrature * Matrix<>(hazard.asDiagonal() * basis),
                      .before = Array<>(mass.size()),
                      .band_starts = Array<>::Zero(drift_.rows() + 1)};
    baseline.slopes.array().colwise() /= baseline.mass;
    double total = 0.0;
    for (Index c = 0; c < mass.size(); ++c) {
      baseline.before[c] = total;
      baseline.band_starts[band_of_[c] + 1] = total += mass[c];
    }
    return baseline;
  }

  [[nodiscard]] Risks risks_at(const Vector<>& theta, const Baseline& baseline, Index first,
                               Index count) const {
    const Index bands = drift_.rows(), q = design_->drifting;
    const auto rows = design_->columns.middleRows(first, count);
    const Vector<> fixed =
        rows.middleCols(1, design_->fixed) * theta.segment(baseline.slopes.cols(), design_->fixed);
    Matrix<> log_ratios(count, bands);
    log_ratios.colwise() = fixed;
    if (q > 0)
      log_ratios.noalias() +=
          rows.rightCols(q) *
          (drift_ * theta.tail(drift_size()).reshaped(drift_.cols(), q)).transpose();

    const auto integral_to = [&](const TimeCells::Places& places) {
      return Array<>(Array<>::NullaryExpr(count, [&](Index i) {
        const Index c = places.cell[first + i];
        return baseline.before[c] + places.share[first + i] * baseline.mass[c];
      }));
    };
    const bool late = cells_->has_late_starts();
    const Array<> stop = integral_to(cells_->stops);
    const Array<> start = late ? integral_to(cells_->starts) : Array<>::Zero(count);
    Risks risks{first, Matrix<>(count, bands), Matrix<>(count, bands),
                Matrix<>::Zero(count, bands)};
    for (Index b = 0; b < bands; ++b) {
      auto ratios = risks.ratios.col(b).array();
      ratios = weights_.segment(first, count);
      if (rows.cols() > 1) ratios *= bounded_exp(log_ratios.col(b).array());
      const double low = baseline.band_starts[b], high = baseline.band_starts[b + 1];
      risks.expected.col(b) = ratios * (stop.min(high) - start.max(low)).max(0.0);
    }
    for (Index i = 0; i < count && bands > 1; ++i)
      for (Index b = late ? band_of_[cells_->starts.cell[first + i]] : 0,
                 end = band_of_[cells_->stops.cell[first + i]];
           b < end; ++b)
        risks.whole_bands(i, b) = risks.ratios(i, b);
    return risks;
  }

  [[nodiscard]] Vector<> ratios_at(const Risks& risks, const TimeCells::Places& places) const {
    return Vector<>::NullaryExpr(risks.ratios.rows(), [&](Index i) {
      return risks.ratios(i, band_of_[places.cell[risks.first + i]]);
    });
  }

  void add_block(const Risks& risks, Sums& sums) const {
    const auto rows = design_->columns.middleRows(risks.first, risks.ratios.rows());
    const auto add_ends = [&](const TimeCells::Places& places, double sign) {
      const Vector<> ratios = sign * ratios_at(risks, places);
      for (Index i = 0; i < rows.rows(); ++i) {
        const Index c = places.cell[risks.first + i];
        const double share = places.share[risks.first + i];
        for (Index j = 0; j < rows.cols(); ++j) {
          const double value = ratios[i] * rows(i, j);
          sums.ending(c, j) += value;
          sums.in_cells(c, j) += share * value;
        }
      }
    };
    add_ends(cells_->stops, 1.0);
    if (cells_->has_late_starts()) add_ends(cells_->starts, -1.0);

    const auto x = rows.middleCols(1, design_->fixed);
    if (x.cols() > 0) add_weighted_gram(sums.fixed, x, Vector<>(risks.expected.rowwise().sum()));
    if (design_->drifting == 0) return;
    const Matrix<> z = rows.rightCols(design_->drifting);
    sums.in_bands.noalias() += risks.whole_bands.transpose() * rows;
    sums.crossed.noalias() += row_products(z, risks.expected * drift_).transpose() * x;
    for (Index b = 0; b < drift_.rows(); ++b)
      add_weighted_gram(sums.drifting[to_size(b)], z, risks.expected.col(b));
  }

  /// R_c. Whoever ends in a later cell of the band was at risk throughout this one.
  [[nodiscard]] Matrix<> risk_sums(const Sums& sums) const {
    Matrix<> at_risk = sums.in_cells, later = sums.in_bands;
    for (Index c = at_risk.rows() - 1; c >= 0; --c) {
      at_risk.row(c) += later.row(band_of_[c]);
      later.row(band_of_[c]) += sums.ending.row(c);
    }
    at_risk.col(0) = at_risk.col(0).cwiseMax(0.0);  // where nobody is at risk, rounding is left
    return at_risk;
  }

  /// The sum over bands of (sum of mu z z') (x) D_b D_b', in the lower half.
  [[nodiscard]] Matrix<> drift_information(const Sums& sums) const {
    const Index size = drift_.cols();
    Matrix<> information = Matrix<>::Zero(drift_size(), drift_size());
    for (Index b = 0; b < drift_.rows(); ++b) {
      const Matrix<> outer = drift_.row(b).transpose() * drift_.row(b);
      for (Index j = 0; j < design_->drifting; ++j)
        for (Index i = j; i < design_->drifting; ++i)
          information.block(i * size, j * size, size, size) +=
              sums.drifting[to_size(b)](i, j) * outer;
    }
    return information;
  }

  std::shared_ptr<const TimeCells> cells_;
  std::shared_ptr<const Design> design_;
  Array<> is_event_, weights_;
  Eigen::ArrayXi band_of_;  ///< There is one band if no effect drifts.
  Matrix<> drift_;          ///< D
  Vector<> cell_events_;
  Vector<> effect_events_;  ///< The sum of (x, z (x) D) over the events.
};

}  // namespace sojourn::detail
