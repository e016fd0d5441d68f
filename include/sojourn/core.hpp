#pragma once
// The types and kernels that all models share.

#include <sojourn/core/alias_table.hpp>
#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/nnls.hpp>
#include <sojourn/core/optimise.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/core/uniformisation.hpp>
