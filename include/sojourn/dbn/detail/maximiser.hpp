#pragma once
#include <cmath>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/dbn/detail/belief.hpp>
#include <sojourn/dbn/detail/formula_fits.hpp>
#include <sojourn/dbn/learn_options.hpp>

namespace sojourn::dbn::detail {

/// A table's numbers, with a row for each setting of the parents.
using TableArray = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowArray = Eigen::Array<double, 1, Eigen::Dynamic>;

/// The M step, and what it holds fixed.
///
/// Rows of a table form a pool if they have the same zeros and the same previous state of the node
/// itself. With counts n_r that sum to N_r, and a prior of weight a, row r becomes
///   p_r = (n_r + a q) / (N_r + a),  where q is in proportion to the sum of n_r a / (N_r + a).
/// That q is the one for which the sum of N_r p_r is the sum of n_r: the prior moves no count.
/// The periods of a table share its pools. A table with a formula is fitted as that.
class Maximiser {
 public:
  struct Step {
    Network next;
    double log_prior = 0;  ///< Of the tables before the step.
    Index unseen_rows = 0;
    bool converged = true;  ///< Whether the fit of every formula did.
  };

  Maximiser(const Network& start, const LearnOptions& options)
      : start_(start),
        prior_(options.prior),
        prior_weight_(options.prior_weight),
        fixed_(start.nodes().size()) {
    require(prior_ >= 0 && prior_weight_ >= 0 && prior_ + prior_weight_ < infinity,
            "the prior and its weight must be finite and 0 or more");
    for (const auto& name : options.fixed) fixed_[start.nodes().index(name)] = true;
    for (std::size_t node = 0; node < fixed_.size(); ++node) {
      if (fixed_[node]) continue;
      const bool tied =
          start.is_dynamic() && start.table(Slice::first, node) == start.table(Slice::later, node);
      free_.push_back({Slice::first, node, tied, pools(Slice::first, node)});
      if (start.is_dynamic() && !tied)
        free_.push_back({Slice::later, node, false, pools(Slice::later, node)});
    }
  }

  [[nodiscard]] bool is_fixed(std::size_t node) const { return fixed_[node]; }

  [[nodiscard]] Step step(const Network& network, const Counts& counts) const {
    double log_prior = 0;
    Index unseen = 0;
    bool converged = true;
    const auto counts_of = [&](const FreeTable& table) {
      TableArray n = as_rows(counts[table.slice][table.node], table.node);
      if (table.tied) n += as_rows(counts.later[table.node], table.node);
      return n;
    };
    const auto fit_rows = [&](const FreeTable& table, TableArray& p) {
      TableArray n = counts_of(table);
      unseen += (n.rowwise().sum() == 0 && (p > 0).rowwise().count() > 1).count();

      TableArray added = prior_weight_ * p;
      n += added;
      TableArray mode = p;  // where the prior is greatest
      for (const Pool& pool : table.pools) shrink(pool, n, p, added, mode);
      log_prior += log_ratio(added, network, table, mode);
    };
    const auto refit = [&](const FreeTable& table, Formula& formula) {
      const Table& given = start_.table(table.slice, table.node);
      const TableArray p = as_rows(given.probabilities, table.node), added = prior_weight_ * p;
      const TableArray n = counts_of(table) + added;
      FormulaFit fit = fit_formula(start_.nodes(), table.node, given, formula,
                                   network.table(table.slice, table.node).formula.value_or(formula),
                                   {n.data(), to_size(n.size())}, prior_);
      log_prior += fit.log_prior_before + log_ratio(added, network, table, p);
      converged = converged && fit.converged;
      formula = std::move(fit.formula);
    };
    Network next = rewrite(fit_rows, refit);
    return {std::move(next), log_prior, unseen, converged};
  }

  /// EM cannot tell apart states that start alike. So a row that is flat but for its zeros, or that
  /// has a twin in its table, starts at random near its given values, as does every formula.
  [[nodiscard]] Network without_symmetry(Random random) const {
    const auto near_one = [&] { return 0.5 + random.uniform(); };
    const auto disturb_rows = [&](const FreeTable&, TableArray& p) {
      const auto key = [&](Index r) {
        return std::vector<double>(p.row(r).begin(), p.row(r).end());
      };
      std::map<std::vector<double>, int> copies;
      for (Index r = 0; r < p.rows(); ++r) ++copies[key(r)];
      for (Index r = 0; r < p.rows(); ++r) {
        const bool is_flat = (p.row(r) == 0 || p.row(r) > 0.99 * p.row(r).maxCoeff()).all();
        if (!is_flat && copies[key(r)] == 1) continue;
        for (double& entry : p.row(r)) entry *= near_one();
        p.row(r) /= p.row(r).sum();
      }
    };
    return rewrite(disturb_rows,
                   [&](const FreeTable&, Formula& formula) { scale_odds(formula, near_one); });
  }

