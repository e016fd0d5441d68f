#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/batches.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>
#include <sojourn/panel/detail/recursion.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn::detail {

/// What is wanted of the likelihood. For runs with weights w and scores s, the outer product is the
/// sum of w s s', which estimates the information, and the variance of the score that of w^2 s s'.
enum class PanelOrder { value, gradient, outer_product, score_variance };

struct PanelValue {
  double value = 0.0;
  Vector<> gradient{};
  Matrix<> products{};
  Vector<> events{};            ///< The mean number of each move, given the records.
  Index impossible = no_place;  ///< A subject whose records have no chance.
};

/// The log-likelihood as a function of a model's first coefficients. The data must outlive it.
class PanelLikelihood {
 public:
  PanelLikelihood(const PanelData& data, PanelModel model, int threads)
      : data_(&data),
        model_(std::move(model)),
        graph_(model_),
        batches_(data, model_),
        threads_(threads) {
    // The parts are summed in order, and do not depend on the number of threads.
    constexpr Index work_of_part = 20'000, most_parts = 32;  // in steps times rates
    const Index steps = std::ssize(batches_.steps);
    const Index size = std::max(work_of_part / std::ssize(graph_.rates), steps / most_parts);
    for (Index b = 0, begun = 0; const RunBatch& batch : batches_.batches) {
      if (batch.first_step - begun > size) {
        parts_.push_back(b);
        begun = batch.first_step;
      }
      ++b;
    }
    parts_.push_back(std::ssize(batches_.batches));
  }

  [[nodiscard]] PanelValue operator()(const Vector<>& theta, PanelOrder order) {
    model_.coefficients.head(theta.size()) = theta;
    const PanelTables tables(model_, *data_);
    std::vector<PanelValue> parts(parts_.size() - 1);
    const auto work = [&](Index p) {
      parts[to_size(p)] = part(tables, to_size(p), theta.size(), order);
    };
    parallel_for(std::ssize(parts), work, {threads_});
    PanelValue sum = std::move(parts[0]);
    for (std::size_t p = 1; p < parts.size(); ++p) {
      sum.value += parts[p].value;
      sum.gradient += parts[p].gradient;
      sum.products += parts[p].products;
      sum.events += parts[p].events;
      sum.impossible = std::max(sum.impossible, parts[p].impossible);
    }
    sum.products = Matrix<>(sum.products.selfadjointView<Eigen::Lower>());
    return sum;
  }

 private:
  [[nodiscard]] PanelValue part(const PanelTables& tables, std::size_t p, Index size,
                                PanelOrder order) const {
    constexpr Index pile = 32 * lane_count;  // so many scores are multiplied at once
    // The series of a model with phases is longer, and its answer less exact for other reasons.
    const double tolerance = graph_.phases() > model_.states.size() ? 1e-9 : 1e-12;
    const Index width = order >= PanelOrder::outer_product ? size : 0;
    PanelValue sum{.gradient = Vector<>::Zero(size),
                   .products = Matrix<>::Zero(width, width),
                   .events = Vector<>::Zero(std::ssize(model_.moves))};
    PanelRecursion recursion(graph_, batches_, tables, tolerance);
    Matrix<> scores(pile, width);
    Vector<> weights(pile);
    for (Index b = parts_[p], rows = 0; b < parts_[p + 1]; ++b) {
      const RunBatch& batch = batches_.batches[to_size(b)];
      const Lanes weight = batch.count * batch.weight, values = recursion.forward(batch);
      sum.value += (weight * values).sum();
      if (!std::isfinite(sum.value)) {
        const auto* bad = std::find_if(values.data(), values.data() + lane_count - 1,
                                       [](double value) { return !std::isfinite(value); });
        sum.impossible = batch.subjects[to_size(bad - values.data())];
        sum.value = -infinity;
        break;
      }
      if (order == PanelOrder::value) continue;
      recursion.backward(batch);
      for (Index i = 0; i < size; ++i) sum.gradient[i] += (weight * recursion.scores[i]).sum();
      for (Index m = 0; m < sum.events.size(); ++m)
        sum.events[m] += (batch.count * recursion.events[m]).sum();
      if (width == 0) continue;
      for (Index i = 0; i < size; ++i)
        scores.col(i).segment<lane_count>(rows) = recursion.scores[i];
      weights.segment<lane_count>(rows) =
          order == PanelOrder::score_variance ? Lanes(weight * batch.weight) : weight;
      rows += lane_count;
      if (rows < pile && b + 1 < parts_[p + 1]) continue;
      add_weighted_gram(sum.products, scores.topRows(rows), weights.head(rows));
      rows = 0;
    }
    return sum;
  }

  const PanelData* data_;
  PanelModel model_;
  PhaseGraph graph_;
  RunBatches batches_;
  int threads_;
  std::vector<Index> parts_{0};  ///< The first batch of each, and then their number.
};

}  // namespace sojourn::detail
