#pragma once
// Markov chains in steps and in continuous time: exact analysis, walkers, estimation and training.

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/changing_chain.hpp>
#include <sojourn/markov/continuous_analysis.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/markov/continuous_simulation.hpp>
#include <sojourn/markov/ensemble.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/markov/evolve.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/nearest.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/markov/passage_times.hpp>
#include <sojourn/markov/pathways.hpp>
#include <sojourn/markov/resample.hpp>
#include <sojourn/markov/rewards.hpp>
#include <sojourn/markov/sites.hpp>
#include <sojourn/markov/spectrum.hpp>
#include <sojourn/markov/spread_analysis.hpp>
#include <sojourn/markov/train.hpp>
#include <sojourn/markov/walkers.hpp>
