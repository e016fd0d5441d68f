#pragma once
#include <algorithm>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>

// a exp(M) for a row vector a, in eight lanes that each have their own sparse M = d Q, and its
// adjoint. With A = M + x I, which has no negative entry,
//     u_0 = a,  u_k = u_(k-1) A / k,  a exp(M) = exp(-x) (u_0 + ... + u_K).
// If b is the gradient with respect to that sum, then going back from w_K = b / K,
//     w_(k-1) = (b + A w_k) / (k - 1),
// the gradient with respect to M_ij is the sum of u_(k-1),i w_k,j, and that for a is b + A w_1.
// A lane whose x is too large for the series is done alone, by squaring.
namespace sojourn::detail {

/// A number in each lane, for each phase, state, rate or coefficient.
class LaneVector {
 public:
  void resize(Index size) { entries_.resize(to_size(size)); }
  void set_zero(Index size) {
    resize(size);
    for (Lanes& entry : entries_) entry.setZero();
  }
  [[nodiscard]] Index size() const { return std::ssize(entries_); }
  [[nodiscard]] Lanes* data() { return entries_.data(); }
  [[nodiscard]] const Lanes* data() const { return entries_.data(); }
  [[nodiscard]] Lanes& operator[](Index i) { return entries_[to_size(i)]; }
  [[nodiscard]] const Lanes& operator[](Index i) const { return entries_[to_size(i)]; }

  [[nodiscard]] Lanes sum(Index first, Index count) const {
    Lanes total = Lanes::Zero();
    for (Index i = first; i < first + count; ++i) total += (*this)[i];
    return total;
  }

  [[nodiscard]] Vector<> lane(Index lane, Index count) const {
    Vector<> values(count);
    for (Index i = 0; i < count; ++i) values[i] = (*this)[i][lane];
    return values;
  }
  void set_lane(Index lane, const Vector<>& values) {
    for (Index i = 0; i < values.size(); ++i) (*this)[i][lane] = values[i];
  }

 private:
  std::vector<Lanes> entries_;
};

/// M, or a gradient with respect to it.
struct LaneGenerator {
  LaneVector diagonal{};  ///< For each phase.
  LaneVector rates{};     ///< For each of a `PhaseGraph`'s. Only the unseen ones count.
};

class LaneFlow {
 public:
  LaneGenerator m;  ///< Set before `advance`, which alters it.

  /// Replaces a by a exp(M) exp(x), and returns x.
  Lanes advance(const PhaseGraph& graph, double tolerance, LaneVector& a) {
    const Index n = graph.phases();
    Lanes x = Lanes::Zero();
    for (Index i = 0; i < n; ++i) x = x.max(-m.diagonal[i]);
    stiff_.clear();
    for (Index lane = 0; lane < lane_count; ++lane)
      if (!(x[lane] <= longest_series)) {
        set_aside(graph, lane);
        x[lane] = 0;
      }
    for (Index i = 0; i < n; ++i) m.diagonal[i] += x;
    // A record that implies several moves begins at a later term.
    terms_ = x.maxCoeff() > 0 ? poisson_terms(x.maxCoeff(), tolerance) + graph.depth : 1;
    u_.resize((terms_ + 1) * n);
    std::copy_n(a.data(), n, u_.data());
    sum_series(graph, a.data());
    for (const Stiff& stiff : stiff_)
      a.set_lane(stiff.lane,
                 metzler_exponential(stiff.m).value.transpose() * u_.lane(stiff.lane, n));
    return x;
  }

