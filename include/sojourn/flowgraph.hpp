#pragma once
// Semi-Markov models: first passage by their transforms, and fitting them to histories.

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/bootstrap.hpp>
#include <sojourn/flowgraph/competing_hazards.hpp>
#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/fit_passage.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/flowgraph/occupation.hpp>
#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/flowgraph/rewards.hpp>
#include <sojourn/flowgraph/semi_markov.hpp>
#include <sojourn/flowgraph/simulate.hpp>
#include <sojourn/flowgraph/single_wait.hpp>
#include <sojourn/flowgraph/transmittance.hpp>
#include <sojourn/flowgraph/validation.hpp>
#include <sojourn/hazards.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_parametric.hpp>