  /// Each row is uniform over the distributions that have its zeros.
  [[nodiscard]] Network at_random(Random random) const {
    return rewrite(
        [&](const FreeTable&, TableArray& p) {
          for (Index i = 0; i < p.size(); ++i) p(i) = p(i) > 0 ? random.exponential() : 0;
          p.colwise() /= p.rowwise().sum().eval();
        },
        [&](const FreeTable&, Formula& formula) {
          scale_odds(formula, [&] { return random.exponential(); });
        });
  }

 private:
  using Pool = std::vector<Index>;

  struct FreeTable {
    Slice slice;
    std::size_t node;
    bool tied;  // it stands for slice 0 and for later slices
    std::vector<Pool> pools;
  };

  /// Each pool also gets this share of one count, spread as its starting rows are, so that what was
  /// never seen is unlikely and not impossible.
  static constexpr double spare_count = 0.01;

  [[nodiscard]] TableArray as_rows(const std::vector<double>& numbers, std::size_t node) const {
    const Index width = to_index(start_.nodes().state_count(node));
    return TableArray::Map(numbers.data(), std::ssize(numbers) / width, width);
  }

  [[nodiscard]] std::vector<Pool> pools(Slice slice, std::size_t node) const {
    const Table& table = start_.table(slice, node);
    if (table.formula) return {};
    const TableArray p = as_rows(table.probabilities, node);
    std::map<std::pair<std::size_t, std::vector<bool>>, std::size_t> numbers;
    std::vector<Pool> found;
    for (Index r = 0; r < p.rows(); ++r) {
      std::vector<bool> possible;
      for (const double entry : p.row(r)) possible.push_back(entry > 0);
      const std::size_t was =
          own_previous_state(start_.nodes(), node, table, to_size(r)).value_or(0);
      const auto [known, is_new] = numbers.try_emplace({was, std::move(possible)}, found.size());
      if (is_new) found.emplace_back();
      found[known->second].push_back(r);
    }
    return found;
  }

  /// Sets a pool's rows of `p`, which come in as the starting ones, and stay so if it has no
  /// counts. The prior's counts are `added` to those rows, and their distribution written to
  /// `mode`.
  void shrink(const Pool& pool, const TableArray& n, TableArray& p, TableArray& added,
              TableArray& mode) const {
    const double a = prior_ * static_cast<double>((p.row(pool.front()) > 0).count());
    RowArray q = RowArray::Zero(p.cols());
    double total = 0;
    for (const Index r : pool) {
      const double count = n.row(r).sum();
      total += count;
      q += spare_count / static_cast<double>(pool.size()) * p.row(r);
      if (count > 0) q += a / (count + a) * n.row(r);
    }
    if (total == 0) return;
    q /= q.sum();
    for (const Index r : pool) {
      const double weight = n.row(r).sum() + a;
      if (weight > 0) p.row(r) = (n.row(r) + a * q) / weight;
      if (a == 0) continue;
      added.row(r) += a * q;
      mode.row(r) = added.row(r) / added.row(r).sum();
    }
  }

  /// The sum of added * log(the table's present numbers / mode).
  [[nodiscard]] static double log_ratio(const TableArray& added, const Network& network,
                                        const FreeTable& table, const TableArray& mode) {
    const std::vector<double>& now = network.table(table.slice, table.node).probabilities;
    double sum = 0;
    for (Index i = 0; i < added.size(); ++i)
      if (added(i) > 0) sum += added(i) * (std::log(now[to_size(i)]) - std::log(mode(i)));
    return sum;
  }

  /// Multiplies the odds of each state, in each row of a formula, by a factor of its own.
  static void scale_odds(Formula& formula, const std::function<double()>& factor) {
    Matrix<> terms = stacked(formula);
    const bool is_logistic = formula.form == Form::logistic;
    for (auto row : terms.rowwise()) {
      for (double& term : row) term = is_logistic ? term + std::log(factor()) : term * factor();
      if (!is_logistic) row /= row.sum();
    }
    unstack(terms, formula);
  }

  /// The starting network, after a change to the formula of each free table, or else to its rows.
  [[nodiscard]] Network rewrite(
      const std::function<void(const FreeTable&, TableArray&)>& change_rows,
      const std::function<void(const FreeTable&, Formula&)>& change_formula) const {
    Tables tables = start_.tables();
    for (const FreeTable& table : free_) {
      Table& own = tables[table.slice][table.node];
      if (own.formula) {
        change_formula(table, *own.formula);
      } else {
        TableArray p = as_rows(own.probabilities, table.node);
        change_rows(table, p);
        own.probabilities.assign(p.data(), p.data() + p.size());
      }
      if (table.tied) tables.later[table.node] = own;
    }
    return start_.with_tables(std::move(tables));
  }

  const Network& start_;
  double prior_, prior_weight_;
  std::vector<bool> fixed_;
  std::vector<FreeTable> free_;
};

}  // namespace sojourn::dbn::detail
