#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/maximiser.hpp>
#include <sojourn/dbn/detail/structure/arc_rules.hpp>
#include <sojourn/dbn/detail/structure/gap_filler.hpp>
#include <sojourn/dbn/detail/structure/logistic_parents.hpp>

namespace sojourn::dbn::detail {

/// The constants of structural EM.
struct GapTuning {
  /// Completions of the gaps in each round. Their noise adds at most a quarter of what chance alone
  /// gives to a false arc, and the filled cells take more than that away.
  static constexpr std::size_t completions = 4;
  static constexpr std::size_t last_completions = 16;  ///< For the tables that are kept.
  static constexpr std::size_t many_slices = 20'000;   ///< From here on, half as many serve.
  /// EM's error falls by the share of missing information in each round. It is brought to exp(-4).
  static constexpr double log_reduction = 4;
  static constexpr int least_rounds = 12, most_rounds = 60;
  static constexpr int rounds_between_searches = 3;
  static constexpr int censoring_rounds = 3;       ///< With no gaps, only its weights need rounds.
  static constexpr std::size_t block_gaps = 2000;  ///< For one thread, from one random stream.
};

/// A log-likelihood with its number of parameters, and BIC's penalty on them.
struct ScoreParts {
  double log_likelihood = 0, penalty = 0;
  Index parameters = 0;

  void add_parameters(Index count, double rows) {
    parameters += count;
    penalty += static_cast<double>(count) * std::log(std::max(rows, 1.0)) / 2;
  }
};

/// Learns arcs and tables from some subjects of a study. With gaps, this is Friedman's structural
/// EM, in which the expected counts are means over completions that are drawn from the network.
class StructureLearner {
 public:
  StructureLearner(const Study& study, Nodes nodes, std::span<const Index> subjects, Random random,
                   const ParallelOptions& work)
      : study_(&study),
        nodes_(std::move(nodes)),
        slices_(study.coded(nodes_, subjects)),
        gaps_(find_gaps(slices_)),
        rules_(study, nodes_),
        random_(random),
        threads_(work.threads) {
    for (const Slice slice : both_slices) searched_[slice] = rules_.start(slice, random_);
    graphs_ = searched_;
    forms_.first.resize(nodes_.size());
    for (const auto& [name, form] : study.options().forms)
      if (const auto node = nodes_.names().find(name)) forms_.first[to_size(*node)] = form;
    forms_.later = forms_.first;
    if (const auto& outcome = study.table().outcome)
      outcome_.emplace(study, nodes_, slices_, rules_.outcome(), outcome->exits.size());
    gaps_.empty() ? learn_from_complete(work.progress) : learn_with_gaps(work.progress);
  }
  StructureLearner(const StructureLearner&) = delete;
  StructureLearner& operator=(const StructureLearner&) = delete;

  [[nodiscard]] const CodedSlices& slices() const { return slices_; }
  [[nodiscard]] const std::vector<Gap>& gaps() const { return gaps_; }
  [[nodiscard]] const std::optional<OutcomeModel>& outcome() const { return outcome_; }

  /// The outcome, if any, is the last node.
  [[nodiscard]] Network network() const {
    NetworkOptions options;
    if (const auto& slicing = study_->slicing()) options.slice_length = slicing->length();
    const auto& outcome = study_->table().outcome;
    Tables tables = tables_;
    if (const auto& period = study_->period())
      for (const Slice slice : both_slices) tables[slice].back() = period->table(slice);
    if (!outcome || !outcome_) return {nodes_, std::move(tables), options};
    options.outcome = outcome->name;
    Labels names = nodes_.names(), exits{"none"};
    std::vector<Labels> states;
    std::vector<Bins> bins;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      states.push_back(nodes_.states(node));
      bins.push_back(nodes_.bins(node));
    }
    names.add(outcome->name);
    for (const std::string& exit : outcome->exits) exits.add(exit);
    tables.first.push_back({.probabilities = std::vector<double>(to_size(exits.size()))});
    tables.first.back().probabilities[0] = 1;
    tables.later.push_back(outcome_->table());
    states.push_back(std::move(exits));
    bins.emplace_back();
    return {Nodes(std::move(names), std::move(states), std::move(bins)), std::move(tables),
            options};
  }

