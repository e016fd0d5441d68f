#pragma once
// The whole library but io.hpp.

#include <sojourn/core.hpp>
#include <sojourn/dbn.hpp>
#include <sojourn/egps.hpp>
#include <sojourn/flowgraph.hpp>
#include <sojourn/hazards.hpp>
#include <sojourn/laws.hpp>
#include <sojourn/markov.hpp>
#include <sojourn/panel.hpp>
#include <sojourn/plot.hpp>
#include <sojourn/plot/chain_estimate_table.hpp>
#include <sojourn/plot/chain_figures.hpp>
#include <sojourn/plot/continuous_chain_figures.hpp>
#include <sojourn/plot/discrete_law_figure.hpp>
#include <sojourn/plot/fit_report.hpp>
#include <sojourn/plot/network_comparison.hpp>
#include <sojourn/plot/network_report.hpp>
#include <sojourn/plot/panel_report.hpp>
#include <sojourn/plot/passage_report.hpp>
#include <sojourn/plot/prognosis_report.hpp>
#include <sojourn/plot/reward_report.hpp>
#include <sojourn/plot/spread_report.hpp>
#include <sojourn/plot/states_report.hpp>
#include <sojourn/plot/validation_report.hpp>
#include <sojourn/prognosis.hpp>
#include <sojourn/stats.hpp>
