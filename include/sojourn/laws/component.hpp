#pragma once

namespace sojourn {

/// The families that a flowgraph's branches can be fitted with.
enum class Family { erlang_mixture, gamma, weibull, lognormal };

}  // namespace sojourn
