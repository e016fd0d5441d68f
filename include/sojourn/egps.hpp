#pragma once
// Enviro-geno-pheno states (Xu, 2016): learning, certification, prediction and analyses.
#include <sojourn/egps/analysis.hpp>
#include <sojourn/egps/comparison.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/copies.hpp>
#include <sojourn/egps/cross_validation.hpp>
#include <sojourn/egps/far_values.hpp>
#include <sojourn/egps/learn.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/egps/panel_visits.hpp>
#include <sojourn/egps/refinements.hpp>
#include <sojourn/egps/rules.hpp>
