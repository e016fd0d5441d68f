#pragma once
// Reading and writing files. This part needs the target sojourn::io.

#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/chain.hpp>
#include <sojourn/io/changing_chain.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/continuous_chain.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/data_table.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/life_table.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/io/panel_model.hpp>
#include <sojourn/io/patients.hpp>
#include <sojourn/io/rewards.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/io/states_model.hpp>
#include <sojourn/io/uncertain.hpp>
#include <sojourn/io/unicode.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/io/visits.hpp>
