#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include <sojourn/core/detail/block_elimination.hpp>
#include <sojourn/core/detail/small_product.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Where an absorbing chain is at some time.
template <RealNumber Real = double>
struct PhaseOccupancy {
  std::vector<Real>
      phases{};  ///< The probability of each, over exp(log_scale) so as not to underflow.
  Real log_scale = 0;
  Real absorbed = 0;  ///< The probability of having left them.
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
  Uniformisation(const std::vector<Real>& start, const Matrix<Real>& generator,
                 const Vector<Real>& exit_rates)
      : phases_(std::ssize(start)), width_(detail::padded_columns(phases_ + 1)) {
    require(phases_ > 0 && generator.rows() == phases_ && generator.cols() == phases_ &&
                exit_rates.size() == phases_,
            "uniformisation needs a row, a column and an exit rate for each phase");
    list_jumps(generator, exit_rates);
    const Index terms = lay_first_rung();
    now_ = zeros(1);
    next_ = zeros(1);
    poisson_.resize(1, terms);
    restart(start);
  }

  /// Takes another start. The rungs are kept.
  void restart(const std::vector<Real>& start) {
    require(std::ssize(start) == phases_, "uniformisation needs a start in each phase");
    powers_.setZero(poisson_.size(), width_);
    known_powers_ = 1;
    powers_.row(0).head(phases_) = Vector<Real>::Map(start.data(), phases_);
  }

  [[nodiscard]] PhaseOccupancy<Real> at(const Real& t) {
    using std::floor, std::frexp, std::ldexp;
    require(t >= 0, "the time must be 0 or more, not ", t);
    const Real ticks = std::min<Real>(rate_ * t, std::numeric_limits<Real>::max());
    const Real whole = floor(ticks);
    start_within_tick(ticks - whole);

    // whole = digits 2^level. A double has no more than 53 binary digits, however large it is.
    int level = 0;
    frexp(whole, &level);
    level = std::max(level - 63, 0);
    auto digits = static_cast<std::uint64_t>(level > 0 ? Real(ldexp(whole, -level)) : whole);
    for (; digits > 0; digits /= 2, ++level) {
      const int top = climb_to(level);
      const Block& rung = ladder_[to_size(top)];
      if (digits % 2 == 1 || settled(rung)) {
        follow(now_, rung, next_);
        std::swap(now_, next_);
      }
      if (!settled(rung)) continue;
      const Real more = ldexp(Real(digits), level - top) - 1;
      if (more > 0) now_.log_scale += more * rung.log_scale;
      break;
    }
    return {{now_.mass.data(), now_.mass.data() + phases_}, now_.log_scale, now_.mass(0, phases_)};
  }

 private:
  struct Jump {
    Index from;
    Index to;  ///< `phases_` for absorption.
    Real probability;
  };

  /// A row for each start: the phases over exp(log_scale), then the absorbed mass, then padding.
  struct Block {
    RowMatrix<Real> mass{};
    Real log_scale = 0;
  };

  [[nodiscard]] Block zeros(Index rows) const { return {RowMatrix<Real>::Zero(rows, width_)}; }

  void list_jumps(const Matrix<Real>& generator, const Vector<Real>& exit_rates) {
    using std::frexp, std::ldexp;
    std::vector<Real> leaving(to_size(phases_ + 1));
    for (Index i = 0; i < phases_; ++i)
      for (Index j = 0; j <= phases_; ++j) {
        const Real& rate = j < phases_ ? generator(i, j) : exit_rates[i];
        if (i == j || rate == 0) continue;
        jumps_.push_back({i, j, rate});
        is_triangular_ = is_triangular_ && j > i;
        leaving[to_size(i)] += rate;
      }
    int exponent = 0;
    frexp(*std::ranges::max_element(leaving), &exponent);
    rate_ = ldexp(Real(1), exponent);  // a power of two scales without rounding
    for (const Real& rate : leaving)
      require<LimitError>(rate == 0 || rate / rate_ > Real(1e-200),
                          "the rates of a chain's phases may differ by a factor of at most 1e200");
    for (Jump& jump : jumps_) jump.probability /= rate_;
    for (Index i = 0; i <= phases_; ++i) jumps_.push_back({i, i, 1 - leaving[to_size(i)] / rate_});
  }

