#pragma once
#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/dbn/network.hpp>
#include <sojourn/io/detail/networks/bif.hpp>
#include <sojourn/io/detail/networks/hugin.hpp>
#include <sojourn/io/detail/networks/xdsl.hpp>
#include <sojourn/io/detail/networks/xmlbif.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/network_options.hpp>
#include <sojourn/io/unicode.hpp>

namespace sojourn {

/// A network from the text of a BIF, XMLBIF, XDSL or NET file. `source` names it in messages.
[[nodiscard]] inline dbn::Network parse_network(std::string_view content, const std::string& source,
                                                const NetworkFileOptions& options = {}) {
  using namespace detail;
  require<LimitError>(content.size() <= largest_network_file, source,
                      ": the text is past the size limit");
  require(!content.contains('\0'), source,
          ": there is a NUL byte, as in UTF-16; save the network as text in UTF-8");
  content = without_bom(content);
  require(!trimmed(content).empty(), source, ": the file is empty");
  const auto place = [&](std::size_t offset) {
    if (offset == std::string_view::npos) return source;
    const std::string_view before = content.substr(0, offset);
    const std::size_t column = before.size() - before.rfind('\n');  // npos + 1 is 0
    return text(source, ", line ", 1 + std::ranges::count(before, '\n'), ", column ", column);
  };

  FlatNetwork flat(options);
  std::string composed_text;
  if (trimmed(content).starts_with('<')) {
    XmlDocument xml;
    const auto read = [&] {
      const XmlDocument::Element root = xml.parse(content);
      return XmlDocument::is(root, "bif")
                 ? XmlbifReader(xml, flat, options).read(xml.only(root, "network"))
                 : XdslReader(xml, flat, options).read(root);
    };
    auto network = at_place([&] { return place(xml.blamed()); }, read);
    if (network) return std::move(*network);
  } else {
    const bool is_net = HuginReader::recognises(content);
    check_no_xdsl_order(options, source + ": this is " + (is_net ? "NET" : "BIF"));
    composed_text = normalised(std::string(content));
    content = composed_text;
    const auto read = [&](auto reader) {
      at_place([&] { return place(reader.blamed()); }, [&] { reader.read(); });
    };
    is_net ? read(HuginReader(content, flat)) : read(BifReader(content, flat));
  }
  return at_place(
      [&] { return source; },
      [&] { return options.as_static ? flat.as_static() : SliceNaming(flat).network(); });
}

/// The format is told from the content, and not from the file's name.
[[nodiscard]] inline dbn::Network read_network(const std::filesystem::path& path,
                                               const NetworkFileOptions& options = {}) {
  return parse_network(read_file(path, largest_network_file), path.string(), options);
}

/// The network as XMLBIF 0.3, which reads back exactly. Two slices are named X0 and Xt. Cuts,
/// formulas and changes are properties, so other programs see each table as it is in slice 1.
[[nodiscard]] inline std::string to_xmlbif(const dbn::Network& network) {
  using detail::xml_element;
  const dbn::Nodes& nodes = network.nodes();
  std::string variables, definitions;
  for (const dbn::Slice slice : dbn::both_slices) {
    const auto name = [&](const dbn::Parent& of) {
      if (!network.is_dynamic()) return nodes.name(of.node);
      return nodes.name(of.node) + (slice == dbn::Slice::first || of.previous ? '0' : 't');
    };
    for (std::size_t node = 0; node < network.tables()[slice].size(); ++node) {
      const dbn::Table& table = network.table(slice, node);
      variables += "  <VARIABLE TYPE=\"nature\">\n" + xml_element("NAME", name({node}));
      for (const auto& state : nodes.states(node)) variables += xml_element("OUTCOME", state);
      variables += detail::bins_properties(nodes.bins(node)) + "  </VARIABLE>\n";
      definitions += "  <DEFINITION>\n" + xml_element("FOR", name({node}));
      for (const dbn::Parent& parent : table.parents)
        definitions += xml_element("GIVEN", name(parent));
      definitions += detail::table_elements(table, nodes.state_count(node)) + "  </DEFINITION>\n";
    }
  }
  if (const auto outcome = network.outcome())
    variables.insert(
        0, detail::xml_property("outcome", ' ' + detail::escape(nodes.name(*outcome))).substr(2));
  if (const auto length = network.slice_length())
    variables.insert(0, detail::list_property("slice_length", std::vector{*length}).substr(2));
  return text("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF VERSION=\"0.3\">\n<NETWORK>\n",
              "  <NAME>network</NAME>\n  <PROPERTY>sojourn.network ",
              detail::format_version(network), network.is_dynamic() ? " two-slice" : " static",
              "</PROPERTY>\n") +
         variables + definitions + "</NETWORK>\n</BIF>\n";
}

/// The graph for Graphviz: a later slice, with dashed arcs from the slice before it. Names appear
/// only in labels, where they stay text.
[[nodiscard]] inline std::string to_dot(const dbn::Network& network) {
  const auto node_line = [&](char slice, std::size_t node) {
    std::string label;
    for (const char c : detail::printable(network.nodes().name(node))) {
      if (c == '"' || c == '\\') label += '\\';
      label += c == '&' ? std::string_view("&amp;") : std::string_view(&c, 1);
    }
    return text("    ", slice, node, " [label=\"", label, "\"];\n");
  };
  std::string present, arcs;
  const auto& tables = network.tables()[network.typical_slice()];
  for (std::size_t node = 0; node < tables.size(); ++node) {
    present += node_line('n', node);
    for (const dbn::Parent& parent : tables[node].parents)
      arcs += text("  ", parent.previous ? 'p' : 'n', parent.node, " -> n", node,
                   parent.previous ? " [style=dashed];\n" : ";\n");
  }
  if (network.is_dynamic()) {
    std::string earlier = "  subgraph cluster_previous {\n    label=\"Slice t - 1\";\n";
    for (const std::size_t node : network.interface_nodes()) earlier += node_line('p', node);
    present =
        earlier + "  }\n  subgraph cluster_present {\n    label=\"Slice t\";\n" + present + "  }\n";
  }
  return "digraph network {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n" + present + arcs +
         "}\n";
}

}  // namespace sojourn
