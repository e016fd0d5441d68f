#pragma once
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/passage/passage_law.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/any_law.hpp>

namespace sojourn {

/// The time until a target is first entered, which is infinite if it never is.
template <RealNumber Real = double>
using Passage = AnyLaw<Real>;

/// The name of one state, or those of several.
struct Targets {
  template <std::convertible_to<std::string_view> Name>
  Targets(const Name& name) : names{std::string(std::string_view(name))} {}
  Targets(std::initializer_list<std::string> list) : names(list) {}
  Targets(std::vector<std::string> list) : names(std::move(list)) {}

  std::vector<std::string> names;
};

namespace detail {

template <RealNumber Real>
[[nodiscard]] Passage<Real> passage_from(Outset<Real> outset, const Labels& states,
                                         const Targets& to) {
  require(!to.names.empty(), "a passage needs at least one target state");
  std::vector<bool> is_target(to_size(states.size()));
  for (const std::string& name : to.names) is_target[to_size(states.index(name))] = true;
  for (auto& junction : outset.network)
    for (auto& exit : junction.exits)
      if (is_target[to_size(exit.to)]) exit.to = std::ssize(outset.network);
  return passage_through(std::move(outset.network), outset.start);
}

}  // namespace detail

/// The time from entering the state `from` until a branch first leads into one of the targets. If
/// `from` is itself a target, that is its first return.
template <RealNumber Real>
[[nodiscard]] Passage<Real> first_passage(const Flowgraph<Real>& graph, std::string_view from,
                                          const Targets& to) {
  return detail::passage_from<Real>({graph, from}, graph.states(), to);
}

/// The same from the present, when some time has been spent in `from`.
template <RealNumber Real>
[[nodiscard]] Passage<Real> first_passage(
    const Flowgraph<Real>& graph, std::string_view from, const Targets& to,
    const PresentOptions<std::type_identity_t<Real>>& options) {
  return detail::passage_from<Real>({graph, from, options.elapsed}, graph.states(), to);
}

/// `LawValues` over many times, with a vector for each value.
template <RealNumber Real = double>
struct PassageCurve {
  std::vector<Real> times{};
  std::vector<Real> cdf{}, pending{}, density{}, hazard{};
  std::vector<Real> cdf_error{}, pending_error{}, density_error{}, hazard_error{};
  std::vector<bool> accurate{};  ///< Whether all four values have six good digits.
};

/// The times may come in any order. They share their work, so this is far quicker than a loop.
template <Law L>
[[nodiscard]] PassageCurve<RealOf<L>> passage_curve(const L& law,
                                                    const std::vector<RealOf<L>>& times) {
  PassageCurve<RealOf<L>> curve{.times = times};
  for (const auto& values : values_over(law, times)) {
    curve.cdf.push_back(values.cdf);
    curve.pending.push_back(values.pending);
    curve.density.push_back(values.density);
    curve.hazard.push_back(values.hazard);
    curve.cdf_error.push_back(values.cdf_error);
    curve.pending_error.push_back(values.pending_error);
    curve.density_error.push_back(values.density_error);
    curve.hazard_error.push_back(values.hazard_error);
    curve.accurate.push_back(values.accurate());
  }
  return curve;
}

}  // namespace sojourn
