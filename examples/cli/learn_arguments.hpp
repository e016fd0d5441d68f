#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/structure_options.hpp>
#include <sojourn/io/data_table_options.hpp>

#include "command.hpp"

// The options of `sojourn learn`, and what they mean once the table's columns are known.
namespace sojourn::cli {

struct LearnArguments {
  std::filesystem::path input, save, dot, patients, scored_risks;
  DataTableOptions columns;
  dbn::StructureOptions structure;
  NameList measures, ignore, keep, categories, order, cuts, logistic, noisy_max, exits_scored,
      target;
  std::vector<std::string> exits, required, forbidden;
  std::vector<double> times;
  std::string folds;
  Index bootstrap = 0;
  double confidence = 0.95;
  bool measures_only = false;
};

inline void add_learn_columns(Command& command, LearnArguments& a) {
  const auto column = [&](const char* spelling, std::string& target, const char* help) -> Option& {
    return command.option(spelling, target, help).value("COLUMN");
  };
  const auto columns = [&](const char* spelling, NameList& target, const char* help) -> Option& {
    return command.option(spelling, target, help).value("COLUMN,...");
  };
  command.input("TABLE", a.input, "A row for each case, or for each visit").required();
  column("--subject", a.columns.subject, "Whose visit it is");
  column("--visit", a.columns.visit, "When each visit was");
  column("--time", a.columns.time, "When follow-up ended; by default, at the row with the event");
  column("--event", a.columns.event, "How follow-up ended; 0 is censored");
  command.option("--censored", a.columns.censored, "The events that mean censored")
      .value("CODE,...")
      .needs("--event");
  command.option("--exits", a.exits, "Names of events, as in 1=transplant,2=death")
      .value("CODE=NAME,...")
      .needs("--event");
  command
      .choice("--time-from", a.columns.time_from,
              {{"zero", FollowUpOrigin::zero},
               {"first-visit", FollowUpOrigin::first_visit},
               {"visit", FollowUpOrigin::visit}},
              "What --time counts from, where the file leaves it in doubt")
      .needs("--time");
  command.choice("--unit", a.columns.unit, time_units(), "The unit in which dates are counted");
  command.choice("--date-order", a.columns.date_order, date_orders(), "How to read 03/04/2021");
  columns("--measures", a.measures, "Only these columns are nodes").excludes("--ignore");
  columns("--ignore", a.ignore, "Columns that are not nodes");
  columns("--keep", a.keep, "Columns that are nodes, though they look like bookkeeping");
  columns("--categories", a.categories, "Columns whose numbers are names");
  command.option("--order", a.order, "Categories from the least, as in pain=none,mild,severe")
      .value("COLUMN=STATE,...");
}

inline void add_learn_options(Command& command, LearnArguments& a) {
  dbn::StructureOptions& s = a.structure;
  command.option("--cuts", a.cuts, "Bin numbers here, as in bili=1,3,age=50").value("COLUMN=X,...");
  command.option("--bins", s.bins, "Bins by quantiles, for each other column of numbers");
  command.option("--slice-length", s.slice_length, "By default, the usual time between visits");
  command.choice("--score", s.score,
                 {{"bic", dbn::StructureScore::bic}, {"bdeu", dbn::StructureScore::bdeu}},
                 "What the search for arcs maximises");
  command.option("--sample-size", s.sample_size, "BDeu's equivalent sample size");
  command.option("--require", a.required, "Arcs to have; A[t-1]:B is from the slice before")
      .value("A:B,...");
  command.option("--forbid", a.forbidden, "Arcs not to have; * is any node").value("A:B,...");
  command.option("--most-parents", s.most_parents, "Of any node");
  command.option("--logistic", a.logistic, "Nodes with a logistic table").value("NODE,...");
  command.option("--noisy-max", a.noisy_max, "Nodes with a noisy-MAX table").value("NODE,...");
  command.flag("--steady", s.steady, "No table may change with the slice");
  command.flag("--no-usual-levels", a.measures_only,
               "Add no node for a running mean or a past event");
  command.option("--prior", s.prior, "The pooled row's weight, in counts for each state");
  command.option("--times", a.times, "When to give risks").needs("--event");
  command
      .option("--target", a.target, "In a table of cases, what to predict from the other columns")
      .value("NODE=STATE")
      .excludes("--event");
  command.input("--predict", a.patients, "Give the risks of these patients");
  command.option("--bootstrap", a.bootstrap, "Resamples, for the arcs' stability and for limits");
  command.option("--confidence", a.confidence, "The level of all limits");
  command.option("--folds", a.folds, "Validate in so many folds of subjects, or in a column's")
      .value("N|COLUMN");
  command.option("--to", a.exits_scored, "The exits that are validated; by default all together")
      .value("EXIT,...")
      .needs("--event")
      .needs("--folds");
  command.output("--scored-risks", a.scored_risks, "Save each row's out-of-fold risks as CSV")
      .needs("--folds");
  command.output("--save", a.save, "Write the network, with its cuts, as XMLBIF");
  command.output("--dot", a.dot, "Write the graph for Graphviz");
}

/// Reads the lists of names against the columns of one file.
class LearnNames {
 public:
  LearnNames(const LearnArguments& arguments, const Csv& csv)
      : a_(arguments), csv_(csv), names_(csv.names()) {}

