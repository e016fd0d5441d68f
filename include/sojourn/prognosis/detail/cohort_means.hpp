#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/prognosis/detail/alike_patients.hpp>
#include <sojourn/prognosis/detail/reported_values.hpp>

// The mean over a cohort of each patient's values y, in several scenarios, with its variance.
//
// For weights w that sum to 1, the mean is m = sum of w_i y_i. Its variance has two parts, which
// are uncorrelated because the fit is conditional on the covariates. Sampling the patients gives
// the sum of w_i^2 (y_i - m)^2; estimating the parameters gives g' V g, for the gradient g of m.
namespace sojourn::detail {

/// What a scenario does to a patient, such as giving them one level of a treatment.
using Scenario = std::function<void(PatientRow&)>;

class CohortMeans {
 public:
  /// The `patients` have no problems, and positive weights.
  CohortMeans(const PrognosticModel& model, const ValueLayout& layout,
              std::vector<PatientRow> patients, std::vector<Scenario> scenarios,
              const ParallelOptions& options)
      : scenarios_(std::move(scenarios)), size_(layout.size()), subjects_(std::ssize(patients)) {
    AlikePatients alike = join_alike(std::move(patients));
    rows_ = std::move(alike.rows);
    squared_weights_ = std::move(alike.squared_weights);
    weights_.resize(std::ssize(rows_));
    std::ranges::transform(rows_, weights_.begin(), &PatientRow::weight);
    const DeltaDraws draws{model.directions};
    // An accurate solution costs about four rough ones.
    const auto work = static_cast<double>(4 * std::ssize(rows_));
    const double share =
        work /
        (work + static_cast<double>(draws.size() * std::min(std::ssize(rows_), sample_size)));
    const auto between = [&](double from, double to) -> ParallelOptions {
      return {options.threads, stretch_of(options.progress, from, to)};
    };
    const Vector<> risks =
        add_moments(ReportedValues(model, layout, rows_), layout, between(0, share));
    if (draws.size() > 0)
      add_gradients(ReportedValues(model, layout, rows_, true), draws, risks, between(share, 1));
  }

  [[nodiscard]] double mean(Index scenario, Index value) const {
    return sums_(value, 4 * scenario);
  }
  /// The mean of the patients' numerical errors, in the worst scenario.
  [[nodiscard]] double error() const {
    return sums_(size_, Eigen::seqN(0, std::ssize(scenarios_), 4)).maxCoeff();
  }

  /// The variance of a m_s - b m_0, where m_s is the mean in the scenario and m_0 that in the
  /// first.
  [[nodiscard]] double variance(Index s, Index value, double a = 1.0, double b = 0.0) const {
    const auto sum = [&](Index scenario, Index kind) { return sums_(value, 4 * scenario + kind); };
    const double centre = a * mean(s, value) - b * mean(0, value);
    const double squares = a * a * sum(s, 2) - 2 * a * b * sum(s, 3) + b * b * sum(0, 2) -
                           2 * centre * (a * sum(s, 1) - b * sum(0, 1)) +
                           centre * centre * squared_weights_.sum();
    const auto n = static_cast<double>(subjects_);
    const double of_sampling = n > 1 ? std::max(squares, 0.0) * n / (n - 1) : 0.0;
    if (gradients_.empty()) return of_sampling;

    // The two halves of the sample err independently, so their product is unbiased for g' V g.
    const auto gradient = [&](Index half) -> Vector<> {
      return a * gradients_[to_size(2 * s + half)].col(value) -
             b * gradients_[to_size(half)].col(value);
    };
    const Vector<> one = gradient(0), other = gradient(1);
    return of_sampling + std::max(one.dot(other), ((one + other) / 2).squaredNorm() / 2);
  }

 private:
  /// The gradient is a mean over so many patients, spread evenly over the cohort's risks. That errs
  /// in a standard error by a percent or two.
  static constexpr Index sample_size = 128;

  /// All the patients in the first scenario, then all in the next, and so on.
  [[nodiscard]] std::vector<PatientRow> in_scenarios(std::span<const PatientRow> patients) const {
    std::vector<PatientRow> all;
    all.reserve(patients.size() * scenarios_.size());
    for (const Scenario& scenario : scenarios_)
      for (const PatientRow& row : patients) scenario(all.emplace_back(row));
    return all;
  }

