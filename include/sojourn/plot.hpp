#pragma once
// Charts, diagrams and reports, and each model's figures.

#include <sojourn/plot/chain_figures.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/discrete_law_figure.hpp>
#include <sojourn/plot/fit_report.hpp>
#include <sojourn/plot/network_report.hpp>
#include <sojourn/plot/passage_report.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/spread_report.hpp>
#include <sojourn/plot/states_report.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/plot/table.hpp>
