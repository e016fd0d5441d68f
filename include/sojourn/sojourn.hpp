#pragma once
// The whole library but io.hpp.

#include <sojourn/core.hpp>
#include <sojourn/dbn.hpp>
#include <sojourn/egps.hpp>
#include <sojourn/flowgraph.hpp>
#include <sojourn/laws.hpp>
#include <sojourn/markov.hpp>
#include <sojourn/plot.hpp>
#include <sojourn/stats.hpp>
