#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/networks/xml_document.hpp>

namespace sojourn::detail {

/// GeNIe's format.
class XdslReader {
 public:
  using Xml = XmlDocument;
  using Element = Xml::Element;

  XdslReader(Xml& xml, FlatNetwork& flat, const NetworkFileOptions& options)
      : xml_(xml), flat_(flat), options_(options) {}

  /// A network if the file says how it is sliced, and otherwise nothing: its names must then tell.
  std::optional<dbn::Network> read(Element root) {
    xml_.allow(root, {"nodes", "dynamic", "extensions", "properties", "cases", "observationcost"});
    writer_ = Xml::attribute(root.child("extensions").child("genie"), "app");
    const Element list = xml_.only(root, "nodes");
    xml_.allow(list, {"cpt", "deterministic", "noisymax"});
    const auto elements = Xml::children(list, {"cpt", "deterministic", "noisymax"});
    std::vector<bool> in_plate;
    for (const Element element : elements) {
      const std::string name = Xml::attribute(xml_.blame(element), "id"),
                        role = Xml::attribute(element, "dynamic");
      if (!role.empty() && role != "plate" && role != "contemporal")
        refuse("node ", in_quotes(name), " has dynamic=", in_quotes(role),
               ", which is not supported");
      in_plate.push_back(role == "plate");
      std::vector<std::string> states;
      for (const Element state : Xml::children(element, {"state"}))
        states.push_back(Xml::attribute(state, "id"));
      flat_.declare(name, states);
    }
    flat_.close();
    for (std::size_t node = 0; node < elements.size(); ++node)
      flat_.define(node, read_table(elements[node], node, {}, false));
    const auto sections = Xml::children(root, {"dynamic"});
    xml_.blame_whole_file();
    if (sections.empty() && !std::ranges::contains(in_plate, true)) return std::nullopt;
    require(!options_.as_static, "the file puts its nodes in time slices, so it is not static");
    return read_plate(sections, in_plate);
  }

 private:
  [[nodiscard]] bool is_first_parent_fastest() const {
    const XdslOrder order = options_.xdsl_order;
    if (order != XdslOrder::automatic) return order == XdslOrder::pyagrum;
    if (!writer_.starts_with("aGrUM")) return false;
    require(writer_.starts_with("aGrUM 1.") || writer_.starts_with("aGrUM 2.") ||
                writer_.starts_with("aGrUM 3."),
            "it is not known whether ", in_quotes(writer_),
            " lists parents as GeNIe does, or in reverse as aGrUM 1 to 3 do; save the network as "
            "BIFXML, or say which (--xdsl-order, or the option xdsl_order)");
    return true;
  }

  /// The parents that the element lists come after `parents`.
  dbn::Table read_table(Element element, std::size_t node, std::vector<dbn::Parent> parents,
                        bool previous) {
    const dbn::Nodes& nodes = flat_.nodes();
    dbn::Table table{.parents = std::move(parents)};
    for (const Element list : Xml::children(element, {"parents"}))
      Xml::for_each_word(xml_.text_of(list), [&](std::string_view name) {
        table.parents.push_back({.node = nodes.index(name), .previous = previous});
      });
    if (Xml::is(element, "noisymax")) {
      table.formula = read_noisy_max(element, node, table.parents);
      flat_.reserve(node, table);
      return table;
    }
    const bool is_cpt = Xml::is(element, "cpt");
    xml_.allow(element,
               {"state", "parents", "property", is_cpt ? "probabilities" : "resultingstates"});
    if (table.parents.size() > 1 && !previous && is_first_parent_fastest())
      std::ranges::reverse(table.parents);
    const std::size_t size = flat_.reserve(node, table), width = nodes.state_count(node);
    if (is_cpt) {
      table.probabilities = xml_.numbers_of(xml_.only(element, "probabilities"));
      return table;
    }
    const std::string states = xml_.text_of(xml_.only(element, "resultingstates"));
    Xml::for_each_word(states, [&](std::string_view state) {
      const std::size_t row = table.probabilities.size();
      if (row >= size)
        refuse("node ", in_quotes(nodes.name(node)), " has too many resulting states");
      table.probabilities.resize(row + width);
      table.probabilities[row + nodes.state_index(node, state)] = 1;
    });
    return table;
  }

