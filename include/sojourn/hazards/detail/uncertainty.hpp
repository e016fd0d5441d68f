#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/random.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// The covariance of a model's coefficients as a sum of d d' over directions d.
class Uncertainty {
 public:
  /// Only the moves that `matter` are moved.
  template <std::predicate<const MoveHazard&> Matters>
  Uncertainty(const HazardModel& model, const Matters& matters) : model_(&model) {
    for (std::size_t m = 0; const Matrix<>& covariance : model.covariance) {
      Block block;
      std::vector<Index> kept;
      for (Index first = 0; first < covariance.rows(); first += model.moves[m++].size()) {
        if (!matters(model.moves[m])) continue;
        block.moves.push_back(m);
        for (Index i = 0; i < model.moves[m].size(); ++i) kept.push_back(first + i);
      }
      if (kept.empty()) continue;
      const Eigen::LDLT<Matrix<>> factors(covariance(kept, kept));
      block.root =
          factors.transpositionsP().transpose() *
          (Matrix<>(factors.matrixL()) * factors.vectorD().cwiseMax(0.0).cwiseSqrt().asDiagonal());
      size_ += block.root.cols();
      blocks_.push_back(std::move(block));
    }
  }

  /// The number of directions.
  [[nodiscard]] Index size() const { return size_; }

  /// Moves the coefficients of a copy of the model's moves by the sum of weights[k] times direction
  /// k.
  void move(std::span<MoveHazard> moves, const Vector<>& weights) const {
    for (Index direction = 0; const Block& block : blocks_) {
      const Vector<> step = block.root * weights.segment(direction, block.root.cols());
      direction += block.root.cols();
      for (Index first = 0; const std::size_t m : block.moves) {
        const Vector<>& estimate = model_->moves[m].coefficients;
        moves[m].coefficients = estimate + step.segment(first, estimate.size());
        first += estimate.size();
      }
    }
  }

  /// The delta method's variance of each entry of statistic(moves). With more than the `most`
  /// directions it takes so many random sums of them, which errs in a standard error by 1 / sqrt(2
  /// most).
  template <std::invocable<std::span<const MoveHazard>> Statistic>
  [[nodiscard]] Array<> variances(const Statistic& statistic, Index most) const {
    constexpr double step = 1e-4;
    std::vector<MoveHazard> moves = model_->moves;
    const Array<> centre = statistic(moves);
    Array<> sum = Array<>::Zero(centre.size());
    Random random(1);
    const auto sign = [&] {
      return (random.uniform() < 0.5 ? -1 : 1) / std::sqrt(static_cast<double>(most));
    };
    for (Index k = 0; k < std::min(size_, most); ++k) {
      move(moves, step * (size_ <= most ? Vector<>(Vector<>::Unit(size_, k))
                                        : Vector<>(Vector<>::NullaryExpr(size_, sign))));
      sum += ((statistic(moves) - centre) / step).square();
    }
    return sum;
  }

 private:
  struct Block {
    std::vector<std::size_t> moves;
    Matrix<> root;  ///< Its columns are the directions.
  };

  const HazardModel* model_;
  std::vector<Block> blocks_;
  Index size_ = 0;
};

}  // namespace sojourn::detail
