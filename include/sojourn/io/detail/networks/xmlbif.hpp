#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/networks/xml_document.hpp>
#include <sojourn/io/detail/networks/xmlbif_writer.hpp>

namespace sojourn::detail {

/// XMLBIF 0.3, with the properties that `to_xmlbif` adds.
class XmlbifReader {
 public:
  using Xml = XmlDocument;
  using Element = Xml::Element;

  XmlbifReader(Xml& xml, FlatNetwork& flat, const NetworkFileOptions& options)
      : xml_(xml), flat_(flat), options_(options) {}

  /// A network if the file says how it is sliced, and otherwise nothing: its names must then tell.
  std::optional<dbn::Network> read(Element network) {
    check_no_xdsl_order(options_, "this is XMLBIF");
    xml_.allow(network, {"name", "property", "variable", "definition"});
    Properties said = properties(network);
    const bool is_static = is_saved_as_static(said);
    check_known(said, {"network", "slice_length", "outcome"});
    if (said.contains("slice_length"))
      flat_.in_time.slice_length = parse_probability(said["slice_length"]);
    flat_.in_time.outcome = said["outcome"];
    for (const Element variable : Xml::children(network, {"variable"})) read_variable(variable);
    flat_.close();
    for (const Element definition : Xml::children(network, {"definition"}))
      read_definition(definition);
    xml_.blame_whole_file();
    return is_static ? std::optional(flat_.as_static()) : std::nullopt;
  }

 private:
  /// What follows each "sojourn.KEY".
  using Properties = std::map<std::string, std::string>;

  Properties properties(Element parent) {
    constexpr std::string_view prefix = "sojourn.";
    Properties found;
    for (const Element property : Xml::children(parent, {"property"})) {
      const std::string said = xml_.text_of(property);
      if (!said.starts_with(prefix)) continue;
      const std::size_t end = std::min(said.find_first_of(" \t\r\n"), said.size());
      const std::string key = said.substr(prefix.size(), end - prefix.size());
      require(found.emplace(key, trimmed(std::string_view(said).substr(end))).second,
              "the property ", in_quotes(key), " is given twice");
    }
    return found;
  }

  static void check_known(const Properties& said, Xml::Tags keys) {
    for (const auto& property : said)
      require(std::ranges::contains(keys, property.first), "the property ",
              in_quotes("sojourn." + property.first), " has no meaning here");
  }

  static bool is_saved_as_static(const Properties& said) {
    const auto format = said.find("network");
    if (format == said.end()) return false;
    const std::string& words = format->second;
    require(words >= "1" && words < "5" && words[1] == ' ' &&
                (words.substr(2) == "static" || words.substr(2) == "two-slice"),
            in_quotes("sojourn.network " + words),
            " is a format that this version cannot read; it reads versions 1 to 4");
    return words.ends_with("static");
  }

  void read_variable(Element variable) {
    xml_.allow(variable, {"name", "outcome", "property"});
    const std::string name = xml_.text_of(xml_.only(variable, "name"));
    const std::string type = lower_case(Xml::attribute(variable, "type"));
    if (!type.empty() && type != "nature")
      refuse("node ", in_quotes(name), " has the type ", in_quotes(type),
             ", which is not supported");
    std::vector<std::string> states;
    for (const Element outcome : Xml::children(variable, {"outcome"}))
      states.push_back(xml_.text_of(outcome));
    Properties said = properties(variable);
    check_known(said, {"cuts", "range"});
    dbn::Bins bins;
    if (said.contains("cuts")) bins.cuts = Xml::numbers_in(said["cuts"]);
    if (said.contains("range")) {
      const std::vector<double> range = Xml::numbers_in(said["range"]);
      require(range.size() == 3, "a range needs the least value, the mean and the greatest");
      bins.range = {range[0], range[1], range[2]};
    }
    flat_.declare(name, states, std::move(bins));
  }