  [[nodiscard]] DataTableOptions columns() const {
    DataTableOptions columns = a_.columns;
    columns.measures = a_.measures.among(names_);
    columns.ignore = a_.ignore.among(names_);
    columns.keep = a_.keep.among(names_);
    columns.categories = a_.categories.among(names_);
    if (!parse_number<Index>(a_.folds)) columns.folds = a_.folds;
    for (const Assignment& item : a_.order.assignments(names_))
      parse_value(item.value, columns.order[node(item.name)]);
    for (const std::string& item : a_.exits) {
      const std::size_t sign = item.find('=');
      require(sign > 0 && sign < item.size() - 1, "--exits: ", in_quotes(item),
              " is not CODE=NAME");
      require(columns.exits.emplace(item.substr(0, sign), item.substr(sign + 1)).second,
              "--exits: ", in_quotes(item.substr(0, sign)), " is named twice");
    }
    return columns;
  }

  [[nodiscard]] dbn::StructureOptions structure() const {
    dbn::StructureOptions options = a_.structure;
    for (const double time : a_.times)
      if (time > 0) options.earliest_time = std::min(options.earliest_time, time);
    if (!a_.target.empty()) options.target = target().name;
    options.usual_levels = !a_.measures_only;
    for (const Assignment& item : a_.cuts.assignments(names_))
      parse_value(item.value, options.cuts[node(item.name)]);
    for (const std::string& item : a_.required) options.required.push_back(arc(item));
    for (const std::string& item : a_.forbidden) options.forbidden.push_back(arc(item));
    for (const std::string& name : a_.logistic.among(names_))
      options.forms[node(name)] = dbn::Form::logistic;
    for (const std::string& name : a_.noisy_max.among(names_))
      require(options.forms.try_emplace(node(name), dbn::Form::noisy_max).first->second ==
                  dbn::Form::noisy_max,
              in_quotes(name), " cannot have both a logistic and a noisy-MAX table");
    return options;
  }

  [[nodiscard]] Assignment target() const {
    const std::vector<Assignment> items = a_.target.assignments(names_);
    require(items.size() == 1, "--target takes one node and one state");
    return {node(items[0].name), items[0].value};
  }

 private:
  [[nodiscard]] std::string node(const std::string& name) const {
    return name == "*" ? name : csv_.name(csv_.column(name));
  }

  /// A name may hold a colon too, so the arc is cut where it leaves a known child.
  [[nodiscard]] dbn::NamedArc arc(const std::string& item) const {
    constexpr std::string_view earlier = "[t-1]";
    std::size_t colon = item.find(':');
    require(colon != std::string::npos, in_quotes(item), " is not an arc, such as A:B or A[t-1]:B");
    while (!csv_.find(trimmed(item.substr(colon + 1))) && item.find(':', colon + 1) < item.size())
      colon = item.find(':', colon + 1);
    std::string from = unquoted(item.substr(0, colon));
    const bool previous = from.ends_with(earlier) && !csv_.find(from);
    if (previous) from = unquoted(from.substr(0, from.size() - earlier.size()));
    return {node(from), node(unquoted(item.substr(colon + 1))), previous};
  }

  const LearnArguments& a_;
  const Csv& csv_;
  std::vector<std::string> names_;
};

}  // namespace sojourn::cli
