#include "cli/command.hpp"
#include "report/listings.hpp"
#include "runner/run.hpp"

namespace assay {
namespace {

struct ListArguments {
  std::string probe;
  Format format = Format::kText;
};

void add_probe(Listing& listing, const Probe& probe) {
  listing["probes"].push_back(
      {{"id", probe.id},
       {"question", probe.question},
       {"how", probe.how},
       {"method", std::int64_t{probe.method}},
       {"profile",
        std::string(probe.on_request ? "on request"
                                     : kProfileNames.at(static_cast<std::size_t>(probe.from)))}});
  for (const Parameter& parameter : probe.parameters) {
    Attributes row{{"probe", probe.id},
                   {"name", parameter.name},
                   {"help", parameter.help},
                   {"values", parameter.valid_values()}};
    for (std::size_t i = 0; i < kProfileNames.size(); ++i) {
      row[std::string(kProfileNames[i])] = parameter.defaults[i];
    }
    listing["parameters"].push_back(std::move(row));
  }
}

int list(const ListArguments& arguments, const Toolbox& toolbox) {
  const bool in_detail = !arguments.probe.empty();
  Listing listing{{"probes", {}}, {"parameters", {}}};
  if (in_detail) {
    for (const Probe* probe : find_probes(toolbox.catalog, arguments.probe))
      add_probe(listing, *probe);
  } else {
    for (const Probe& probe : toolbox.catalog) add_probe(listing, probe);
  }
  if (arguments.format == Format::kJson) {
    print(to_json(listing));
  } else if (arguments.format == Format::kCsv) {
    print(probes_csv(listing, in_detail));
  } else {
    print(
        render(in_detail ? probes_in_detail(listing) : probes_overview(listing), arguments.format));
  }
  return kFine;
}

}  // namespace

Command list_command(const Invocation& invocation) {
  const auto given = std::make_shared<ListArguments>();
  return {"list",
          "List the probes, or explain one",
          {{"probe", &given->probe, "PROBE|GROUP", "A probe or group to explain"},
           format_option(given->format)},
          [given, &invocation] { return list(*given, invocation.toolbox); }};
}

}  // namespace assay
