#pragma once
#include <filesystem>
#include <string>
#include <utility>

#include <sojourn/io/detail/panel_json.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/model_file.hpp>
#include <sojourn/panel/fit_result.hpp>

// A panel fit as a model file. It answers as the fit did, limits included, and holds no visits.
namespace sojourn {

inline constexpr ModelFormat panel_format{.name = "sojourn.panel", .version = 2};

[[nodiscard]] inline std::string model_text(const PanelFit& fit) {
  Json json = detail::panel_model_json(fit.model);
  const MarkovComparison& markov = fit.markov;
  json["fit"] = {{"log_likelihood", fit.log_likelihood},
                 {"parameters", fit.parameters},
                 {"converged", fit.converged},
                 {"subjects", fit.subjects},
                 {"intervals", fit.intervals},
                 {"markov",
                  {{"log_likelihood", markov.log_likelihood},
                   {"evidence", markov.evidence},
                   {"largest_gap", markov.largest_gap},
                   {"mattered", markov.mattered},
                   {"verdict", markov.verdict}}},
                 {"unidentified", Json::array()},
                 {"warnings", fit.warnings}};
  for (const Move& move : fit.unidentified)
    json["fit"]["unidentified"].push_back({{"from", move.from}, {"to", move.to}});
  return model_text(panel_format, std::move(json));
}

[[nodiscard]] inline PanelFit read_panel_fit(const ModelFile& file) {
  const JsonNode node = file.root()["fit"], markov = node["markov"];
  PanelFit fit{.model = detail::read_panel_model(file.root()),
               .log_likelihood = node["log_likelihood"].extended_number(),
               .parameters = node["parameters"].extended_number(),
               .converged = node["converged"].boolean(),
               .subjects = node["subjects"].integer(),
               .intervals = node["intervals"].integer(),
               .markov = {.log_likelihood = markov["log_likelihood"].extended_number(),
                          .evidence = markov["evidence"].extended_number(),
                          .largest_gap = markov["largest_gap"].extended_number(),
                          .mattered = markov["mattered"].boolean(),
                          .verdict = markov["verdict"].string()},
               .warnings = node["warnings"].strings()};
  for (const JsonNode& move : node["unidentified"].items())
    fit.unidentified.push_back({move["from"].string(), move["to"].string()});
  return fit;
}

[[nodiscard]] inline PanelFit read_panel_fit(const std::filesystem::path& path) {
  return read_panel_fit(read_model_file(path, panel_format));
}

inline void write_panel_fit(const std::filesystem::path& path, const PanelFit& fit) {
  write_file(path, model_text(fit));
}

}  // namespace sojourn
