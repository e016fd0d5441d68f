#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

namespace sojourn::dbn::detail {

/// Columns, in rising order.
using ColumnSet = std::vector<std::size_t>;

/// `set` with `column` added, or without it if it is there.
[[nodiscard]] inline ColumnSet toggled(ColumnSet set, std::size_t column) {
  const auto place = std::ranges::lower_bound(set, column);
  if (place != set.end() && *place == column)
    set.erase(place);
  else
    set.insert(place, column);
  return set;
}

/// A score, and for each column what it would be with that column toggled.
struct Neighbourhood {
  double score = 0;
  std::vector<double> toggled{};
};

/// The score of a node with a full table, given its parents.
///
/// Both scores are differences of a function of a set of columns, F(parents and node) - F(parents),
/// in which F sums a term for the count n of each of the set's q settings:
///   BIC   n log n - log(N) / 2, for N rows;
///   BDeu  log Gamma(n + a / q) - log Gamma(a / q), for the equivalent sample size a.
/// So one pass over the rows serves every node of a set, and every parent that it might gain.
class FamilyScores {
 public:
  /// BIC, or BDeu if `sample_size` is positive.
  FamilyScores(const CodedRows& rows, double sample_size)
      : rows_(&rows),
        counter_(rows),
        sample_size_(sample_size),
        penalty_(bic_penalty(rows.weight())) {
    if (sample_size > 0) return;
    n_log_n_.resize(rows.size() + 1);
    for (std::size_t n = 2; n < n_log_n_.size(); ++n)
      n_log_n_[n] = static_cast<double>(n) * std::log(static_cast<double>(n)) / rows.copies;
  }

  [[nodiscard]] Neighbourhood around(std::size_t node, const ColumnSet& parents) {
    const ColumnSet family = toggled(parents, node);
    if (!known_.contains(family)) {
      ColumnSet node_last = parents;
      node_last.push_back(node);
      counter_.count(node_last, table_);
      known_[family] = summary(node_last);
      if (!known_.contains(parents)) sum_out_last(rows_->widths[node]);
    } else if (!known_.contains(parents)) {
      counter_.count(parents, table_);
    }
    if (!known_.contains(parents)) known_[parents] = summary(parents);
    Neighbourhood result = known_[family];
    const Neighbourhood& given = known_[parents];
    result.score -= given.score;
    for (std::size_t k = 0; k < given.toggled.size(); ++k) result.toggled[k] -= given.toggled[k];
    return result;
  }

 private:
  void sum_out_last(std::size_t width) {
    const std::size_t slots = counter_.slots();
    spare_.assign(table_.size() / width, 0);
    for (std::size_t cell = 0; cell < table_.size() / slots; ++cell) {
      const std::uint32_t* const from = &table_[cell * slots];
      std::uint32_t* const to = &spare_[cell / width * slots];
      if (from[0] > 0)
        for (std::size_t k = 0; k < slots; ++k) to[k] += from[k];
    }
    table_.swap(spare_);
  }

  /// F of the set that `table_` counts, and of each set that differs by one column.
  [[nodiscard]] Neighbourhood summary(const ColumnSet& set) {
    const std::size_t cells = rows_->cells(set), slots = counter_.slots();
    used_.clear();
    for (std::size_t cell = 0; cell < cells; ++cell)
      if (table_[cell * slots] > 0) used_.push_back(cell);
    Neighbourhood result{.score = with_another(cells, 0, 1)};
    result.toggled.reserve(rows_->widths.size());
    for (std::size_t column = 0; column < rows_->widths.size(); ++column)
      result.toggled.push_back(with_another(cells, counter_.slot(column), rows_->widths[column]));
    std::size_t stride = cells;
    for (const std::size_t column : set) {
      stride /= rows_->widths[column];
      result.toggled[column] = without(cells, stride, rows_->widths[column]);
    }
    return result;
  }

  /// F with a further column, of `width` states from `slot` on.
  [[nodiscard]] double with_another(std::size_t cells, std::size_t slot, std::size_t width) const {
    const std::size_t slots = counter_.slots();
    return sum_of_terms(cells * width, [&](const auto& term) {
      double sum = 0;
      for (const std::size_t cell : used_) {
        const std::uint32_t* const counts = &table_[cell * slots];
        std::uint32_t rest = counts[0];
        double own = 0;
        for (std::size_t k = slot; k + 1 < slot + width; ++k) {
          own += term(counts[k]);
          rest -= counts[k];
        }
        sum += own + term(rest);
      }
      return sum;
    });
  }

  /// F without the column of `width` states that lie `stride` cells apart.
  [[nodiscard]] double without(std::size_t cells, std::size_t stride, std::size_t width) const {
    const std::size_t slots = counter_.slots();
    return sum_of_terms(cells / width, [&](const auto& term) {
      double sum = 0;
      for (std::size_t outer = 0; outer < cells; outer += stride * width)
        for (std::size_t cell = outer; cell < outer + stride; ++cell) {
          std::uint32_t count = 0;
          for (std::size_t k = 0; k < width; ++k) count += table_[(cell + k * stride) * slots];
          sum += term(count);
        }
      return sum;
    });
  }

  /// F of a set with so many settings. `sum` adds up a given term over its counts.
  template <class Sum>
  [[nodiscard]] double sum_of_terms(std::size_t settings, const Sum& sum) const {
    const auto q = static_cast<double>(settings);
    if (!(sample_size_ > 0))
      return sum([&](std::uint32_t n) { return n_log_n_[n]; }) - q * penalty_;
    const double prior = sample_size_ / q, of_prior = boost::math::lgamma(prior, MathPolicy());
    return sum([&](std::uint32_t n) {
      return n == 0 ? 0 : boost::math::lgamma(n / rows_->copies + prior, MathPolicy()) - of_prior;
    });
  }

  const CodedRows* rows_;
  CrossCounter counter_;
  double sample_size_, penalty_;
  std::vector<double> n_log_n_;
  std::map<ColumnSet, Neighbourhood> known_;
  std::vector<std::uint32_t> table_, spare_;
  std::vector<std::size_t> used_;  // the cells of the table that hold any row
};

}  // namespace sojourn::dbn::detail