  /// For each parent in turn, the numbers of its states from the strongest to the one that causes
  /// nothing. By default that is their own order.
  std::vector<double> read_strengths(Element element, const std::vector<Index>& starts) {
    if (!Xml::children(element, {"strengths"}).empty())
      return xml_.numbers_of(xml_.only(element, "strengths"));
    std::vector<double> strengths;
    for (std::size_t i = 0; i + 1 < starts.size(); ++i)
      for (Index state = 0; state < starts[i + 1] - starts[i]; ++state)
        strengths.push_back(static_cast<double>(state));
    return strengths;
  }

  /// The parameters are a distribution for each state of each parent, in order of strength, and
  /// then the leak. Each is what its cause does alone, without the leak (Diez's net parameters).
  /// The node's own states are listed from the strongest.
  dbn::Formula read_noisy_max(Element element, std::size_t node,
                              const std::vector<dbn::Parent>& parents) {
    const dbn::Nodes& nodes = flat_.nodes();
    const std::string name = in_quotes(nodes.name(node));
    const std::size_t width = nodes.state_count(node);
    xml_.allow(element, {"state", "parents", "property", "strengths", "parameters"});
    const std::vector<Index> starts = dbn::detail::effect_starts(nodes, parents);
    const std::vector<double> numbers = xml_.numbers_of(xml_.only(element, "parameters"));
    require(numbers.size() == to_size(starts.back() + 1) * width, "node ", name, " has ",
            numbers.size(), " parameters, but needs ", width, " for each of its parents' ",
            starts.back(), " states and for the leak");
    const Matrix<> listed = as_rows_of(numbers, width);
    const std::vector<double> strengths = read_strengths(element, starts);
    require(std::ssize(strengths) == starts.back(), "node ", name, " has ", strengths.size(),
            " strengths, but its parents have ", starts.back(), " states");
    dbn::Formula formula{dbn::Form::noisy_min, listed.bottomRows(1), listed.topRows(starts.back())};
    for (std::size_t i = 0; i < parents.size(); ++i) {
      std::vector<bool> seen(nodes.state_count(parents[i].node));
      for (Index row = starts[i]; row < starts[i + 1]; ++row) {
        const std::size_t state = whole_number(strengths[to_size(row)]);
        require(state < seen.size() && !seen[state], "the strengths of ", name,
                " must number each state of ", in_quotes(nodes.name(parents[i].node)),
                " once, from 0");
        seen[state] = true;
        formula.effects.row(starts[i] + to_index(state)) = listed.row(row);
      }
    }
    return formula;
  }

  /// A table under <dynamic> lists only the earlier parents, but runs over the ordinary ones too.
  dbn::Network read_plate(const std::vector<Element>& sections, const std::vector<bool>& in_plate) {
    const dbn::Nodes& nodes = flat_.nodes();
    dbn::Tables tables;
    for (std::size_t node = 0; node < nodes.size(); ++node)
      tables.first.push_back(flat_.table(node));
    tables.later.resize(nodes.size());
    for (const Element section : sections) {
      xml_.allow(section, {"cpt", "deterministic", "noisymax"});
      for (const Element element : Xml::children(section, {"cpt", "deterministic", "noisymax"})) {
        const std::size_t node = nodes.index(Xml::attribute(xml_.blame(element), "id"));
        const std::string name = in_quotes(nodes.name(node)),
                          order = Xml::attribute(element, "order");
        require(order == "1", "node ", name, " has a table of order ", in_quotes(order),
                "; only arcs from the slice before, of order 1, are supported");
        require(in_plate[node], "node ", name, " has a table of order 1, but is not in the plate");
        require(!is_defined(tables.later[node]), "node ", name, " has two tables of order 1");
        tables.later[node] =
            flat_.checked(node, read_table(element, node, tables.first[node].parents, true));
      }
    }
    xml_.blame_whole_file();
    const auto is_timeless = [&](std::size_t node) { return !in_plate[node]; };
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (is_timeless(node))
        tables.later[node] = flat_.timeless_table(node, nodes, node, is_timeless);
      else if (!is_defined(tables.later[node]))
        tables.later[node] = tables.first[node];
    }
    return {nodes, std::move(tables)};
  }

  Xml& xml_;
  FlatNetwork& flat_;
  NetworkFileOptions options_;
  std::string writer_;  // the program that signed the file
};

}  // namespace sojourn::detail