  /// Returns each row's risk in the first scenario, summed over the times.
  [[nodiscard]] Vector<> add_moments(const ReportedValues& values_of, const ValueLayout& layout,
                                     const ParallelOptions& options) {
    constexpr Index batch_size = 128;
    const Index scenarios = std::ssize(scenarios_);
    Vector<> risks(std::ssize(rows_));
    std::vector<Matrix<>> parts(to_size((risks.size() + batch_size - 1) / batch_size));
    const auto batch = [&](Index first, std::span<const PatientRow> some) {
      const Index n = std::ssize(some);
      const Matrix<> all = values_of(in_scenarios(some)), reference = all.topRows(n);
      const Vector<> w = weights_.segment(first, n), w2 = squared_weights_.segment(first, n);
      risks.segment(first, n) = reference.leftCols(layout.count()).rowwise().sum();
      const auto sum = [](const Matrix<>& y, const Vector<>& by) -> Vector<> {
        return y.transpose() * by;
      };
      Matrix<>& part = parts[to_size(first / batch_size)];
      part.resize(all.cols(), 4 * scenarios);
      for (Index s = 0; s < scenarios; ++s) {
        const Matrix<> y = all.middleRows(s * n, n);
        part.middleCols(4 * s, 4) << sum(y, w), sum(y, w2), sum(y.cwiseProduct(y), w2),
            sum(y.cwiseProduct(reference), w2);
      }
    };
    for_batches(rows_, batch, options, batch_size);
    sums_.setZero(size_ + 1, 4 * scenarios);
    for (const Matrix<>& part : parts) sums_ += part;
    return risks;
  }

  /// Some rows, and their weights in each of two halves.
  [[nodiscard]] std::pair<std::vector<PatientRow>, Matrix<>> sample(const Vector<>& risks) const {
    if (std::ssize(rows_) <= sample_size) return {rows_, weights_.replicate(1, 2)};
    std::vector<Index> order = indices_below(risks.size());
    std::ranges::stable_sort(order, {}, [&](Index row) { return risks[row]; });
    std::vector<PatientRow> chosen;
    Matrix<> weights = Matrix<>::Zero(sample_size, 2);
    double below = 0.0;
    auto row = order.begin();
    for (Index k = 0; k < sample_size; ++k) {
      const double place = (static_cast<double>(k) + 0.5) / sample_size;
      while (row + 1 != order.end() && below + weights_[*row] < place) below += weights_[*row++];
      chosen.push_back(rows_[to_size(*row)]);
      weights(k, (k + 1) / 2 % 2) = 2.0 / sample_size;  // ABBA, so that neither has higher risks
    }
    return {std::move(chosen), std::move(weights)};
  }

  void add_gradients(const ReportedValues& values_of, const DeltaDraws& draws,
                     const Vector<>& risks, const ParallelOptions& options) {
    const auto chosen = sample(risks);
    const Matrix<>& weights = chosen.second;
    const std::vector<PatientRow> patients = in_scenarios(chosen.first);
    const Matrix<> centre = values_of(patients);
    gradients_.assign(2 * scenarios_.size(), Matrix<>(draws.size(), centre.cols()));
    const auto along = [&](Index k) {
      const Matrix<> slopes = (values_of(patients, draws[k]) - centre) / DeltaDraws::step;
      for (Index g = 0; g < std::ssize(gradients_); ++g)
        gradients_[to_size(g)].row(k) = weights.col(g % 2).transpose() *
                                        slopes.middleRows(g / 2 * weights.rows(), weights.rows());
    };
    parallel_for(draws.size(), along, options);
  }

  std::vector<Scenario> scenarios_;
  Index size_, subjects_;
  std::vector<PatientRow> rows_;
  Vector<> weights_, squared_weights_;  ///< The sums over the patients who share each row.
  /// A row for each value. For each scenario, the sums of w y, w^2 y, w^2 y^2 and w^2 y y_0.
  Matrix<> sums_;
  std::vector<Matrix<>> gradients_;  ///< For each scenario and half, with a row for each draw.
};

}  // namespace sojourn::detail