  /// Sums P^k / k! until no entry changes, and returns the number of terms.
  Index lay_first_rung() {
    RowMatrix<Real> term = RowMatrix<Real>::Identity(phases_ + 1, width_);
    RowMatrix<Real> sum = term, next = term;
    const Real rounding = std::numeric_limits<Real>::epsilon();
    Index terms = 1;
    for (; (term - rounding * sum).maxCoeff() > 0; ++terms) {
      next.setZero();
      const Real share = 1 / Real(terms);
      for (const Jump& jump : jumps_)
        next.row(jump.from) += Real(share * jump.probability) * term.row(jump.to);
      term.swap(next);
      sum += term;
    }
    add_rung({sum.topRows(phases_)});
    return terms;
  }

  /// A slow phase's probability of staying is too near 1 to be stored well, and squaring would
  /// double that error each time. Its small probabilities of moving are accurate, and rescaling
  /// restores it.
  void add_rung(Block rung) {
    if (rung.log_scale == 0)
      for (auto row : rung.mass.rowwise()) row *= Real(1 / row.sum());
    ladder_.push_back(std::move(rung));
  }

  /// So far out, only the slowest decay is left, and more time changes nothing but the scale.
  [[nodiscard]] static bool settled(const Block& rung) { return rung.log_scale < Real(-1e12); }

  /// Returns `level`, or the lower one at which the ladder has settled.
  [[nodiscard]] int climb_to(int level) {
    while (std::ssize(ladder_) <= level && !settled(ladder_.back())) {
      Block square = zeros(phases_);
      follow(ladder_.back(), ladder_.back(), square);
      add_rung(std::move(square));
    }
    return std::min(level, static_cast<int>(ladder_.size()) - 1);
  }

  /// Sets `now_` to the occupancy after `share` / r, for a share below 1.
  void start_within_tick(const Real& share) {
    using std::exp;
    const Index terms = share > 0 ? poisson_.size() : 1;
    for (Index k = known_powers_; k < terms; ++k)
      for (const Jump& jump : jumps_)
        powers_(k, jump.to) += powers_(k - 1, jump.from) * jump.probability;
    known_powers_ = std::max(known_powers_, terms);
    poisson_(0) = exp(-share);
    for (Index k = 1; k < terms; ++k) poisson_(k) = poisson_(k - 1) * (share / Real(k));
    now_.mass.setZero();
    detail::add_product<Real>(now_.mass, poisson_.leftCols(terms), powers_.topRows(terms));
    now_.log_scale = 0;
  }

  /// The span of `first` and then that of `rung`.
  void follow(const Block& first, const Block& rung, Block& both) const {
    using std::exp, std::log;
    const Index rows = first.mass.rows();
    both.mass.setZero();
    const Index band =
        is_triangular_ ? 8 : rows;  // of a triangle, the zeros to the left are skipped
    for (Index i = 0; i < rows; i += band) {
      const Index height = std::min(band, rows - i);
      detail::add_product<Real>(both.mass.block(i, i, height, width_ - i),
                                first.mass.block(i, i, height, phases_ - i),
                                rung.mass.bottomRightCorner(phases_ - i, width_ - i));
    }
    const Real scale = first.log_scale == 0 ? Real(1) : Real(exp(first.log_scale));
    both.mass.col(phases_) = first.mass.col(phases_) + scale * both.mass.col(phases_);
    both.log_scale = first.log_scale + rung.log_scale;

    const Real largest = both.mass.leftCols(phases_).maxCoeff();
    if (largest > Real(1e-10) && largest < Real(1e10)) return;
    both.log_scale += log(largest);
    if (largest > 0) both.mass.leftCols(phases_) /= largest;
  }

  Index phases_;
  Index width_;
  Real rate_ = 1;
  bool is_triangular_ = true;  ///< No jump leads to an earlier phase.
  std::vector<Jump> jumps_;    ///< The entries of P.
  RowMatrix<Real> powers_;     ///< Row k is start P^k.
  Index known_powers_ = 1;     ///< The other rows wait until a time needs them.
  std::vector<Block> ladder_;  ///< Rung j is exp(2^j T / r).
  Block now_, next_;           ///< Room for one time's work, as is `poisson_`.
  RowMatrix<Real> poisson_;
};

}  // namespace sojourn
