#pragma once
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/nodes.hpp>

namespace sojourn::dbn::detail {

/// Some nodes, to which more can be added.
class GrowingNodes {
 public:
  explicit GrowingNodes(const Nodes& nodes) : names_(nodes.names()) {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      states_.push_back(nodes.states(node));
      bins_.push_back(nodes.bins(node));
    }
  }

  [[nodiscard]] const Labels& names() const { return names_; }

  /// The name must be new. Returns the node's index.
  std::size_t add(const std::string& name, Labels states) {
    states_.push_back(std::move(states));
    bins_.emplace_back();
    return to_size(names_.add(name));
  }

  [[nodiscard]] Nodes nodes() && {
    return {std::move(names_), std::move(states_), std::move(bins_)};
  }

 private:
  Labels names_;
  std::vector<Labels> states_;
  std::vector<Bins> bins_;
};

}  // namespace sojourn::dbn::detail
