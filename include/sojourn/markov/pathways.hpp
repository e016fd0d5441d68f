#pragma once
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {

struct Pathway {
  std::vector<Index> states{};  ///< From the start to the end, both included.
  double probability = 1;
};

struct PathwayOptions {
  Index max_steps = 2;
  Index count = 50;  ///< How many of the likeliest to give.
};

namespace detail {

/// Keeps `paths` the likeliest `count`, in order. `before` is only copied if it gets in.
inline void offer(std::vector<Pathway>& paths, Index count, const Pathway& before, Index next,
                  double chance) {
  const double probability = before.probability * chance;
  if (std::ssize(paths) == count) {
    if (probability <= paths.back().probability) return;
    paths.pop_back();
  }
  const auto place = std::ranges::partition_point(
      paths, [&](const Pathway& path) { return path.probability >= probability; });
  paths.insert(place, {before.states, probability})->states.push_back(next);
}

}  // namespace detail

/// The likeliest routes that first reach `to` at their last step, likeliest first.
[[nodiscard]] inline std::vector<Pathway> pathways(const Chain<>& chain, std::string_view from,
                                                   std::string_view to,
                                                   const PathwayOptions& options = {}) {
  require(options.max_steps > 0 && options.count > 0, "pathways need max_steps and count above 0");
  require<LimitError>(options.max_steps <= 1000 && options.count <= 10'000,
                      "pathways are limited to 1,000 steps and 10,000 routes");
  const Index start = chain.states().index(from), end = chain.states().index(to);
  std::vector<Pathway> found;
  // The likeliest routes of each length extend the likeliest that are one step shorter.
  std::vector<std::vector<Pathway>> ending_at(to_size(chain.size()));
  ending_at[to_size(start)].push_back({{start}});
  for (Index length = 1; length <= options.max_steps; ++length) {
    std::vector<std::vector<Pathway>> longer(ending_at.size());
    for (Index i = 0; i < chain.size(); ++i)
      for (const Pathway& path : ending_at[to_size(i)])
        for (SparseRows<>::InnerIterator cell(chain.matrix(), i); cell; ++cell)
          if (cell.col() == end || length < options.max_steps)
            detail::offer(cell.col() == end ? found : longer[to_size(cell.col())], options.count,
                          path, cell.col(), cell.value());
    ending_at = std::move(longer);
  }
  return found;
}

/// A site's direct edge from the primary, beside its likeliest path of two steps.
struct SiteOrder {
  Index site = 0;
  double direct = 0;
  double sd = 0;
  Index via = 0;
  double two_step = 0;
  bool second_order = false;  ///< two_step >= direct - sd.
};

/// The sites that the primary reaches within two steps, by falling direct edge. `sd` holds each
/// edge's deviation, as from an ensemble; an undefined one counts as 0.
[[nodiscard]] inline std::vector<SiteOrder> site_orders(const Chain<>& chain, const Matrix<>& sd,
                                                        std::string_view primary) {
  require(sd.rows() == chain.size() && sd.cols() == chain.size(),
          "the deviations must be a matrix of the chain's size");
  const Index from = chain.states().index(primary);
  const Matrix<> a = chain.dense();
  std::vector<SiteOrder> orders;
  const Vector<> direct = a.row(from);
  for (const Index site : detail::ranked(detail::indices_below(chain.size()), direct)) {
    SiteOrder order{.site = site, .direct = direct[site], .sd = sd(from, site)};
    order.two_step = direct.cwiseProduct(a.col(site)).maxCoeff(&order.via);
    order.second_order =
        order.two_step > 0 && order.two_step >= order.direct - (order.sd > 0 ? order.sd : 0);
    if (order.direct > 0 || order.two_step > 0) orders.push_back(order);
  }
  return orders;
}

/// The states that have an edge to themselves, strongest first.
[[nodiscard]] inline std::vector<Index> self_seeding(const Chain<>& chain) {
  const Vector<> loops = chain.matrix().diagonal();
  return detail::ranked(detail::positive_states(loops), loops);
}

}  // namespace sojourn