  /// Takes b, the gradient with respect to what `advance` gave, to that with respect to a. `slopes`
  /// becomes the gradient with respect to M.
  void retreat(const PhaseGraph& graph, LaneVector& b, LaneGenerator& slopes, LaneVector& room) {
    const Index n = graph.phases();
    slopes.diagonal.set_zero(n);
    slopes.rates.set_zero(std::ssize(graph.rates));
    room.resize(2 * n);
    const Lanes* w = unwind_series(graph, b.data(), slopes, room.data());
    for (const Stiff& stiff : stiff_) {
      const Vector<> later = b.lane(stiff.lane, n);
      const auto [e, g] = metzler_exponential(stiff.m, later * u_.lane(stiff.lane, n).transpose());
      const Vector<> earlier = e * later;
      for (Index i = 0; i < n; ++i) room[w - room.data() + i][stiff.lane] = earlier[i];
      slopes.diagonal.set_lane(stiff.lane, g.diagonal());
      for (Index r = 0; const PhaseGraph::Rate& rate : graph.rates)
        slopes.rates[r++][stiff.lane] = rate.is_unseen ? g(rate.to, rate.from) : 0.0;
    }
    std::copy_n(w, n, b.data());
  }

 private:
  struct Stiff {
    Index lane;
    Matrix<> m;
  };

  /// The series then leaves the lane as it is. Squaring has a relative error of about 1e-16 x,
  /// which a search would climb if it were large, so a still faster lane has no value.
  void set_aside(const PhaseGraph& graph, Index lane) {
    constexpr double fastest = 1e9;
    Matrix<> dense = m.diagonal.lane(lane, graph.phases()).asDiagonal();
    if (dense.minCoeff() < -fastest) dense.fill(undefined);
    for (Index r = 0; const PhaseGraph::Rate& rate : graph.rates) {
      if (rate.is_unseen) dense(rate.from, rate.to) = m.rates[r][lane];
      m.rates[r++][lane] = 0;
    }
    m.diagonal.set_lane(lane, Vector<>::Zero(graph.phases()));
    stiff_.push_back({lane, dense});
  }

  [[gnu::flatten]] void sum_series(const PhaseGraph& graph, Lanes* sum) {
    const Index n = graph.phases();
    const Lanes *diagonal = m.diagonal.data(), *rates = m.rates.data();
    const Index* first = graph.entering.first.data();
    const auto* links = graph.entering.links.data();
    Lanes* u = u_.data();
    for (Index k = 1; k <= terms_; ++k, u += n) {
      const double share = 1 / static_cast<double>(k);
      for (Index j = 0, link = 0; j < n; ++j) {
        Lanes term = u[j] * diagonal[j];
        for (const Index end = first[j + 1]; link < end; ++link)
          term += u[links[link].phase] * rates[links[link].rate];
        term *= share;
        u[n + j] = term;
        sum[j] += term;
      }
    }
  }

  /// Returns b + A w_1, which is in `room`.
  [[gnu::flatten]] const Lanes* unwind_series(const PhaseGraph& graph, const Lanes* b,
                                              LaneGenerator& slopes, Lanes* room) const {
    const Index n = graph.phases();
    const Lanes *diagonal = m.diagonal.data(), *rates = m.rates.data();
    Lanes *diagonal_slopes = slopes.diagonal.data(), *rate_slopes = slopes.rates.data();
    const Index* first = graph.leaving.first.data();
    const auto* links = graph.leaving.links.data();
    Lanes *w = room, *next = room + n;
    for (Index i = 0; i < n; ++i) w[i] = b[i] * (1 / static_cast<double>(terms_));
    for (Index k = terms_ - 1; k >= 0; --k, std::swap(w, next)) {
      const double share = 1 / static_cast<double>(std::max<Index>(k, 1));
      for (Index i = 0, link = 0; i < n; ++i) {
        const Lanes u = u_.data()[k * n + i];
        Lanes term = b[i] + diagonal[i] * w[i];
        diagonal_slopes[i] += u * w[i];
        for (const Index end = first[i + 1]; link < end; ++link) {
          const auto [phase, rate] = links[link];
          const Lanes later = w[phase];
          term += rates[rate] * later;
          rate_slopes[rate] += u * later;
        }
        next[i] = term * share;
      }
    }
    return w;
  }

  Index terms_ = 0;  ///< K
  LaneVector u_;
  std::vector<Stiff> stiff_;
};

}  // namespace sojourn::detail
