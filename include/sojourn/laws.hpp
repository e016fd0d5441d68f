#pragma once
// The laws of waiting times, and fitting them.

#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/discrete_law.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/euler.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>
#include <sojourn/laws/fit_parametric.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/laws/tabulated.hpp>