  /// The log-likelihood is that at the tables of greatest likelihood, and is right only if there
  /// are no gaps. Slice 0, later slices and the outcome each have their own number of rows.
  [[nodiscard]] ScoreParts score() const {
    ScoreParts parts;
    for (const Slice slice : both_slices)
      for (const std::size_t node : graphs_[slice].order)
        if (!study_->period() || node + 1 < nodes_.size())
          add_family(blank_table(slice, node), node, counts_[slice][node], parts);
    if (!outcome_) return parts;
    double rows = 0;
    for (std::size_t subject = 0; subject < slices_.subjects(); ++subject)
      for (std::size_t row = slices_.starts[subject]; row < slices_.starts[subject + 1]; ++row) {
        const SliceExit after = exit_after(slices_, subject, row);
        rows += after.share;
        if (gaps_.empty())
          parts.log_likelihood +=
              std::log(outcome_->chance(slices_.states, row, row - slices_.starts[subject], after));
      }
    parts.add_parameters(outcome_->parameters(), rows);
    return parts;
  }

 private:
  void learn_from_complete(const Progress& progress) {
    const std::span<const StateColumns> all(&slices_.states, 1);
    fit_tables(all, SearchTuning::shakes, progress);
    for (int round = 0; outcome_ && round < GapTuning::censoring_rounds; ++round)
      outcome_->update(all, round + 1 < GapTuning::censoring_rounds);
    if (outcome_) join_risk_factors(all, outcome_->parents());
  }

  /// The first rounds keep the starting graph, since the rough filling would mislead a search.
  void learn_with_gaps(const Progress& progress) {
    filled_ = roughly_filled(slices_, gaps_, random_);
    fit_tables({&filled_, 1}, {}, {});
    int rounds = rounds_needed();
    const std::size_t fewer = slices_.size() < GapTuning::many_slices ? 1 : 2;
    double done = 0;
    for (int round = 1; round <= rounds + 1; ++round) {
      done = std::max(done, (round - 1.0) / (rounds + 1));
      const auto tick = [&](double) { return !progress || progress(done); };
      const bool is_last = round > rounds;
      const Network network(nodes_, tables_);
      const GapFiller filler(network, slices_, outcome_ ? &*outcome_ : nullptr);
      std::vector<StateColumns> completions(
          (is_last ? GapTuning::last_completions : GapTuning::completions) / fewer);
      for (StateColumns& completion : completions) {
        fill_gaps(filler, filled_, tick);
        completion = filled_;
      }
      const bool searches = round % GapTuning::rounds_between_searches == 1 && !is_last;
      std::optional<int> shakes;
      if (searches) shakes = SearchTuning::shakes / 3;
      fit_tables(completions, shakes, tick);
      if (searches) rounds = std::max(rounds, rounds_needed());
      if (outcome_) outcome_->update(completions, searches);
      if (outcome_ && is_last) join_risk_factors(completions, outcome_->parents());
    }
  }

  /// Slice 0 has few rows, so BIC leaves out much of the dependence among the outcome's parents.
  /// The population would then have too few patients in whom all of them are bad, and too few early
  /// exits. So there they are also joined wherever AIC favours it, by logistic tables.
  void join_risk_factors(std::span<const StateColumns> completions, const ColumnSet& factors) {
    const CodedRows rows = stacked_rows(Slice::first, completions);
    const auto aic = [&](std::size_t node) {
      ColumnSet set = graphs_.first.parents[node];
      set.push_back(node);
      ScoreParts parts;
      add_family(blank_table(Slice::first, node), node, cell_counts(rows, set), parts);
      return parts.log_likelihood - static_cast<double>(parts.parameters);
    };
    ColumnSet earlier;
    for (const std::size_t node : graphs_.first.order) {
      if (std::ranges::none_of(factors, [&](auto f) { return study_->source(f) == node; }))
        continue;
      const ParentRules& rules = rules_[Slice::first][node];
      ColumnSet& parents = graphs_.first.parents[node];
      std::optional<Form>& form = forms_.first[node];
      double best = aic(node);
      for (const std::size_t other : earlier) {
        const std::size_t cells = rows.cells(parents) * rows.widths[node] * rows.widths[other];
        if (std::ranges::binary_search(parents, other) || !rules.allowed[other] ||
            parents.size() >= rules.most || cells > most_family_cells)
          continue;
        const std::pair kept(parents, form);
        parents = toggled(parents, other);
        form = form.value_or(Form::logistic);
        if (const double score = aic(node); score > best)
          best = score;
        else
          std::tie(parents, form) = kept;
      }
      earlier.push_back(node);
    }
    fit_tables(completions, {}, {});
  }

