#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <sojourn/core/detail/to_digits.hpp>
#include <sojourn/dbn/detail/factored_route.hpp>
#include <sojourn/dbn/detail/sparse_route.hpp>
#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// How exact inference crosses a slice.
enum class Route {
  sparse,    ///< Sparse matrices on the joint states that can occur.
  factored,  ///< Variable elimination on full tables.
};

struct EngineOptions {
  std::optional<Route> route{};  ///< By default, whichever is less work.
  double memory_limit = 2e9;     ///< In bytes: for crossing a slice, and again for the slices kept.
};

/// A network that is too large for exact inference. Sampling can still answer.
class TooLarge : public LimitError {
 public:
  using LimitError::LimitError;
};

class Engine;

namespace detail {
using Plan = std::variant<SparseRoute, FactoredRoute>;
[[nodiscard]] inline const Plan& plan_of(const Engine& engine);
[[nodiscard]] inline Engine with_plan(const Engine& like, Network network, Plan plan);
}  // namespace detail

/// A network compiled for exact inference: make it once, and ask it about any number of patients,
/// from any number of threads. Copies share their data.
class Engine {
 public:
  explicit Engine(Network network, const EngineOptions& options = {}) {
    require(options.memory_limit > 0, "the memory limit must be positive");
    Plan plan = choose(network, options);
    data_ = std::make_shared<const Data>(
        Data{std::move(network), std::move(plan), options.memory_limit});
  }

  [[nodiscard]] const Network& network() const { return data_->network; }
  [[nodiscard]] const Nodes& nodes() const { return network().nodes(); }
  [[nodiscard]] double memory_limit() const { return data_->memory_limit; }
  [[nodiscard]] Route route() const {
    return data_->plan.index() == 0 ? Route::sparse : Route::factored;
  }

  /// The number of joint states that are carried from one slice to the next.
  [[nodiscard]] std::size_t joint_states() const {
    if (const auto* sparse = std::get_if<detail::SparseRoute>(&data_->plan))
      return sparse->keys.size();
    return std::get<detail::FactoredRoute>(data_->plan).size();
  }

 private:
  using Plan = detail::Plan;
  friend const Plan& detail::plan_of(const Engine& engine);
  friend Engine detail::with_plan(const Engine& like, Network network, Plan plan);

  struct Data {
    Network network;
    Plan plan;
    double memory_limit;
  };

  // An entry of a product and its derivative, and an arc while it is found and then stored.
  static constexpr double bytes_per_entry = 16, bytes_per_arc = 128;
  static constexpr double bytes_per_change = 32;  // for each arc, whose chance is stored again

  /// With more entries than this, finding an order is a small part of the work.
  static constexpr double entries_tried_first = 2e5;

  /// Crossing an arc takes as long as one of the `entries` of the factored route. But listing it
  /// takes 20 times that, and 80 times once the lists outgrow the cache; so the larger the sparse
  /// route, the more it must save.
  static double arcs_worth_listing(double entries) {
    return std::max({std::min(2 * entries, 2e4), std::min(entries / 2, 2e5), entries / 10});
  }

  /// The joint states, if crossing them is less work than so many `entries` of the factored route.
  static std::optional<detail::Reachable> reachable_within(const Network& network, double entries,
                                                           double memory_limit) {
    const double fixed_costs = 100 * static_cast<double>(network.nodes().size());  // of products
    const auto changes = static_cast<double>(network.changes().size());
    const double most = std::min({memory_limit / (bytes_per_arc + bytes_per_change * changes), 4e9,
                                  arcs_worth_listing(entries + fixed_costs)});
    return detail::find_reachable(network, most, detail::Crossing::in_stages);
  }

  static Plan choose(const Network& network, const EngineOptions& options) {
    const bool may_be_sparse = options.route != Route::factored;
    // No order of elimination is less work than the interface has entries. If the sparse route
    // beats that, none need be sought.
    if (may_be_sparse && network.is_dynamic()) {
      const detail::SliceFactors factors(network, Slice::later);
      const double least = std::min(factors.entries(factors.after), entries_tried_first);
      if (auto reachable = reachable_within(network, least, options.memory_limit))
        return detail::SparseRoute(network, std::move(*reachable));
    }

    const double most_products = std::min(options.memory_limit / bytes_per_entry, 4e9);
    BySlice<detail::Ordering> orderings;
    for (const Slice slice : both_slices)
      if (!network.tables()[slice].empty()) {
        const detail::SliceFactors factors(network, slice);
        orderings[slice] = better_ordering(factors, quick_ordering(factors), most_products);
      }
    const double work = orderings.first.work + orderings.later.work;
    const bool fits = work <= most_products && options.route != Route::sparse;

    if (may_be_sparse && (network.is_dynamic() || !fits))
      if (auto reachable = reachable_within(network, fits ? orderings.later.work : infinity,
                                            options.memory_limit))
        return detail::SparseRoute(network, std::move(*reachable));
    if (!fits) refuse_size(work, options);
    detail::FactoredRoute route(network, orderings);
    if (route.entries() > most_products) refuse_size(route.entries(), options);
    return route;
  }

  [[noreturn]] static void refuse_size(double work, const EngineOptions& options) {
    const auto rounded = [](double x) { return sojourn::detail::to_digits(x, 2); };
    const std::string tables =
        work < infinity ? text("its tables would have ", rounded(work), " entries (",
                               rounded(work * bytes_per_entry / 1e9), " GB)")
                        : text("a table would have over ", detail::largest_measured, " entries");
    const std::string states = "too many joint states can occur to list them";
    refuse<TooLarge>("the network is too large for exact inference within ",
                     options.memory_limit / 1e9,
                     " GB: ", options.route == Route::sparse ? "" : tables,
                     options.route ? "" : ", and ", options.route == Route::factored ? "" : states);
  }

  std::shared_ptr<const Data> data_;
};

inline const detail::Plan& detail::plan_of(const Engine& engine) { return engine.data_->plan; }

inline Engine detail::with_plan(const Engine& like, Network network, Plan plan) {
  Engine engine = like;
  engine.data_ = std::make_shared<const Engine::Data>(
      Engine::Data{std::move(network), std::move(plan), like.memory_limit()});
  return engine;
}

}  // namespace sojourn::dbn
