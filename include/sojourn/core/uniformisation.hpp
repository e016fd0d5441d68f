#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/grid.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Where an absorbing chain is at some time.
template <RealNumber Real = double>
struct PhaseOccupancy {
  Vector<Real> phases{};  ///< The chance of each phase, over exp(log_scale): it never underflows.
  Real log_scale = 0;
  Real absorbed = 0;  ///< The chance of having left them.
};

/// start exp(T t) for a sub-generator T, with relative accuracy in each entry however stiff T is.
///
/// With a rate r above every phase's, P = I + T / r has no negative entry, and exp(T / r) is the
/// Poisson sum of its powers. Squaring that gives a ladder of exp(2^j T / r), and a time climbs the
/// rungs of its binary digits. Nothing is subtracted. Rungs are kept, so later times are cheap.
template <RealNumber Real = double>
class Uniformisation {
 public:
  /// The diagonal of `generator` is not read: it follows from the other rates and `exit_rates`.
  Uniformisation(const Vector<Real>& start, const Matrix<Real>& generator,
                 const Vector<Real>& exit_rates)
      : phases_(start.size()), width_(detail::padded<Real>(phases_ + 1)) {
    require(phases_ > 0 && generator.rows() == phases_ && generator.cols() == phases_ &&
                exit_rates.size() == phases_,
            "uniformisation needs a row, a column and an exit rate for each phase");
    list_jumps(generator, exit_rates);
    expand(start);
  }

  [[nodiscard]] PhaseOccupancy<Real> at(const Real& t) {
    using std::floor;
    require(t >= 0, "the time must be 0 or more, not ", t);
    const Real ticks = std::min<Real>(rate_ * t, std::numeric_limits<Real>::max());
    Real whole = floor(ticks);
    Block now = within_tick(ticks - whole);
    Block next = now;
    for (std::size_t level = 0; whole > 0; ++level) {
      const Block& rung = climb_to(level);
      // So far out, only the slowest decay is left, and more time changes nothing but the scale.
      const bool settled = rung.log_scale < Real(-1e12);
      const Real half = settled ? Real(0) : Real(floor(whole / 2));
      if (whole > 2 * half) {
        follow(now, rung, next);
        std::swap(now, next);
      }
      if (settled && whole > 1) now.log_scale += (whole - 1) * rung.log_scale;
      whole = half;
    }
    return {now.mass.row(0).head(phases_).transpose(), now.log_scale, now.mass(0, phases_)};
  }

 private:
  struct Jump {
    Index from;
    Index to;  ///< `phases_` for absorption.
    Real chance;
  };

  /// A row for each start: the phases over exp(log_scale), then the absorbed mass, then padding.
  struct Block {
    RowMatrix<Real> mass;
    Real log_scale = 0;
  };

  void list_jumps(const Matrix<Real>& generator, const Vector<Real>& exit_rates) {
    using std::frexp, std::ldexp;
    for (Index i = 0; i < phases_; ++i)
      for (Index j = 0; j <= phases_; ++j) {
        const Real& rate = j < phases_ ? generator(i, j) : exit_rates[i];
        if (i != j && rate > 0) jumps_.push_back({i, j, rate});
      }
    Vector<Real> leaving = Vector<Real>::Zero(phases_ + 1);
    for (const Jump& jump : jumps_) leaving[jump.from] += jump.chance;

    int exponent = 0;
    frexp(leaving.maxCoeff(), &exponent);
    rate_ = ldexp(Real(1), exponent);  // a power of two scales without rounding
    for (Jump& jump : jumps_) jump.chance /= rate_;
    for (Index i = 0; i <= phases_; ++i) jumps_.push_back({i, i, 1 - leaving[i] / rate_});
  }

  /// Sums P^k / k! until no entry changes. That is the first rung, up to the factor 1 / e.
  void expand(const Vector<Real>& start) {
    RowMatrix<Real> term = RowMatrix<Real>::Identity(phases_ + 1, width_);
    RowMatrix<Real> sum = term;
    RowMatrix<Real> next = term;
    Index terms = 1;
    for (; (term - std::numeric_limits<Real>::epsilon() * sum).maxCoeff() > 0; ++terms) {
      next.setZero();
      for (const Jump& jump : jumps_)
        next.row(jump.from) += Real(jump.chance / Real(terms)) * term.row(jump.to);
      term.swap(next);
      sum += term;
    }
    ladder_.push_back({sum.topRows(phases_)});
    normalise_rows(ladder_.back());

    powers_.setZero(terms, width_);
    powers_.row(0).head(phases_) = start.transpose();
    for (Index k = 1; k < terms; ++k)
      for (const Jump& jump : jumps_)
        powers_(k, jump.to) += powers_(k - 1, jump.from) * jump.chance;
  }

  /// The occupancy after `share` / r, for a share below 1.
  [[nodiscard]] Block within_tick(const Real& share) {
    using std::exp;
    RowMatrix<Real> poisson(1, powers_.rows());
    poisson(0, 0) = exp(-share);
    for (Index k = 1; k < poisson.cols(); ++k)
      poisson(0, k) = poisson(0, k - 1) * (share / Real(k));
    Block now{RowMatrix<Real>::Zero(1, width_)};
    detail::add_product(detail::Grid(now.mass), detail::Grid(poisson), detail::Grid(powers_), 1,
                        powers_.rows(), width_);
    return now;
  }

  [[nodiscard]] const Block& climb_to(std::size_t level) {
    while (ladder_.size() <= level) {
      Block square;
      follow(ladder_.back(), ladder_.back(), square);
      if (square.log_scale == 0) normalise_rows(square);
      ladder_.push_back(std::move(square));
    }
    return ladder_[level];
  }

  /// The span of `first` and then that of the rung `second`.
  void follow(const Block& first, const Block& second, Block& result) const {
    using std::exp, std::log;
    const Index rows = first.mass.rows();
    result.mass.setZero(rows, width_);
    detail::add_product(detail::Grid(result.mass), view(first), view(second), rows, phases_,
                        width_);
    const Real scale = first.log_scale == 0 ? Real(1) : Real(exp(first.log_scale));
    result.mass.col(phases_) = first.mass.col(phases_) + scale * result.mass.col(phases_);
    result.log_scale = first.log_scale + second.log_scale;

    const Real largest = result.mass.leftCols(phases_).maxCoeff();
    if (largest > Real(1e-10) && largest < Real(1e10)) return;
    result.log_scale += log(largest);
    if (largest > 0) result.mass.leftCols(phases_) /= largest;
  }

  /// A slow phase's chance of staying is too near 1 to be stored well, and squaring would double
  /// that error each time. Its small chances of moving are accurate, and they restore it.
  static void normalise_rows(Block& rung) {
    for (Index i = 0; i < rung.mass.rows(); ++i)
      rung.mass.row(i) *= Real(1 / rung.mass.row(i).sum());
  }

  /// `add_product` takes one kind of view, and only reads its factors.
  [[nodiscard]] detail::Grid<Real> view(const Block& block) const {
    return {const_cast<Real*>(block.mass.data()), width_};
  }

  Index phases_;
  Index width_;
  Real rate_ = 1;
  std::vector<Jump> jumps_;    ///< The entries of P.
  RowMatrix<Real> powers_;     ///< Row k is start P^k.
  std::vector<Block> ladder_;  ///< Rung j is exp(2^j T / r).
};

}  // namespace sojourn