  /// An arc is seen where both its ends are. EM is slowest in the row of a table that is least
  /// seen.
  [[nodiscard]] int rounds_needed() const {
    std::vector<double> missing(nodes_.size());
    for (const Gap& gap : gaps_) missing[gap.node] += static_cast<double>(gap.end - gap.first);
    const double seen = 1 - std::ranges::max(missing) / static_cast<double>(slices_.size());
    double unseen = 1 - seen * seen;
    for (const Slice slice : both_slices)
      for (const std::size_t node : graphs_[slice].order)
        for (const Parent& parent : parents_of(graphs_[slice].parents[node], nodes_.size()))
          for (const auto& [a, b] : {std::pair(node, parent.node), std::pair(parent.node, node)})
            if (missing[a] > 0)
              unseen = std::max(unseen, most_missing(slices_.states[a], slices_.states[b]));
    const double rounds = GapTuning::log_reduction / std::max(-std::log(unseen), 1e-9);
    return static_cast<int>(
        std::clamp<double>(rounds, GapTuning::least_rounds, GapTuning::most_rounds));
  }

  /// A block of gaps holds whole subjects.
  void fill_gaps(const GapFiller& filler, StateColumns& states, const Progress& progress) {
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 1; i < gaps_.size(); ++i)
      if (i >= starts.back() + GapTuning::block_gaps && gaps_[i].subject != gaps_[i - 1].subject)
        starts.push_back(i);
    starts.push_back(gaps_.size());
    const std::uint64_t seed = random_();
    parallel_for(std::ssize(starts) - 1,
                 [&](Index block) {
                   const std::size_t first = starts[to_size(block)];
                   Random random(seed, to_size(block));
                   filler.fill({&gaps_[first], starts[to_size(block) + 1] - first}, states, random);
                 },
                 {.threads = threads_, .progress = progress});
  }

  /// The rows for one kind of slice, from one completion after another.
  [[nodiscard]] CodedRows stacked_rows(Slice slice,
                                       std::span<const StateColumns> completions) const {
    std::vector<std::size_t> used;
    for (std::size_t subject = 0; subject < slices_.subjects(); ++subject) {
      const std::size_t first = slices_.starts[subject];
      if (slice == Slice::first) used.push_back(first);
      for (std::size_t row = first + 1; slice == Slice::later && row < slices_.starts[subject + 1];)
        used.push_back(row++);
    }
    CodedRows rows{.copies = static_cast<double>(completions.size())};
    for (std::size_t column = 0; column < rules_[slice].size(); ++column) {
      const std::size_t node = column % nodes_.size(), lag = column / nodes_.size();
      rows.widths.push_back(nodes_.state_count(node));
      auto out = rows.columns.emplace_back(used.size() * completions.size()).begin();
      for (const StateColumns& states : completions)
        out = std::ranges::transform(used, out, [codes = states[node].data(), lag](auto row) {
                return codes[row - lag];
              }).out;
    }
    return rows;
  }

  void search(Slice slice, const CodedRows& rows, int shakes, const Progress& progress) {
    const StructureOptions& options = study_->options();
    const bool by_bic = options.score == StructureScore::bic;
    graphs_[slice] = searched_[slice] =
        search_graph(rows, rules_[slice], by_bic ? 0 : options.sample_size, searched_[slice],
                     shakes, random_, progress);
    const LogisticParents more(*study_, nodes_, rows, rules_[slice]);
    for (const std::size_t node : searched_[slice].order)
      if (by_bic && !rules_[slice][node].compact)
        forms_[slice][node] =
            more.add_to(node, graphs_[slice]) ? std::optional(Form::logistic) : std::nullopt;
  }

  /// Fits the tables, after a search for the arcs if `shakes` are given.
  void fit_tables(std::span<const StateColumns> completions, std::optional<int> shakes,
                  const Progress& progress) {
    Tables blank;
    for (const Slice slice : both_slices) {
      if (rules_[slice].empty()) continue;
      const CodedRows rows = stacked_rows(slice, completions);
      const auto tell = [&](double share) {
        if (study_->is_dynamic()) share = (share + (slice == Slice::later ? 1 : 0)) / 2;
        return !progress || progress(share);
      };
      if (shakes && rows.size() > 0) search(slice, rows, *shakes, tell);
      counts_[slice].clear();
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        blank[slice].push_back(blank_table(slice, node));
        ColumnSet set = graphs_[slice].parents[node];
        if (rules_[slice][node].allowed.empty()) set = {nodes_.size() + node};
        set.push_back(node);
        counts_[slice].push_back(cell_counts(rows, set));
      }
    }
    estimate(Network(nodes_, std::move(blank)));
  }

  [[nodiscard]] Table blank_table(Slice slice, std::size_t node) const {
    if (rules_[slice][node].allowed.empty()) return constant_table(nodes_, node);
    std::vector<Parent> parents = parents_of(graphs_[slice].parents[node], nodes_.size());
    if (const std::optional<Form> form = forms_[slice][node])
      return compact_table(*form, nodes_, node, std::move(parents));
    const std::size_t size = table_size(nodes_, node, parents);
    return {std::move(parents),
            std::vector<double>(size, 1 / static_cast<double>(nodes_.state_count(node)))};
  }

  /// Each kind of slice is fitted to its own counts, even where the two have the same parents.
  void estimate(const Network& blank) {
    const Maximiser maximiser(blank, {.prior = study_->options().prior});
    for (const Slice slice : both_slices) {
      if (rules_[slice].empty()) continue;
      Counts own = zero_counts(blank);
      own[slice] = counts_[slice];
      tables_[slice] = maximiser.step(blank, own).next.tables()[slice];
    }
  }

  void add_family(const Table& blank, std::size_t node, const std::vector<double>& counts,
                  ScoreParts& parts) const {
    const Index width = to_index(nodes_.state_count(node));
    const auto rows = RowMatrix<>::Map(counts.data(), std::ssize(counts) / width, width);
    if (blank.formula) {
      const FittedTable fit = fit_table(nodes_, node, blank, counts, 0);
      parts.log_likelihood += fit.log_likelihood;
      parts.add_parameters(fit.parameters, rows.sum());
      return;
    }
    parts.log_likelihood += full_log_likelihood(counts, width);
    parts.add_parameters(rows.rows() * (width - 1), rows.sum());
  }

  const Study* study_;
  Nodes nodes_;
  CodedSlices slices_;
  std::vector<Gap> gaps_;
  StateColumns filled_;  // the last completion, if there are gaps
  ArcRules rules_;
  Random random_;
  int threads_;
  BySlice<OrderedGraph> searched_, graphs_;          // before and after logistic parents are added
  BySlice<std::vector<std::optional<Form>>> forms_;  // nothing for a full table
  std::optional<OutcomeModel> outcome_;
  Counts counts_;
  Tables tables_;
};

/// Drops the usual levels, and the period, on which no other node depends in a network that is
/// learned from everyone.
inline void drop_idle_nodes(Study& study) {
  if (study.size() == study.measures()) return;
  const StructureOptions& options = study.options();
  const auto tick = [&](double) { return !options.progress || options.progress(0); };
  const std::vector<Index> everyone = study.everyone();
  const Network network = StructureLearner(study, study.nodes(everyone), everyone,
                                           Random(options.seed), {options.threads, tick})
                              .network();
  std::vector<bool> has_child(network.nodes().size());
  for (std::size_t node = 0; node < has_child.size(); ++node)
    for (const Parent& parent : network.table(Slice::later, node).parents)
      if (parent.node != node) has_child[parent.node] = true;
  study.keep_only(has_child);
}

}  // namespace sojourn::dbn::detail
