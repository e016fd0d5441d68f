#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/panel/detail/subject_steps.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/stats/visits.hpp>

// What one subject's visits say of their true states. With the factors of panel/steps.hpp,
//     alpha_k = a M_1 ... M_k,    beta_k = M_k+1 ... M_n 1,
// and the chance of a phase at row k, given all the rows, is proportional to alpha_k beta_k.
namespace sojourn {

struct DecodingOptions {
  double after = 0.0;  ///< The time from a subject's last row to the present.
  int threads = 0;
  Progress progress{};
};

struct DecodedVisits {
  std::string id{};
  std::vector<double> times{};
  std::vector<std::string> records{};
  Matrix<> probabilities{};   ///< Of each true state at each row, given all the rows.
  std::vector<Index> path{};  ///< The likeliest series of true states at the rows.
  double path_probability = undefined;
  double now = undefined;       ///< The present, on the clock of the visits.
  Vector<> present{};           ///< The chance of each state then.
  Vector<> present_if_alive{};  ///< The same for one known to be in no final state; or undefined.
  double log_likelihood = undefined;
  std::string note{};  ///< What is wrong with the subject's covariates, if anything.
};

namespace detail {

/// Viterbi's search over states whose phases are summed out. A path to a state carries a weight for
/// each phase, and is dropped once another is as heavy in all of them. With one phase that leaves
/// one path for each state.
class PathSearch {
 public:
  PathSearch(const PanelModel& model, const Vector<>& first) : model_(&model) {
    std::vector<std::vector<Path>> ends(to_size(model.states.size()));
    offer(ends, first, -1);
    keep(ends);
  }

  void extend(const Matrix<>& step) {
    std::vector<std::vector<Path>> ends(to_size(model_->states.size()));
    for (Index k = 0; const Path& path : levels_.back())
      offer(ends,
            step.middleRows(model_->first_phase(path.state), path.weights.size()).transpose() *
                path.weights,
            k++);
    keep(ends);
  }

  /// The likeliest path, and the log of its weight.
  [[nodiscard]] std::pair<std::vector<Index>, double> best() const {
    const auto heaviest = std::ranges::max_element(levels_.back(), {}, &Path::total);
    std::vector<Index> states(levels_.size());
    Index k = heaviest - levels_.back().begin();
    for (std::size_t level = levels_.size(); level-- > 0;) {
      states[level] = levels_[level][to_size(k)].state;
      k = levels_[level][to_size(k)].before;
    }
    return {states, log_scale_ + std::log(heaviest->total())};
  }

 private:
  static constexpr std::size_t most_paths = 32;  // to each state; the lightest beyond are dropped

  struct Path {
    Index state, before;
    Vector<> weights;

    [[nodiscard]] double total() const { return weights.sum(); }
  };

  void offer(std::vector<std::vector<Path>>& ends, const Vector<>& weights, Index before) const {
    for (Index state = 0; state < model_->states.size(); ++state) {
      Path path{state, before,
                weights.segment(model_->first_phase(state), model_->phases_in(state))};
      if (path.total() > 0) ends[to_size(state)].push_back(std::move(path));
    }
  }

  void keep(std::vector<std::vector<Path>>& ends) {
    std::vector<Path>& kept = levels_.emplace_back();
    for (std::vector<Path>& paths : ends) {
      std::ranges::stable_sort(paths, std::greater<>(), &Path::total);
      const std::size_t first = kept.size();
      for (Path& path : paths) {
        const auto outweighs = [&](const Path& other) {
          return (other.weights.array() >= path.weights.array()).all();
        };
        if (kept.size() - first < most_paths &&
            std::none_of(kept.begin() + to_index(first), kept.end(), outweighs))
          kept.push_back(std::move(path));
      }
    }
    const double scale = std::ranges::max_element(kept, {}, &Path::total)->total();
    for (Path& path : kept) path.weights /= scale;
    log_scale_ += std::log(scale);
  }

