#pragma once

// Each is in a file of its own, which `tests/check mixed-flags` builds with and without AVX2.
double least_squares_residual();
double erlang_probability();
double steps_to_ruin();
double cox_z();