  void read_definition(Element definition) {
    xml_.allow(definition, {"for", "given", "table", "property"});
    const std::size_t node = flat_.nodes().index(xml_.text_of(xml_.only(definition, "for")));
    dbn::Table table;
    for (const Element given : Xml::children(definition, {"given"}))
      table.parents.push_back({.node = flat_.nodes().index(xml_.text_of(given))});
    Properties said = properties(definition);
    if (said.contains("changes"))
      for (const double slice : Xml::numbers_in(said["changes"]))
        table.changes.push_back(to_index(whole_number(slice)));
    if (said.contains("form")) table.formula = read_formula(said, node, table);
    flat_.reserve(node, table);
    if (table.formula) {
      if (!Xml::children(definition, {"table"}).empty())
        check_agreement(node, table, xml_.numbers_of(xml_.only(definition, "table")));
    } else {
      check_known(said, {"changes", "tables"});
      table.probabilities = xml_.numbers_of(xml_.only(definition, "table"));
      if (said.contains("tables"))
        for (const double p : Xml::numbers_in(said["tables"])) table.probabilities.push_back(p);
    }
    flat_.define(node, std::move(table));
  }

  dbn::Formula read_formula(Properties& said, std::size_t node, const dbn::Table& table) const {
    const std::size_t width = flat_.nodes().state_count(node);
    check_known(said, {"changes", "form", "baseline", "effects", "products", "absorbing"});
    const auto form = std::ranges::find(form_words, said["form"]) - form_words.begin();
    require(form < std::ssize(form_words), in_quotes(said["form"]),
            " is not a form of table: logistic, noisy_max or noisy_min");
    dbn::Formula formula{static_cast<dbn::Form>(form),
                         as_rows_of(Xml::numbers_in(said["baseline"]), width),
                         as_rows_of(Xml::numbers_in(said["effects"]), width)};
    for (const double state : Xml::numbers_in(said["absorbing"]))
      formula.absorbing.push_back(whole_number(state));
    formula.products = read_products(Xml::numbers_in(said["products"]), node, table);
    return formula;
  }

  [[nodiscard]] std::vector<dbn::ProductTerm> read_products(const std::vector<double>& numbers,
                                                            std::size_t node,
                                                            const dbn::Table& table) const {
    const dbn::Nodes& nodes = flat_.nodes();
    const Index width = to_index(nodes.state_count(node)), periods = to_index(table.periods());
    const Index states = dbn::detail::effect_starts(nodes, table.parents).back();
    const Index each = width + periods + states;
    require(std::ssize(numbers) % each == 0, "the product terms of ", in_quotes(nodes.name(node)),
            " have ", numbers.size(), " numbers, but each needs ", each, ": ", width, " log-odds, ",
            periods, " for the periods and ", states, " for the parents' states");
    std::vector<dbn::ProductTerm> products;
    products.reserve(numbers.size() / to_size(each));
    for (auto at = numbers.begin(); at != numbers.end(); at += each)
      products.push_back({.log_odds = {at, at + width},
                          .by_period = {at + width, at + width + periods},
                          .by_parent = {at + width + periods, at + each}});
    return products;
  }

  /// The formula is the model, so a change to the table alone would be lost.
  void check_agreement(std::size_t node, const dbn::Table& saved,
                       const std::vector<double>& written) const {
    dbn::Table table = flat_.with_own_past(node, saved);
    const bool fits = written.size() == dbn::detail::table_size(flat_.nodes(), node, table.parents);
    if (fits) dbn::detail::expand_formula(flat_.nodes(), node, table);
    const auto is_near = [](double a, double b) {
      return std::abs(a - b) <= dbn::detail::rounding_of_row(2);
    };
    require(
        fits && std::equal(written.begin(), written.end(), table.probabilities.begin(), is_near),
        "the table of ", in_quotes(flat_.nodes().name(node)),
        " is not what its formula gives; delete the table, or else the formula's properties");
  }

  Xml& xml_;
  FlatNetwork& flat_;
  NetworkFileOptions options_;
};

}  // namespace sojourn::detail