  const PanelModel* model_;
  std::vector<std::vector<Path>> levels_;  // for each row
  double log_scale_ = 0.0;
};

inline void add_present(DecodedVisits& decoded, const PanelModel& model, const SubjectSteps& steps,
                        const Vector<>& last, double after) {
  require(after >= 0 && after < infinity,
          "the time since the last visit must be finite and not negative, not ", after);
  decoded.now = decoded.times.back() + after;
  decoded.present = shares_of_states(
      model, steps.flow(steps.size() - 1, decoded.times.back(), decoded.now).transpose() * last);
  decoded.present_if_alive = decoded.present;
  for (const std::string& name : visit_options(model).final)
    decoded.present_if_alive[model.states.index(name)] = 0;
  decoded.present_if_alive /= decoded.present_if_alive.sum();
}

[[nodiscard]] inline DecodedVisits decode_subject(const PanelModel& model, const PanelData& data,
                                                  const VisitCoder& coder, Index subject,
                                                  double after) {
  const Visits& visits = *data.visits;
  const SubjectSteps steps(model, data, coder, subject);
  DecodedVisits decoded{.id = visits.id(subject), .log_likelihood = 0.0};
  std::vector<Matrix<>> factors;
  std::vector<Vector<>> alpha{steps.first_weights()};
  for (Index k = 0; k < steps.size(); ++k) {
    decoded.times.push_back(steps.row(k).time);
    decoded.records.push_back(visits.readings()[steps.row(k).reading]);
    if (decoded.note.empty()) decoded.note = steps.problem(k);
    if (k > 0) alpha.emplace_back(factors.emplace_back(steps.step(k)).transpose() * alpha.back());
    const double total = alpha.back().sum();
    require(total > 0 && total < infinity, visits.place(visits.first_row(subject) + k),
            ": the model gives subject '", decoded.id, "' no chance of being '",
            decoded.records.back(), "' at time ", decoded.times.back());
    alpha.back() /= total;
    decoded.log_likelihood += std::log(total);
  }

  decoded.probabilities.resize(steps.size(), model.states.size());
  Vector<> beta = Vector<>::Ones(model.phases());
  for (Index k = steps.size(); k-- > 0;) {
    decoded.probabilities.row(k) = shares_of_states(model, alpha[to_size(k)].cwiseProduct(beta));
    if (k > 0) beta = factors[to_size(k - 1)] * beta;
    beta /= beta.maxCoeff();
  }

  PathSearch search(model, steps.first_weights());
  for (const Matrix<>& factor : factors) search.extend(factor);
  auto [path, log_weight] = search.best();
  decoded.path = std::move(path);
  decoded.path_probability = std::min(1.0, std::exp(log_weight - decoded.log_likelihood));
  add_present(decoded, model, steps, alpha.back(), after);
  return decoded;
}

}  // namespace detail

/// One subject's true states, likeliest path and present state. The visits need not be those that
/// the model was fitted to; `visit_options` says how to read others.
[[nodiscard]] inline DecodedVisits decode_visits(const PanelModel& model, const Visits& visits,
                                                 std::string_view id,
                                                 const DecodingOptions& options = {}) {
  return detail::decode_subject(model, {visits, model.states}, {model, visits.covariates()},
                                visits.subject(id), options.after);
}

/// The same for every subject.
[[nodiscard]] inline std::vector<DecodedVisits> decode_all_visits(
    const PanelModel& model, const Visits& visits, const DecodingOptions& options = {}) {
  const detail::PanelData data(visits, model.states);
  const detail::VisitCoder coder(model, visits.covariates());
  std::vector<DecodedVisits> all(to_size(visits.subjects()));
  parallel_for(visits.subjects(),
               [&](Index subject) {
                 all[to_size(subject)] =
                     detail::decode_subject(model, data, coder, subject, options.after);
               },
               {options.threads, options.progress});
  return all;
}

}  // namespace sojourn
