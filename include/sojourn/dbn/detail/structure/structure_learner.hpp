#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/detail/maximiser.hpp>
#include <sojourn/dbn/detail/ordering.hpp>
#include <sojourn/dbn/detail/structure/arc_rules.hpp>
#include <sojourn/dbn/detail/structure/gap_rounds.hpp>
#include <sojourn/dbn/detail/structure/logistic_parents.hpp>
#include <sojourn/dbn/detail/structure/outcome_model.hpp>
#include <sojourn/dbn/detail/structure/rare_states.hpp>
#include <sojourn/dbn/detail/structure/target_review.hpp>

namespace sojourn::dbn::detail {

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
    forms_.first.resize(nodes_.size());
    for (const auto& [name, form] : study.options().forms)
      if (const auto node = nodes_.names().find(name)) forms_.first[to_size(*node)] = form;
    forms_.later = forms_.first;
    if (const auto& outcome = study.table().outcome)
      outcome_.emplace(study, nodes_, slices_, rules_.outcome(), outcome->exits.size());
    if (!study.may_regress_target(nodes_)) {
      learn(work.progress);
      return;
    }
    learn([&](double share) { return !work.progress || work.progress(share / 2); });
    review_target(subjects,
                  [&](double share) { return !work.progress || work.progress((1 + share) / 2); });
  }
  StructureLearner(const StructureLearner&) = delete;
  StructureLearner& operator=(const StructureLearner&) = delete;

  [[nodiscard]] const CodedSlices& slices() const { return slices_; }
  [[nodiscard]] const std::vector<Gap>& gaps() const { return gaps_; }

  /// That of the outcome or of the target; or null.
  [[nodiscard]] const TermRegression* regression() const {
    if (outcome_) return &outcome_->regression();
    return target_ ? &target_->regression() : nullptr;
  }

  /// The outcome, or a target's partial sums, follow the study's nodes.
  [[nodiscard]] Network network() const {
    if (target_)
      return PartialSums(nodes_, tables_.first, target_->node(), completions().front(),
                         ArcRules(*study_, nodes_)[Slice::first])
          .network(target_->regression().parents(), target_->formula());
    NetworkOptions options;
    if (const auto& slicing = study_->slicing()) options.slice_length = slicing->length();
    const auto& outcome = study_->table().outcome;
    Tables tables = tables_;
    if (const auto& period = study_->period())
      for (const Slice slice : both_slices) tables[slice].back() = period->table(slice);
    if (!outcome || !outcome_) return {nodes_, std::move(tables), options};
    options.outcome = outcome->name;
    Labels exits{"none"};
    for (const std::string& exit : outcome->exits) exits.add(exit);
    tables.first.push_back({.probabilities = std::vector<double>(to_size(exits.size()))});
    tables.first.back().probabilities[0] = 1;
    tables.later.push_back(outcome_->table());
    GrowingNodes all(nodes_);
    all.add(outcome->name, std::move(exits));
    return {std::move(all).nodes(), std::move(tables), options};
  }

  /// The log-likelihood is that at the tables of greatest likelihood, and is right only if there
  /// are no gaps. Slice 0, later slices and the outcome each have their own number of rows.
  [[nodiscard]] ScoreParts score() const {
    ScoreParts parts;
    for (const Slice slice : both_slices)
      for (const std::size_t node : graphs_[slice].order)
        if (!(study_->period() && node + 1 == nodes_.size()) &&
            !(target_ && node == target_->node()))
          parts.add_family(nodes_, node, blank(slice, node), counts_[slice][node]);
    const Response regressed = response();
    if (!regressed.chance) return parts;
    double rows = 0;
    for (std::size_t subject = 0; subject < slices_.subjects(); ++subject)
      for (std::size_t row = slices_.starts[subject]; row < slices_.starts[subject + 1]; ++row) {
        rows += outcome_ ? exit_after(slices_, subject, row).share : 1;
        if (gaps_.empty())
          parts.log_likelihood += std::log(regressed.chance(slices_.states, subject, row));
      }
    parts.add_parameters(regression()->parameters(), rows);
    return parts;
  }

 private:
  /// The slices, or else the last ways in which their gaps were filled.
  [[nodiscard]] std::span<const StateColumns> completions() const {
    return gaps_.empty() ? std::span(&slices_.states, 1) : std::span(completions_);
  }

  void learn(const Progress& progress) {
    for (const Slice slice : both_slices) searched_[slice] = rules_.start(slice, random_);
    graphs_ = searched_;
    gaps_.empty() ? learn_from_complete(progress) : learn_with_gaps(progress);
    const TermRegression* const fitted = regression();
    if (fitted == nullptr || has_sums()) return;
    const CodedRows rows = stacked_rows(Slice::first);
    LogisticParents(*study_, nodes_, rows, rules_[Slice::first])
        .join_risk_factors(fitted->parents(), graphs_.first, forms_.first);
    fit_tables({}, {});
  }

  void learn_from_complete(const Progress& progress) {
    fit_tables(SearchTuning::shakes, progress);
    for (int round = 0; outcome_ && round < GapTuning::censoring_rounds; ++round)
      update_regression(round + 1 < GapTuning::censoring_rounds);
  }

  /// The first rounds keep the starting graph, since the rough filling would mislead a search.
  void learn_with_gaps(const Progress& progress) {
    if (completions_.empty()) completions_ = {roughly_filled(slices_, gaps_, random_)};
    StateColumns filled = completions_.back();
    fit_tables({}, {});
    int rounds = rounds_needed(slices_, gaps_, graphs_);
    const std::size_t fewer = slices_.size() < GapTuning::many_slices ? 1 : 2;
    double done = 0;
    for (int round = 1; round <= rounds + 1; ++round) {
      done = std::max(done, (round - 1.0) / (rounds + 1));
      const auto tick = [&](double) { return !progress || progress(done); };
      const bool is_last = round > rounds;
      const Network network(nodes_, tables_);
      const GapFiller filler(network, slices_, response());
      completions_.resize((is_last ? GapTuning::last_completions : GapTuning::completions) / fewer);
      for (StateColumns& completion : completions_) {
        fill_gaps(filler, gaps_, filled, random_(), {.threads = threads_, .progress = tick});
        completion = filled;
      }
      const bool searches = round % GapTuning::rounds_between_searches == 1 && !is_last;
      std::optional<int> shakes;
      if (searches) shakes = SearchTuning::shakes / 3;
      fit_tables(shakes, tick);
      if (searches) rounds = std::max(rounds, rounds_needed(slices_, gaps_, graphs_));
      update_regression(searches);
    }
  }

  [[nodiscard]] Response response() const {
    if (outcome_)
      return {
          outcome_->regression().parents(),
          [&outcome = *outcome_](const StateColumns& states, std::size_t subject, std::size_t row) {
            return outcome.chance(states, subject, row);
          }};
    if (!target_) return {};
    return {toggled(target_->regression().parents(), target_->node()),
            [&target = *target_](const StateColumns& states, std::size_t, std::size_t row) {
              return target.chance(states, row);
            }};
  }

  void update_regression(bool choose) {
    if (outcome_) outcome_->update(completions(), choose);
    if (target_) target_->update(target_->lines(completions()), choose);
  }

  [[nodiscard]] bool has_sums() const {
    return target_ &&
           !PartialSums::summed(nodes_, target_->regression().parents(), target_->formula())
                .empty();
  }

  /// Learns again with a regression for the target's table, if that would predict it better; and
  /// with fewer arcs, for as long as exact inference would be out of reach.
  void review_target(std::span<const Index> subjects, const Progress& progress) {
    const std::size_t node = nodes_.index(study_->options().target);
    const Network plain = network();
    if (const auto below =
            TargetReview(*study_, plain, rules_[Slice::first], slices_, completions(), node)
                .better_split()) {
      target_.emplace(*study_, nodes_, slices_, node, rules_.split_at(node, *below));
      forms_.first[node].reset();
      update_regression(true);
      if (has_sums()) rules_.put_first(target_->regression().parents());
      learn(progress);
    }
    // In entries of products. Sums hold most of what further arcs would, so with them less is
    // spent.
    const double most_work = has_sums() ? 4e6 : 5e7;
    for (std::size_t most = has_sums() ? 1 : 3;
         most > 0 && quick_ordering(SliceFactors(network(), Slice::first)).work > most_work;
         --most) {
      rules_.thin(most, node);
      learn([&](double) { return progress(1); });
    }
    if (target_) target_->find_shrinkage(target_->lines(completions()), subjects);
  }

  /// The rows for one kind of slice, from one completion after another.
  [[nodiscard]] CodedRows stacked_rows(Slice slice) const {
    const std::span<const StateColumns> completions = this->completions();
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
  void fit_tables(std::optional<int> shakes, const Progress& progress) {
    Tables blanks;
    for (const Slice slice : both_slices) {
      if (rules_[slice].empty()) continue;
      const CodedRows rows = stacked_rows(slice);
      const auto tell = [&](double share) {
        if (study_->is_dynamic()) share = (share + (slice == Slice::later ? 1 : 0)) / 2;
        return !progress || progress(share);
      };
      if (shakes && rows.size() > 0) search(slice, rows, *shakes, tell);
      counts_[slice].clear();
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        blanks[slice].push_back(blank(slice, node));
        const bool is_constant = rules_[slice][node].allowed.empty();
        counts_[slice].push_back(family_counts(
            rows, node,
            is_constant ? ColumnSet{nodes_.size() + node} : graphs_[slice].parents[node]));
      }
    }
    estimate(Network(nodes_, std::move(blanks)));
    if (target_) tables_.first[target_->node()] = blank(Slice::first, target_->node());
  }

  [[nodiscard]] Table blank(Slice slice, std::size_t node) const {
    if (rules_[slice][node].allowed.empty()) return constant_table(nodes_, node);
    return blank_table(nodes_, node, parents_of(graphs_[slice].parents[node], nodes_.size()),
                       forms_[slice][node]);
  }

  /// Each kind of slice is fitted to its own counts, even where the two have the same parents.
  void estimate(const Network& blank) {
    const Maximiser maximiser(blank, {.prior = study_->options().prior});
    for (const Slice slice : both_slices) {
      if (rules_[slice].empty()) continue;
      Counts own = zero_counts(blank);
      own[slice] = counts_[slice];
      for (std::size_t node = 0; !study_->is_dynamic() && node < nodes_.size(); ++node)
        shrink_rare_states(own[slice][node], to_index(nodes_.state_count(node)),
                           2 * study_->options().prior);
      tables_[slice] = maximiser.step(blank, own).next.tables()[slice];
    }
  }

  const Study* study_;
  Nodes nodes_;
  CodedSlices slices_;
  std::vector<Gap> gaps_;
  std::vector<StateColumns> completions_;
  ArcRules rules_;
  Random random_;
  int threads_;
  BySlice<OrderedGraph> searched_, graphs_;          // before and after logistic parents are added
  BySlice<std::vector<std::optional<Form>>> forms_;  // nothing for a full table
  std::optional<OutcomeModel> outcome_;
  std::optional<TargetModel> target_;  // in whose place `tables_` has equal chances
  Counts counts_;
  Tables tables_;
};

}  // namespace sojourn::dbn::detail
