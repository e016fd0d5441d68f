#pragma once
// Charts, diagrams, tables and reports. A model's own figures bring that model with them, so each
// has a header of its own in plot/, and sojourn.hpp has them all.

#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/plot/table.hpp>
